package simulated

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/runner/internal/testing/lab"
)

// VIPImageName is the image in the archive that VIPImage makes.
const VIPImageName = "lab.invalid/kube-vip:1"

const packVIP = `export LAB_CACHE=${1%/*/*}
. testdata/lab/kubeadm.sh
mkdir -p "$2/root/usr/local/bin"
tar -xOf "$LAB_CACHE/images-$3/busybox.tar" layer.tar | tar -C "$2/root" -x
add_loader "$2/root"
cp "$1/kubectl" "$2/root/usr/local/bin"
install internal/testing/simulated/kube-vip.sh "$2/root/kube-vip"
pack_image "$4" "$2/root" '["/kube-vip"]' "$2/kube-vip.tar"
rm -r "$2/root"`

// VIPImage packs kube-vip.sh for real kubeadm nodes, and returns the archive's path. Call lab.KubeadmVars first.
func VIPImage(t testing.TB, l *lab.Lab, kubernetes string) string {
	t.Helper()
	dir := l.TempDir(t)
	pack := exec.CommandContext(t.Context(), "bash", "-ec", packVIP, "pack", lab.Kubernetes(t, kubernetes).Dir, dir, kubernetes, VIPImageName)
	pack.Dir = lab.Root()
	if output, err := pack.CombinedOutput(); err != nil {
		t.Fatalf("pack the image: %v\n%s", err, output)
	}
	return filepath.Join(dir, "kube-vip.tar")
}

// HoldVIP is for nodes that run no containers: once kube-vip's pod on the server counts as running,
// the server gets the address that the pod was told to hold.
func HoldVIP(ctx context.Context, client kubernetes.Interface, server *lab.Host) error {
	pods, err := client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=kube-vip",
		FieldSelector: "spec.nodeName=" + server.Name + ",status.phase=" + string(corev1.PodRunning)})
	if err != nil || len(pods.Items) == 0 {
		return errors.Join(err, errors.New("kube-vip does not run"))
	}
	env := map[string]string{}
	for _, variable := range pods.Items[0].Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	result, err := server.Exec(nil, `ip address replace "$1" dev "$2"`, env["address"]+"/"+env["vip_subnet"], env["vip_interface"])
	if err == nil && result.Exit != 0 {
		return errors.New(strings.TrimSpace(result.Stderr))
	}
	return err
}
