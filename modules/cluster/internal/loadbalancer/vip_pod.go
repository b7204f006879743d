package loadbalancer

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
)

const (
	vipName   = "kube-vip"
	nameLabel = "app.kubernetes.io/name"
	// specAnnotation tells a pod with the wanted spec from its predecessor.
	specAnnotation = "runner/spec"
	ownAPI         = "127.0.0.1"
)

type vipSettings struct {
	address netip.Addr
	image   string
	// link is empty where kube-vip is to take the default route's.
	link string
	// kubeconfig is the host's file that a static pod uses. It is empty for the DaemonSet.
	kubeconfig string
}

// pod always talks to its own server. The VIP is not up before kube-vip is, and the API's Service
// address may need a CNI that itself waits for the VIP.
func (s vipSettings) pod() corev1.PodTemplateSpec {
	port := strconv.Itoa(cluster.APIPort)
	container := corev1.Container{Name: vipName, Image: s.image, ImagePullPolicy: corev1.PullIfNotPresent, Args: []string{"manager"},
		SecurityContext: &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}},
		Env: []corev1.EnvVar{
			{Name: "address", Value: s.address.String()}, {Name: "vip_subnet", Value: strconv.Itoa(s.address.BitLen())}, {Name: "port", Value: port},
			{Name: "vip_interface", Value: s.link}, {Name: "vip_arp", Value: "true"},
			{Name: "cp_enable", Value: "true"}, {Name: "cp_namespace", Value: metav1.NamespaceSystem},
			{Name: "vip_leaderelection", Value: "true"}, {Name: "vip_leasename", Value: "plndr-cp-lock"},
			// Shorter times make the address flap whenever a small server's etcd is slow.
			{Name: "vip_leaseduration", Value: "15"}, {Name: "vip_renewdeadline", Value: "10"}, {Name: "vip_retryperiod", Value: "2"},
			{Name: "vip_nodename", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "spec.nodeName"}}},
		}}
	spec := corev1.PodSpec{HostNetwork: true, PriorityClassName: "system-node-critical"}
	if s.kubeconfig == "" {
		container.Env = append(container.Env, corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: ownAPI}, corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: port})
		spec.ServiceAccountName = vipName
		spec.NodeSelector = map[string]string{kubeapi.ControlPlaneLabel: "true"}
		spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	} else {
		container.VolumeMounts = []corev1.VolumeMount{{Name: "kubeconfig", MountPath: podKubeconfig, ReadOnly: true}}
		// Without the type, a file that is still to come would be made as a folder.
		spec.Volumes = []corev1.Volume{{Name: "kubeconfig", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: s.kubeconfig, Type: new(corev1.HostPathFile)}}}}
		spec.HostAliases = []corev1.HostAlias{{IP: ownAPI, Hostnames: []string{kubeapi.CertificateName}}}
	}
	spec.Containers = []corev1.Container{container}
	encoded, _ := json.Marshal(spec) // an API type always can be
	return corev1.PodTemplateSpec{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Labels:      map[string]string{nameLabel: vipName, managedByLabel: kubeapi.FieldManager},
		Annotations: map[string]string{specAnnotation: fmt.Sprintf("%.8x", sha256.Sum256(encoded))}}}
}

// podKubeconfig is where kube-vip looks, inside its own container.
const podKubeconfig = "/etc/kubernetes/admin.conf"
