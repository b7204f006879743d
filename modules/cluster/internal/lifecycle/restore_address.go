package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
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
	servers := servers(h)
	for _, server := range servers {
		self, err := cluster.PeerNode(ctx, h, server.Name())
		if err != nil {
			return p, diag.About(server.Name(), err)
		}
		p.servers = append(p.servers, lists.Strings(self.Addresses)...)
	}
	if len(servers) == 0 {
		return p, errors.New("the group servers has no hosts")
	}
	spec, err := cluster.SpecOf(servers[0], "api_endpoint", "api_vip", "cilium_k8s_service_host")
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
		if p.isCurrent(e) || p.isLeftBehind(e) {
			return p.isLeftBehind(e)
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		conn, err := h.Dial(ctx, "tcp", e.HostPort(cluster.APIPort))
		if err == nil {
			_ = conn.Close() // nothing was sent
		}
		return err != nil
	}
}

// repointCilium changes the running objects, which cilium_install takes the address from.
func repointCilium(ctx context.Context, api *kubeapi.Client, to cluster.Endpoint, stale func(cluster.Endpoint) bool) error {
	cilium := metav1.ListOptions{LabelSelector: "app.kubernetes.io/part-of=cilium"}
	daemonSets, err := api.AppsV1().DaemonSets("").List(ctx, cilium)
	if err != nil {
		return kubeapi.Explain(err, "list Cilium's DaemonSets")
	}
	for _, object := range daemonSets.Items {
		if repointPod(&object.Spec.Template.Spec, to, stale) {
			if _, err := api.AppsV1().DaemonSets(object.Namespace).Update(ctx, &object, metav1.UpdateOptions{}); err != nil {
				return kubeapi.Explain(err, "update the DaemonSet %s", object.Name)
			}
		}
	}
	deployments, err := api.AppsV1().Deployments("").List(ctx, cilium)
	if err != nil {
		return kubeapi.Explain(err, "list Cilium's Deployments")
	}
	for _, object := range deployments.Items {
		if repointPod(&object.Spec.Template.Spec, to, stale) {
			if _, err := api.AppsV1().Deployments(object.Namespace).Update(ctx, &object, metav1.UpdateOptions{}); err != nil {
				return kubeapi.Explain(err, "update the Deployment %s", object.Name)
			}
		}
	}
	return nil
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
