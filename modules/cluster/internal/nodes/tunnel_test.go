package nodes

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

var hosts = lab.Share(3)

const (
	adminFile = "/etc/rancher/k3s/k3s.yaml"
	stopAPI   = "systemctl stop api.socket api.service"
	closePort = "iptables -A INPUT -i eth0 -p tcp --dport 6443 -j REJECT"
)

// twoServers makes node1 and node2 stand in for servers: each has an administrator's kubeconfig,
// and relays port 6443 of its own address, and no other, to the real API server.
func twoServers(t *testing.T) (*lab.Lab, *apiserver.Server) {
	api, l := apiserver.Get(t), hosts.Get(t)
	relay, err := net.Listen("tcp", net.JoinHostPort(l.Address, "0"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { relay.Close() })
	go func() {
		for conn, err := relay.Accept(); err == nil; conn, err = relay.Accept() {
			go forward(conn, api.Address)
		}
	}()
	for _, server := range l.Hosts[:2] {
		server.Run(t, `mkdir -p "${1%/*}"; (umask 077; printf %s "$2" >"$1"); cd /etc/systemd/system
printf '[Socket]\nListenStream=%s:6443\n' "$3" >api.socket
printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=/lib/systemd/systemd-socket-proxyd %s\n' "$4" >api.service
systemctl daemon-reload; iptables -F INPUT; `+stopAPI+`; systemctl start api.socket`,
			adminFile, api.KubeconfigText("127.0.0.1:6443", apiserver.Token), server.Address, relay.Addr().String())
	}
	return l, api
}

func forward(conn net.Conn, address string) {
	defer conn.Close()
	target, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer target.Close()
		_, _ = io.Copy(target, conn) // either side's end ends both
	}()
	_, _ = io.Copy(conn, target)
}

const labelNode3 = "- hosts: agents\n  gather_facts: false\n  tasks:\n    - node_labels: {labels: {zone: a}}\n"

func TestTheAPIIsReachedThroughSSH(t *testing.T) {
	l, api := twoServers(t)
	api.AddNode(t, "node3")
	for _, server := range l.Hosts[:2] {
		server.Run(t, closePort)
	}
	// Nothing answers at the VIP or at the proxy, so using either would fail.
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	p := playtest.New(t, l.ClusterInventory(2, "api_vip: 192.0.2.50\n"), cluster.WithSpec(Modules()...)...)
	p.Options.Limit = "agents"
	p.Converge(labelNode3)
	wantNode(t, api, "node3", "map[zone:a] []")

	p.Options.Limit = ""
	out := p.Run("- hosts: localhost\n  gather_facts: false\n  tasks:\n    - node_wait: {node_name: node3}\n    - debug: {msg: the token is " + apiserver.Token + "}\n").WantUnchanged("the token is")
	if strings.Contains(out.String(), apiserver.Token) {
		t.Errorf("the credentials are not masked:\n%s", out)
	}
}

func TestFailOver(t *testing.T) {
	l, api := twoServers(t)
	api.AddNode(t, "node3")
	first, second := l.Hosts[0], l.Hosts[1]
	onHost := runner.NewModule("on_host", "", func(_ context.Context, _ runner.Reader, a struct {
		Host   int    `yaml:"host"`
		Script string `yaml:"script"`
	}) (runner.Plan, error) {
		result, err := l.Hosts[a.Host].Exec(nil, a.Script)
		if result.Exit != 0 {
			err = errors.New(result.Stderr)
		}
		return runner.Plan{}, err
	})
	inventory := l.ClusterInventory(2, "")
	p := playtest.New(t, inventory, append(cluster.WithSpec(Modules()...), onHost)...)

	t.Log("the first server's API stops in the middle of a run, and then the second's")
	p.Run(labelNode3+"    - on_host: {host: 0, script: "+stopAPI+"}\n    - node_labels: {labels: {zone: b}}\n"+
		"    - on_host: {host: 1, script: "+stopAPI+"}\n    - node_labels: {labels: {zone: c}}\n").
		WantFailed("lost the connection to the Kubernetes API", "node1: connect to "+first.Address+":6443", "node2: ")
	wantNode(t, api, "node3", "map[zone:b] []")

	t.Log("no API is up, which an earlier change may yet mend")
	p.Check(labelNode3).WantOK("deferred")
	p.Run(labelNode3).WantFailed("no server's Kubernetes API is ready")

	t.Log("the first server was rebuilt and is blank")
	first.Run(t, `rm "$1"`, adminFile)
	second.Run(t, "systemctl start api.socket")
	p.Run(labelNode3).WantChanged()

	t.Log("the first server refuses SSH")
	noSSH := playtest.New(t, strings.Replace(inventory, "node1: {", "node1: {ansible_port: 1, ", 1), cluster.WithSpec(Modules()...)...)
	noSSH.Run(labelNode3).WantUnchanged()

	t.Log("blank servers mean no cluster, but not if one cannot be asked")
	second.Run(t, `rm "$1"`, adminFile)
	p.Check(labelNode3).WantOK("deferred", "there is no cluster yet")
	if out := noSSH.Check(labelNode3).WantFailed("cannot tell whether there is a cluster", "node1: "); out.ExitStatus != 2 {
		t.Errorf("the agent was reached, yet the exit status is %d", out.ExitStatus)
	}
}

func TestFailOverNeverReachesAnotherCluster(t *testing.T) {
	l, api := twoServers(t)
	api.AddNode(t, "node3")
	l.Hosts[0].Run(t, stopAPI)
	// A blank line more makes it another authority, though one that would still verify the server.
	l.Hosts[1].Run(t, `ca=$(sed -n 's/.*authority-data: \([^}]*\).*/\1/p' "$1")
sed -i "s|$ca|$( (echo "$ca" | base64 -d; echo) | base64 -w0)|" "$1"`, adminFile)
	playtest.New(t, l.ClusterInventory(2, ""), cluster.WithSpec(Modules()...)...).Run(labelNode3).WantFailed("node2: it has another certificate authority")
	wantNode(t, api, "node3", "map[] []")
}
