package standin

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

// The stand-in is only worth testing against if it fails where k3s would.
func TestFailsAsK3sDoes(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 2)
	first, other := l.Hosts[0], l.Hosts[1]
	release := filepath.Join(Source(t, l, K3s), "k3s", K3s)
	install := func(h *lab.Host, role, config string) {
		t.Helper()
		Wipe(t, h)
		for name, dest := range map[string]string{"k3s": "/usr/local/bin/k3s", "install.sh": "/run/install.sh"} {
			content, err := os.ReadFile(filepath.Join(release, name))
			if err != nil {
				t.Fatal(err)
			}
			h.Write(t, dest, string(content))
		}
		h.Write(t, "/etc/rancher/k3s/config.yaml.d/test.yml", config)
		h.Run(t, `chmod +x /usr/local/bin/k3s; journalctl --quiet --rotate --vacuum-time=1us
			INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_SKIP_START=true sh /run/install.sh "$1"
			systemctl start --no-block $(basename /etc/systemd/system/k3s*.service)`, role)
	}
	const patience = 3 * time.Minute
	starts := func(h *lab.Host, role, config string) {
		t.Helper()
		install(h, role, config)
		h.Eventually(t, patience, "systemctl is-active 'k3s*' | grep -x active")
	}
	fails := func(role, config, logged string) {
		t.Helper()
		install(other, role, config)
		other.Eventually(t, patience, `journalctl --quiet --unit='k3s*' | grep -F -- "$1"; systemctl is-active 'k3s*' | grep -x activating`, logged)
	}
	const shared = "token: secret\nflannel-backend: none\n"
	join := "server: https://" + first.Address + ":6443\n"

	fails("agent", join+"token: secret", "connection refused")
	starts(first, "server", shared+"cluster-init: true")
	if ready := Kubectl(t, first, "get", "nodes", `--output=jsonpath={.items[0].status.conditions[?(@.type=="Ready")].status}`); ready != "False" {
		t.Errorf("without a CNI, Ready is %q", ready)
	}
	other.Eventually(t, patience, `systemctl is-active k3s-agent; [ "$(systemctl show --value -p NRestarts k3s-agent)" = 0 ]`)

	fails("agent", join+"token: secret", "Node password rejected")
	fails("agent", join+shared, "flag provided but not defined: -flannel-backend")
	fails("agent", join+"token: wrong", "401 Unauthorized")
	fails("server", join+"token: secret", "critical configuration value mismatch")

	Kubectl(t, first, "delete", "node", other.Name)
	starts(other, "server", join+shared)
	// With its only peer gone, the first server has no quorum, but still lists its members.
	fails("server", join+shared, "duplicate node name found")

	starts(other, "server", shared+"cluster-init: true")
	if nodes := Kubectl(t, other, "get", "nodes", "--output=name"); nodes != "node/"+other.Name {
		t.Errorf("a wiped server with cluster-init sees %q, not a cluster of its own", nodes)
	}
}
