package diag

import "testing"

func TestTypo(t *testing.T) {
	known := []string{"version", "cni", "api_vip", "node_labels", "cilium_version", "dns1", "server_config", "ip"}
	for name, want := range map[string]string{
		"verison": "version", "Version": "version", "cin": "cni", "api-vip": "api_vip", "node_label": "node_labels", "cillium_verison": "cilium_version",
		"dns2": "", "agent_config": "", "id": "", "api_ips": "", "calico_version": "", "version": "",
	} {
		if got := Typo(name, known); got != want {
			t.Errorf("%s is taken for %q, want %q", name, got, want)
		}
	}
}
