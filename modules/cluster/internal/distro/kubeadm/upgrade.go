package kubeadm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// upgrading holds until the kubelet is replaced. That comes last, so whichever step a run
// stopped at, the next one does them all again.
func (n *node) upgrading() bool {
	return n.have.established() && !n.have.version.IsZero() && n.have.version != n.version
}

// replacesBinary reports whether the changed inputs of a service include a binary, which calls for a drain.
func replacesBinary(stale []string) bool {
	return slices.ContainsFunc(stale, func(file string) bool {
		return file == binDir+"/kubelet" || file == binDir+"/containerd" || file == packagedContainerd
	})
}

// upgradeStep is "upgrade apply" until one server has finished, and "upgrade node" from then on.
func (n *node) upgradeStep() runner.Change {
	args := []string{"upgrade", "node"}
	if n.isServer() && !slices.Contains(n.serverVersions, n.version) {
		args = []string{"upgrade", "apply", n.version.String(), "--yes"}
	}
	// The summary names neither: in check mode no server ever finishes.
	change := runner.Change{Summary: fmt.Sprintf("upgrade with kubeadm from %s to %s", n.have.version, n.version)}
	if n.isServer() {
		change.Disrupts = runner.Disruption{Action: runner.Restart, Unit: controlPlane}
	}
	if ignored := n.args.IgnorePreflightErrors; len(ignored) > 0 {
		args = append(args, "--ignore-preflight-errors="+strings.Join(ignored, ","))
	}
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		api, err := n.publishOptions(ctx, h.Reader)
		if err != nil {
			return err
		}
		// It restarts four binaries, one after the other.
		if err := runScript(ctx, h, upgradeScript, "", 4*n.args.Timeout, args); err != nil {
			return runner.Hint(err, "%s has all of its output; running this again goes on from here", upgradeLog)
		}
		if n.isServer() {
			n.awaitAddons(ctx, h.Reader, api)
		}
		return nil
	}
	return change
}

const upgradeLog = "/var/log/kubeadm-upgrade.log"

// kubeadm gets a session and an output of its own, so that it outlives a killed run: stopped
// halfway, it would leave a static pod without its manifest. The lock makes the next run wait for it.
const upgradeScript = `exec 2>&1
exec 9>/run/runner-kubeadm.lock
flock 9 || exit
log=` + upgradeLog + `
: >"$log" && chmod 600 "$log" || exit
umask 022
setsid "$@" >>"$log" 2>&1 </dev/null &
kubeadm=$!
exec 9>&- <"$log"
while kill -0 "$kubeadm" 2>/dev/null; do cat; sleep 1; done
cat
wait "$kubeadm"`

const addonTimeout = 3 * time.Minute

// awaitAddons keeps the next drain apart from the restarts of kube-proxy and CoreDNS. It only
// warns, since the server itself is upgraded.
func (n *node) awaitAddons(ctx context.Context, h runner.Reader, api *kubeapi.Client) {
	if n.want.Cluster.CNI == "none" {
		return
	}
	addons := []manifests.Ref{manifests.Workload("Deployment", metav1.NamespaceSystem, "coredns")}
	nodes, _ := api.Nodes(ctx) // the wait reports an API that fails
	allReady := !slices.ContainsFunc(slices.Collect(maps.Values(nodes)), func(node *corev1.Node) bool { return !kubeapi.NodeReady(node) && !kubeapi.IsServer(node) })
	if n.want.Cluster.KubeProxy && !allReady {
		h.Warn("kube-proxy is not waited for, since an agent that is not Ready holds its update back")
	} else if n.want.Cluster.KubeProxy {
		addons = append(addons, manifests.Workload("DaemonSet", metav1.NamespaceSystem, "kube-proxy"))
	}
	if err := manifests.Await(ctx, api, min(addonTimeout, n.args.Timeout), "kubeadm's addons", manifests.RolledOut, addons...); err != nil {
		h.Warn("%v", err)
	}
}

// planImagesAlone leaves a host whose containerd is down to the install.
func planImagesAlone(ctx context.Context, h runner.Reader, archives []archive) (runner.Plan, error) {
	runtime, err := units.Read(ctx, h, containerd)
	if err != nil || !runtime.Active() {
		return runner.Plan{}, err
	}
	changes, err := planImages(ctx, h, archives)
	return runner.Plan{Changes: changes}, err
}
