package prepare_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/runner/playtest"
)

const listenUnit = "[Socket]\nListenStream=2379\nListenStream=6443\nListenStream=8080\nListenStream=9000\nListenStream=10250\nAccept=yes\n"

// firewallLab has a lab of its own, as a firewall limits logins. Its server listens on a few ports, and has SSH on 2222 too.
func firewallLab(t *testing.T) (l *lab.Lab, server *lab.Host) {
	t.Helper()
	l = lab.New(t, 2, lab.WithoutPython("node2"))
	server = l.Hosts[0]
	server.Write(t, "/etc/systemd/system/listen.socket", listenUnit)
	server.Write(t, "/etc/systemd/system/listen@.service", "[Service]\nExecStart=/bin/true\n")
	server.Write(t, "/etc/ssh/sshd_config.d/ports.conf", "Port 22\nPort 2222\n")
	server.Run(t, "systemctl start listen.socket; systemctl reload ssh")
	return l, server
}

func on2222(t *testing.T, l *lab.Lab, vars string) *playtest.Project {
	t.Helper()
	p := project(t, l, "distribution: k3s\nprepare_time_sync: false\n"+vars)
	p.Write("host_vars/node1.yaml", "ansible_port: 2222\nansible_ssh_common_args: -o HostKeyAlias="+l.Hosts[0].Address+" -o UserKnownHostsFile="+l.KnownHostsFile)
	return p
}

// wantOpen checks which of the server's ports a stranger (the test) and the agent can reach.
func wantOpen(t *testing.T, l *lab.Lab, toStranger, toAgent string) {
	t.Helper()
	ports, open := strings.Fields("2222 2379 6443 8080 9000 10250"), make(chan string)
	var reached []string
	results := map[string]bool{}
	for _, port := range ports {
		go func() {
			conn, err := net.DialTimeout("tcp", net.JoinHostPort(l.Hosts[0].Address, port), 2*time.Second)
			if err != nil {
				open <- ""
				return
			}
			conn.Close()
			open <- port
		}()
	}
	for range ports {
		results[<-open] = true
	}
	for _, port := range ports {
		if results[port] {
			reached = append(reached, port)
		}
	}
	if got := strings.Join(reached, " "); got != toStranger {
		t.Errorf("a stranger reaches %q, want %q", got, toStranger)
	}
	const probe = `host=$1; shift; echo $(for port; do timeout 2 bash -c ': <"/dev/tcp/$0/$1" && echo $1' $host $port 2>/dev/null & done | sort -n)`
	if got := l.Hosts[1].Run(t, probe, append([]string{l.Hosts[0].Address}, ports...)...); got != toAgent {
		t.Errorf("the agent reaches %q, want %q", got, toAgent)
	}
}

// wantLimited has the agent connect to port 22 many times at once.
func wantLimited(t *testing.T, l *lab.Lab) {
	t.Helper()
	const tries = `for try in $(seq 30); do { timeout 5 bash -c ': <"/dev/tcp/$0/22"' "$1" 2>/dev/null && printf + || printf x; } & done; wait`
	if got := l.Hosts[1].Run(t, tries, l.Hosts[0].Address); !strings.Contains(got, "+") || !strings.Contains(got, "x") {
		t.Errorf("want some connections let in and some turned away, got %s", got)
	}
}

const allPorts = "2222 2379 6443 8080 9000 10250"

func TestUFW(t *testing.T) {
	l, server := firewallLab(t)
	prepare := role("node1", "prepare")
	p := on2222(t, l, "firewall: true\nfirewall_ports: [8080/tcp]")
	before := server.Fingerprint(t)
	p.Check(prepare).WantChanged("+limit 22/tcp", "+allow 2222/tcp")
	before.WantUnchanged(t)

	t.Run("a change that bars logins is undone", func(t *testing.T) {
		server.Install(t, "ufw")
		server.Run(t, "ufw reject from $1", l.Address)
		undo(t, server, "ufw delete reject from "+l.Address)
		rules := server.Run(t, "cat /etc/ufw/*.rules /etc/ufw/ufw.conf")
		p.Run(prepare).WantFailed("the change to ufw was undone", "a fresh login failed")
		want(t, server, "ufw status", "Status: inactive")
		want(t, server, "cat /etc/ufw/*.rules /etc/ufw/ufw.conf", rules)
	})

	converge(t, server, p, prepare)
	wantOpen(t, l, "2222 6443 8080", "2222 6443 8080 10250")
	wantLimited(t, l)
	server.Run(t, "ufw allow 9000/tcp")

	// Our own stale rule goes, and the operator's stays.
	on2222(t, l, "firewall: ufw").Run(prepare).WantChanged("-allow 8080/tcp")
	wantOpen(t, l, "2222 6443 9000", "2222 6443 9000 10250")
	refused(t, server, on2222(t, l, "firewall: firewalld"), prepare, "ufw is active, and would fight with firewalld")
	on2222(t, l, "").Run(prepare).WantUnchanged("ufw is active and runner does not manage it")

	t.Run("the host undoes a change that cuts the operator off", func(t *testing.T) {
		lab.Full(t)
		server.Run(t, `ufw disable; sed -i "s/^# allow all on loopback/-A ufw-before-input -s $1 -p tcp --dport 2222 -j DROP/" /etc/ufw/before.rules`, l.Address)
		cutOff := strings.Replace(prepare, "- import_role", "- timeout: 8\n      import_role", 1)
		on2222(t, l, "firewall: ufw\nfirewall_undo_after: 15").Run(cutOff).WantFailed()
		server.Eventually(t, 2*time.Minute, `[ "$(readlink /run/runner-firewall/outcome)" = applied ] && ! systemctl is-active runner-firewall`)
		want(t, server, "ufw status", "Status: inactive")
		wantOpen(t, l, allPorts, allPorts)
	})
}

func TestFirewalld(t *testing.T) {
	lab.Full(t)
	l, server := firewallLab(t)
	prepare, p := role("node1", "prepare"), on2222(t, l, "firewall: firewalld\nfirewall_ports: [8080/tcp]")
	converge(t, server, p, prepare)
	wantOpen(t, l, "2222 6443 8080", "2222 6443 8080 10250")
	want(t, server, "systemctl is-enabled firewalld", "enabled")
	wantLimited(t, l)

	server.Write(t, "/etc/firewalld/policies/trap.xml", `<policy target="CONTINUE" priority="-100"><ingress-zone name="ANY"/><egress-zone name="HOST"/>`+
		`<rule><port port="2222" protocol="tcp"/><reject/></rule></policy>`)
	server.Run(t, "systemctl disable --now firewalld")
	files := server.Run(t, "cat /etc/firewalld/policies/*")
	on2222(t, l, "firewall: firewalld").Run(prepare).WantFailed("the change to firewalld was undone")
	want(t, server, "cat /etc/firewalld/policies/*", files)
	want(t, server, "systemctl is-enabled firewalld || true", "disabled")
	wantOpen(t, l, allPorts, allPorts)
}
