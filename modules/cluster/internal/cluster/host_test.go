package cluster

import (
	"context"
	"fmt"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

var hosts = lab.Share(1)

func TestMain(m *testing.M) { lab.Main(m) }

var probe = runner.NewModule("probe", "", func(ctx context.Context, h runner.Reader, a NodeArgs) (runner.Plan, error) {
	found, err := Detect(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	node, err := a.Resolve(ctx, h)
	return runner.Plan{Values: map[string]string{"found": fmt.Sprint(found), "node": fmt.Sprint(node)}}, err
})

// The binaries here are stand-ins that only sleep; systemd and the units are real.
func TestDetectOnAHost(t *testing.T) {
	l := hosts.Get(t)
	p := playtest.New(t, l.Inventory("ops"), probe)
	const functions = `
program() { mkdir -p "${1%/*}"; printf '#!/bin/sh\nexec sleep 1000\n' >"$1"; chmod 755 "$1"; }
unit() { printf '[Service]\nExecStart=%s\n[Install]\nWantedBy=multi-user.target\n' "$2" >"/etc/systemd/system/$1.service"; systemctl daemon-reload; }
`
	for _, step := range []struct{ script, want string }{
		{":", "[]"},
		{"program /opt/bin/k3s", "[{k3s  /opt/bin/k3s false }]"},
		{"program /srv/own/k3s; unit k3s '/srv/own/k3s server'; systemctl start k3s", "[{k3s server /srv/own/k3s true }]"},
		{"systemctl stop k3s; unit k3s '/opt/bin/k3s agent --debug'", "[{k3s agent /opt/bin/k3s false }]"},
		{"unit k3s-backup '/opt/bin/k3s etcd-snapshot save'; systemctl start k3s-backup", "[{k3s agent /opt/bin/k3s false }]"},
		{"unit k3s-node '/opt/bin/k3s agent'; systemctl start k3s-node", "[{k3s agent /opt/bin/k3s false k3s-node.service}]"},
		{"systemctl stop k3s-node k3s-backup; rm /opt/bin/k3s /etc/systemd/system/k3s.service; program /opt/rke2/bin/rke2; for r in server agent; do unit rke2-$r \"/opt/rke2/bin/rke2 $r\"; done", "[{rke2  /opt/rke2/bin/rke2 false }]"},
		{"systemctl enable rke2-agent", "[{rke2 agent /opt/rke2/bin/rke2 false }]"},
		{"program /usr/bin/kubelet; unit kubelet /usr/bin/kubelet; systemctl start kubelet; mkdir -p /etc/kubernetes; touch /etc/kubernetes/kubelet.conf",
			"[{kubeadm agent /usr/bin/kubelet true } {rke2 agent /opt/rke2/bin/rke2 false }]"},
	} {
		l.Hosts[0].Run(t, functions+step.script)
		if got := p.Run(playtest.Tasks("- probe:")).WantOK().Value("found"); got != step.want {
			t.Errorf("after %q: got %v, want %s", step.script, got, step.want)
		}
	}
}

func TestFloatingAddressOnAHost(t *testing.T) {
	l := hosts.Get(t)
	host := l.Hosts[0]
	// The address that SSH uses is declared to be the VIP, so the host's other one must win.
	host.Run(t, "ip addr add 192.0.2.11/24 dev eth0")
	p := playtest.New(t, l.Inventory("ops"), probe)
	for arguments, want := range map[string]string{"{}": "{node1 [" + host.Address + "]}", "{node_name: CP1, api_vip: " + host.Address + "}": "{cp1 [192.0.2.11]}"} {
		if got := p.Run(playtest.Tasks("- probe: " + arguments)).WantOK().Value("node"); got != want {
			t.Errorf("%s: got %v, want %s", arguments, got, want)
		}
	}
}
