package standin

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// Restless is the paths that a running stand-in writes to by itself, for lab.Fingerprint.
var Restless = []string{"/var/lib/rancher/*/server/db", "/var/lib/rancher/*/server/logs", "/var/lib/rancher/*/agent/etc/*.json",
	// The controller manager makes this some time after the service is ready.
	"/usr/libexec/kubernetes"}

const allUnits = "k3s k3s-agent rke2-server rke2-agent"

// Wipe makes a host as blank as a rebuilt one. Its Node and etcd member stay in the cluster.
func Wipe(t testing.TB, h *lab.Host) {
	t.Helper()
	h.Run(t, `for unit in $1; do
			systemctl disable --now "$unit" 2>/dev/null || true
			rm -rf /etc/systemd/system/"$unit".service* /etc/default/"$unit"
		done
		for pod in /run/k3s/static-pods/*; do
			[ -f "$pod" ] || continue
			pid=$(cat "$pod")
			kill -KILL "$pid" || true
			while [ -e /proc/"$pid"/exe ]; do sleep 0.1; done
		done
		cd /usr/local
		rm -rf /etc/rancher /var/lib/rancher /var/lib/runner /etc/cni /run/k3s /opt/bin /opt/rke2 \
			bin/k3s* bin/rke2* bin/kubectl bin/crictl bin/ctr lib/systemd share/rke2
		systemctl daemon-reload`, allUnits)
}

// Kubectl runs kubectl on a server of either product.
func Kubectl(t testing.TB, server *lab.Host, args ...string) string {
	t.Helper()
	return server.Run(t, `for config in /etc/rancher/k3s/k3s.yaml /etc/rancher/rke2/rke2.yaml; do
			[ ! -f $config ] || exec "$@" --kubeconfig=$config --cache-dir=/run/kubectl
		done
		exit 1`, append([]string{hostCache + "/k8s-" + lab.OlderKubernetes + "/bin/kubectl"}, args...)...)
}

// Processes names the hosts' running services with their process ids, so that a restart shows.
func Processes(t testing.TB, hosts ...*lab.Host) string {
	t.Helper()
	var all []string
	for _, h := range hosts {
		all = append(all, h.Name+": "+h.Run(t, `for unit in $1; do
			pid=$(systemctl show --value -p MainPID "$unit")
			[ "$pid" = 0 ] || echo "$unit $pid"
		done | grep .`, allUnits))
	}
	return strings.Join(all, "\n")
}
