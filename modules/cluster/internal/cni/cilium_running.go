package cni

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
)

const (
	ciliumNamespace = "kube-system"
	ciliumRelease   = "cilium"
	agentName       = "cilium"
	envoyName       = "cilium-envoy"
	operatorName    = "cilium-operator"
	configName      = "cilium-config"
)

// running is the Cilium that a cluster's objects describe, whatever Helm's records say.
// The zero value is a cluster without one.
type running struct {
	// config is nil without the ConfigMap.
	config map[string]string
	// owner is the Helm release that the ConfigMap belongs to.
	owner string
	// version is the agent's image tag; zero if that is not a version.
	version                  versions.Version
	serviceHost, servicePort string
	agent                    bool
	operator                 *appsv1.Deployment
}

func readRunning(ctx context.Context, client *kubeapi.Client) (running, error) {
	var r running
	config, err := kubeapi.Found(client.CoreV1().ConfigMaps(ciliumNamespace).Get(ctx, configName, metav1.GetOptions{}))
	if err != nil {
		return r, kubeapi.Explain(err, "read ConfigMap %s", configName)
	}
	if config != nil {
		r.config, r.owner = config.Data, config.Annotations[helm.OwnerAnnotation]
	}
	agent, err := kubeapi.Found(client.AppsV1().DaemonSets(ciliumNamespace).Get(ctx, agentName, metav1.GetOptions{}))
	if err != nil {
		return r, kubeapi.Explain(err, "read DaemonSet %s", agentName)
	}
	if r.agent = agent != nil; r.agent {
		own := slices.DeleteFunc(agent.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Name != "cilium-agent" })
		r.serviceHost, r.servicePort = manifests.Variable(own, "KUBERNETES_SERVICE_HOST"), manifests.Variable(own, "KUBERNETES_SERVICE_PORT")
		if len(own) > 0 {
			r.version, _ = versions.Find(manifests.ImageTag(own[0].Image)) // a private tag leaves it zero
		}
	}
	r.operator, err = kubeapi.Found(client.AppsV1().Deployments(ciliumNamespace).Get(ctx, operatorName, metav1.GetOptions{}))
	return r, kubeapi.Explain(err, "read Deployment %s", operatorName)
}

func (r running) ipamMode() string { return cmp.Or(r.config["ipam"], clusterPool) }

// runningVersion trusts a release in good order, whose values may pin another image. After a
// failed upgrade only the image says how far that got.
func runningVersion(release *helm.Release, r running) versions.Version {
	if release == nil || release.Deployed == nil {
		return r.version
	}
	deployed, _ := versions.Parse(release.Deployed.Chart.Version) // a private chart's version leaves it zero
	if release.Deployed == release.Newest {
		return cmp.Or(deployed, r.version)
	}
	return cmp.Or(r.version, deployed)
}

// ReadCilium gives the version that Cilium's image names, and the host at which it reaches the API. Each is zero if nothing tells.
func ReadCilium(ctx context.Context, client *kubeapi.Client) (version versions.Version, apiHost string, err error) {
	r, err := readRunning(ctx, client)
	return r.version, r.serviceHost, err
}
