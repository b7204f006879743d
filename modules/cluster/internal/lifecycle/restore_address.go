package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// places are the addresses of the restored cluster, and those that it had.
type places struct {
	// endpoint is the inventory's endpoint, or else the first server.
	endpoint cluster.Endpoint
	// servers are the servers' own addresses, and named the other hosts that the inventory gives for the API.
	servers, named []string
	former         []string
	// moves means that the archive's cluster may still be running elsewhere, and would accept this one's credentials.
	moves bool
}

func (r *restorer) readPlaces(ctx context.Context, h runner.Reader) (p places, err error) {
	p.former = append(slices.Clone(r.archive.traces.Members), r.archive.Cluster.Endpoint)
	addresses, err := cluster.AddressesOf(ctx, h, cluster.Servers)
	if p.servers = lists.Strings(addresses); err != nil || len(addresses) == 0 {
		return p, cmp.Or(err, errors.New("the group servers has no hosts"))
	}
	spec, err := cluster.SpecOf(firstServer(h), "api_endpoint", "api_vip", "cilium_k8s_service_host")
	p.named = cluster.EndpointHosts(spec.APIEndpoint, spec.APIVIP, spec.Cilium.ServiceHost)
	endpoint, endpointErr := cluster.APIEndpoint(spec.APIEndpoint, spec.APIVIP)
	p.endpoint = cmp.Or(endpoint, cluster.Endpoint{Host: p.servers[0]})
	return p, errors.Join(err, endpointErr)
}

func (p places) isCurrent(e cluster.Endpoint) bool {
	address, _ := netip.ParseAddr(e.Host) // a name leaves it zero
	return e.Host == "" || e.Host == "localhost" || address.IsLoopback() || slices.Contains(p.servers, e.Host) || slices.Contains(p.named, e.Host)
}

// isLeftBehind reports an address that is known not to lead to the restored cluster.
func (p places) isLeftBehind(e cluster.Endpoint) bool {
	return !p.isCurrent(e) && (p.moves || slices.Contains(p.former, e.Host))
}

// staleFrom also counts an unknown address that does not answer the host. One that does is somebody's load balancer, and stays.
func (p places) staleFrom(ctx context.Context, h runner.Reader) func(cluster.Endpoint) bool {
	return func(e cluster.Endpoint) bool {
		return p.isLeftBehind(e) || !p.isCurrent(e) && ports.Try(ctx, h.Dial, e.HostPort(cluster.APIPort), 10*time.Second) != nil
	}
}

// repointCilium changes the running objects, which cilium_install takes the address from.
func repointCilium(ctx context.Context, api *kubeapi.Client, to cluster.Endpoint, stale func(cluster.Endpoint) bool) error {
	cilium := metav1.ListOptions{LabelSelector: "app.kubernetes.io/part-of=cilium"}
	var failures error
	agents := kubeapi.Each(ctx, api.AppsV1().DaemonSets("").List, cilium, func(o *appsv1.DaemonSet) {
		if repointPod(&o.Spec.Template.Spec, to, stale) {
			_, err := api.AppsV1().DaemonSets(o.Namespace).Update(ctx, o, metav1.UpdateOptions{})
			failures = errors.Join(failures, err)
		}
	})
	operators := kubeapi.Each(ctx, api.AppsV1().Deployments("").List, cilium, func(o *appsv1.Deployment) {
		if repointPod(&o.Spec.Template.Spec, to, stale) {
			_, err := api.AppsV1().Deployments(o.Namespace).Update(ctx, o, metav1.UpdateOptions{})
			failures = errors.Join(failures, err)
		}
	})
	return kubeapi.Explain(cmp.Or(agents, operators, failures), "point Cilium at this cluster")
}

func repointPod(pod *corev1.PodSpec, to cluster.Endpoint, stale func(cluster.Endpoint) bool) (changed bool) {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		host, port := apiVariables(container)
		number, _ := strconv.Atoi(*port) // without one, it is the API's usual port
		if stale(cluster.Endpoint{Host: *host, Port: number}) {
			*host, *port, changed = to.Host, strconv.Itoa(cmp.Or(to.Port, cluster.APIPort)), true
		}
	}
	return changed
}

// apiVariables point at the values that tell a container where the API is. One that it lacks is empty.
func apiVariables(container corev1.Container) (host, port *string) {
	value := func(name string) *string {
		if at := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name && v.ValueFrom == nil }); at >= 0 {
			return &container.Env[at].Value
		}
		return new(string)
	}
	return value("KUBERNETES_SERVICE_HOST"), value("KUBERNETES_SERVICE_PORT")
}
