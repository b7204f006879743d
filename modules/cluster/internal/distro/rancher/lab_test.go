package rancher

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

var (
	hosts    = lab.Share(2)
	releases string
)

func TestMain(m *testing.M) { lab.Main(m) }

// pair is a blank server and a blank agent, on which the stand-in plays one product.
type pair struct {
	lab           *lab.Lab
	server, agent *lab.Host
	module        string
}

func newPair(t *testing.T, p product) pair {
	t.Helper()
	l := hosts.Get(t)
	if releases == "" {
		releases = standin.Source(t, l, standin.K3s, standin.K3sRespin, standin.RKE2, standin.RKE2Respin)
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Cleanup(func() {
		for _, h := range l.Hosts {
			standin.Wipe(t, h)
		}
	})
	return pair{l, l.Hosts[0], l.Hosts[1], p.name() + "_install"}
}

func (p pair) project(t *testing.T) *playtest.Project {
	project := playtest.New(t, p.lab.ClusterInventory(1, ""), cluster.WithSpec(k3s.Installer(), rke2.Installer())...)
	project.Options.Become = true
	return project
}

// install is a play for the server or the agent. more is further arguments in flow style.
func (p pair) install(role, more string) string {
	return "- hosts: " + role + "s\n  gather_facts: false\n  tasks:\n    - " + p.module +
		": {role: " + role + ", artifact_source: " + releases + ", " + more + "}\n"
}

// alter runs a script on a host, and another when the test ends.
func alter(t *testing.T, h *lab.Host, do, undo string) {
	t.Helper()
	h.Run(t, do)
	t.Cleanup(func() { h.Run(t, undo) })
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

// running is a server and an agent at standin.K3s, on hosts that make it hard.
func running(t *testing.T) pair {
	p := newPair(t, k3s)
	alter(t, p.server, "for d in /tmp /var/tmp; do mount -t tmpfs -o noexec tmpfs $d; done", "umount -l /tmp /var/tmp")
	p.agent.Write(t, "/usr/local/sbin/uname", "#!/bin/sh\nif [ \"$1\" = -m ]; then echo aarch64; else exec /bin/uname \"$@\"; fi\n")
	alter(t, p.agent, "chmod +x /usr/local/sbin/uname", "rm -f /usr/local/sbin/uname")
	project := p.project(t)
	project.Write("host_vars/"+p.server.Name+".yaml", "version: "+standin.K3s)
	project.Converge(p.install("server", "") + p.install("agent", ""))
	if left := p.server.Run(t, "find /tmp /var/tmp -mindepth 1; findmnt -no OPTIONS /tmp | grep -o noexec"); left != "noexec" {
		t.Errorf("/tmp was used or mounted again: %s", left)
	}
	wantText(t, standin.Kubectl(t, p.server, "get", "nodes", "--output=jsonpath={.items[*].status.nodeInfo.architecture}"), "amd64 arm64")
	p.agent.Run(t, "rm /usr/local/sbin/uname")
	return p
}

func TestRunningNodes(t *testing.T) {
	p := running(t)
	for _, scenario := range []struct {
		name string
		run  func(*testing.T, pair)
	}{
		{"each input is a reason to restart", restartsWithAReason},
		{"a restart by others counts", othersRestartsCount},
		{"a stub containerd template", stubTemplateIsRemoved},
		{"another author's registries", foreignRegistries},
		{"versions", keepsOrRefusesVersions},
		{"a rebuilt agent", rebuiltAgent},
		{"a join that cannot work", failingJoins},
	} {
		if !t.Run(scenario.name, func(t *testing.T) { scenario.run(t, p) }) {
			return
		}
	}
}

func restartsWithAReason(t *testing.T, p pair) {
	project, play := p.project(t), p.install("agent", "")
	for _, c := range []struct{ file, content, reason string }{
		{"/etc/default/k3s-agent", "NO_PROXY=a\n", "the environment file /etc/default/k3s-agent is new"},
		{"/etc/rancher/k3s/config.yaml.d/mine.YML", "debug: true\n", "the config drop-in /etc/rancher/k3s/config.yaml.d/mine.YML is new"},
		{"/etc/systemd/system/k3s-agent.service.d/mine.conf", "[Service]\nNice=1\n", "the unit /etc/systemd/system/k3s-agent.service.d/mine.conf is new"},
		{"/var/lib/rancher/k3s/agent/etc/containerd/config-v3.toml.tmpl", "{{ template \"base\" . }}\n", "the containerd template"},
	} {
		p.agent.Write(t, c.file, c.content)
		project.Run(play).WantChanged("restart k3s-agent: " + c.reason)
		wantText(t, p.agent.Read(t, c.file), c.content)
	}
	p.agent.Run(t, "touch /etc/rancher/k3s/config.yaml /usr/local/bin/k3s")
	project.Run(play).WantUnchanged()
	p.agent.Run(t, "rm /etc/default/k3s-agent")
	project.Run(play).WantChanged("/etc/default/k3s-agent is removed")
}

func othersRestartsCount(t *testing.T, p pair) {
	project := p.project(t)
	for i, restart := range []func(){
		func() { p.agent.Run(t, "systemctl kill --signal=KILL k3s-agent") },
		func() { p.agent.Reboot(t) },
	} {
		change := "agent_config: {v: " + string(rune('1'+i)) + "}"
		before := standin.Processes(t, p.agent)
		if needed := project.Run(p.install("agent", "restart: false, "+change)).WantChanged().Value("restart_needed"); needed != true || standin.Processes(t, p.agent) != before {
			t.Fatalf("restart_needed is %v, or it restarted", needed)
		}
		project.Check(p.install("agent", change)).WantChanged("config.yaml changed")
		restart()
		p.agent.Eventually(t, 3*time.Minute, `systemctl is-active k3s-agent; [ "$1" != "$(hostname): k3s-agent $(systemctl show --value -p MainPID k3s-agent)" ] || [ "$2" = 1 ]`, before, string(rune('0'+i)))
		project.Run(p.install("agent", change)).WantUnchanged()
	}
	project.Run(p.install("agent", "")).WantChanged("-v: \"2\"")
}

func stubTemplateIsRemoved(t *testing.T, p pair) {
	const template = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml.tmpl"
	project, play := p.project(t), p.install("agent", "")
	p.agent.Write(t, template, "imports = [\"/etc/containerd/conf.d/*.toml\"]\nversion = 2\n")
	p.agent.Run(t, `systemctl restart k3s-agent; mount --bind "$1" "$1"`, template)
	before := standin.Processes(t, p.agent)
	failed := project.Run(play)
	p.agent.Run(t, `umount "$1"`, template)
	failed.WantFailed("config.toml.tmpl", "busy")
	wantText(t, standin.Processes(t, p.agent), before)
	project.Converge(play).WantChanged("holds only imports and version = 2", template+" is removed")
}

func foreignRegistries(t *testing.T, p pair) {
	const file, theirs = "/etc/rancher/k3s/registries.yaml", "mirrors:\n  docker.io:\n"
	project := p.project(t)
	p.agent.Write(t, file, theirs)
	project.Run(p.install("agent", "embedded_registry: true")).WantChanged("registries.yaml is new")
	project.Run(p.install("agent", "registries: {mirrors: {docker.io: {}}}")).WantUnchanged()
	project.Run(p.install("agent", "registries: {mirrors: {quay.io: {}}}")).WantChanged("written by other means")
	wantText(t, p.agent.Read(t, file+".before-runner"), theirs)
	project.Run(p.install("agent", "")).WantChanged("registries.yaml is removed")
}

func keepsOrRefusesVersions(t *testing.T, p pair) {
	project := p.project(t)
	channels := httptest.NewServer(standin.Channels(map[string]string{"stable": standin.K3sRespin}))
	defer channels.Close()
	table := "versions_file: " + project.Write("versions.yaml", "channels: {k3s: "+channels.URL+"}")
	project.Run(p.install("server", "version: stable, "+table)).WantUnchanged("channel stable has moved on to " + standin.K3sRespin)
	project.Run(p.install("server", "hold_running: true, version: "+standin.K3sRespin)).WantUnchanged("hold_running keeps k3s " + standin.K3s)

	// An upgrade that lacks only its restart is undone by hold_running, and restarts nothing.
	before := standin.Processes(t, p.server)
	staged := project.Run(p.install("server", "restart: false, version: "+standin.K3sRespin)).WantChanged()
	if staged.Value("previous_version") != standin.K3s || staged.Value("drain_needed") != true {
		t.Errorf("the staged upgrade returned %v", staged.Value())
	}
	project.Run(p.install("agent", "version: "+standin.K3sRespin)).WantFailed("newer than the control plane at " + standin.K3s)
	project.Run(p.install("server", "hold_running: true")).WantChanged("install k3s/" + standin.K3s)
	project.Run(p.install("server", "hold_running: true")).WantUnchanged()
	wantText(t, standin.Processes(t, p.server), before)

	p.agent.Run(t, "systemctl stop k3s-agent")
	files := p.agent.Fingerprint(t)
	project.Run(p.install("agent", "version: v1.33.3+k3s1")).WantFailed(standin.K3s + " to v1.33.3+k3s1 is a downgrade")
	files.WantUnchanged(t)
}

func rebuiltAgent(t *testing.T, p pair) {
	standin.Wipe(t, p.agent)
	files := p.agent.Fingerprint(t)
	p.project(t).Run(p.install("agent", "")).WantFailed("kubectl delete node " + p.agent.Name)
	files.WantUnchanged(t)
	standin.Kubectl(t, p.server, "delete", "node", p.agent.Name)
}

func failingJoins(t *testing.T, p pair) {
	project, files, url := p.project(t), p.agent.Fingerprint(t), "https://"+p.server.Address+":6443"
	p.agent.Run(t, "iptables -A OUTPUT -p tcp --dport 6443 -j DROP")
	blocked := project.Run(p.install("agent", "wait: 3"))
	p.agent.Run(t, "iptables -D OUTPUT -p tcp --dport 6443 -j DROP")
	blocked.WantFailed("gave up after 3s waiting for "+p.agent.Name+" to reach "+url, "timed out")
	project.Run(p.install("agent", "cluster_token: wrong")).WantFailed("not the token of the cluster")
	files.WantUnchanged(t)

	// Only the server can judge a bootstrap token, so this one gets as far as a start.
	expired := project.Run(p.install("agent", "wait: 8, cluster_token: abc123.0123456789abcdef")).WantFailed("join through "+url, "journal of k3s-agent", "401 Unauthorized")
	if strings.Contains(expired.String(), "0123456789abcdef") {
		t.Error("the token was printed")
	}
	project.Converge(p.install("agent", ""))
}

func TestAJoinGoesOnUncheckedWhereSSHForwardsNothing(t *testing.T) {
	p := newPair(t, k3s)
	const restart = `; systemctl restart ssh; for i in $(seq 100); do grep -q ':0016 00000000:0000 0A' /proc/net/tcp && break; sleep 0.1; done`
	project := p.project(t)
	project.Run(p.install("server", "version: "+standin.K3s)).WantChanged()
	for _, h := range p.lab.Hosts {
		alter(t, h, "echo 'AllowTcpForwarding no' >/etc/ssh/sshd_config.d/00-test.conf"+restart, "rm /etc/ssh/sshd_config.d/00-test.conf"+restart)
	}
	project.Run(p.install("agent", "wait: 60")).WantChanged("is unchecked, since its sshd forbids forwarding", "whether k3s-agent serves is unchecked")
	p.server.Eventually(t, time.Minute, "k3s kubectl get node "+p.agent.Name)
}

func TestABinaryThatHangsIsReplaced(t *testing.T) {
	p := newPair(t, k3s)
	alter(t, p.server, `printf '#!/bin/sh\nsleep 7001 &\nexec sleep 7002\n' >/usr/local/bin/k3s; chmod +x /usr/local/bin/k3s`, "rm -f /usr/local/bin/k3s")
	p.project(t).Check(p.install("server", "version: "+standin.K3s)).WantChanged("install k3s/" + standin.K3s)
}

func TestARangeThatHidesTheHostsNetwork(t *testing.T) {
	p := newPair(t, k3s)
	files := p.server.Fingerprint(t)
	p.project(t).Run(p.install("server", "cluster_cidr: 10.128.0.0/9, version: "+standin.K3s)).WantFailed("the pod range 10.128.0.0/9 overlaps the host's network")
	files.WantUnchanged(t)
}

func TestAFloatingAddressIsNeverTheNodes(t *testing.T) {
	p := newPair(t, k3s)
	vip := p.server.Address[:strings.LastIndex(p.server.Address, ".")] + ".50"
	alter(t, p.server, "ip address add "+vip+"/32 dev eth0", "ip address delete "+vip+"/32 dev eth0 || true")
	project, arguments := p.project(t), "version: "+standin.K3s+", cluster_token: \"0123\", api_vip: "+vip
	// The operator reaches the server through the floating address too.
	project.Write("host_vars/"+p.server.Name+".yaml", "ansible_host: "+vip+"\nansible_ssh_extra_args: -o HostKeyAlias="+p.server.Address)
	project.Run(p.install("server", arguments) + p.install("agent", arguments)).WantChanged()
	wantText(t, p.server.Read(t, configFile), `node-ip: "`+p.server.Address+`"`)
	wantText(t, p.agent.Read(t, configFile), `server: "https://`+vip+`:6443"`)

	p.server.Run(t, `ip address delete "$1"/32 dev eth0`, vip)
	p.project(t).Run(p.install("server", arguments) + p.install("agent", arguments)).WantUnchanged()
}

func TestAHostInstalledByOtherMeans(t *testing.T) {
	p := newPair(t, k3s)
	for _, name := range []string{"k3s", "install.sh"} {
		content, err := os.ReadFile(filepath.Join(releases, "k3s", standin.K3s, name))
		if err != nil {
			t.Fatal(err)
		}
		p.server.Write(t, "/opt/bin/"+name, string(content))
	}
	p.server.Write(t, configFile, "tls-san: [theirs.example]\n")
	alter(t, p.server, `echo 'Defaults secure_path="/usr/sbin:/usr/bin"' >/etc/sudoers.d/short`, "rm /etc/sudoers.d/short")
	p.server.Run(t, `chmod +x /opt/bin/k3s
		INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_BIN_DIR=/opt/bin K3S_TOKEN=their-secret sh /opt/bin/install.sh server \
			--cluster-init --cluster-cidr 10.50.0.0/16 --disable traefik --node-name legacy`)
	project, files := p.project(t), p.server.Fingerprint(t, standin.Restless...)
	same := "cni: builtin, cluster_cidr: 10.50.0.0/16, disable: [traefik], cluster_token: their-secret, version: "
	if binary := project.Run(p.install("server", same+standin.K3s)).WantUnchanged("keeps the name legacy").Value("binary"); binary != "/opt/bin/k3s" {
		t.Errorf("the binary is %v", binary)
	}
	project.Run(p.install("server", "")).WantFailed("cluster-cidr is 10.50.0.0/16 in " + unitFile + ", and cannot change to 10.42.0.0/16")
	project.Run(p.install("server", "node_name: new, "+same+standin.K3s)).WantFailed("registered as legacy")
	project.Run(p.install("server", "install_method: script, "+same+standin.K3sRespin)).WantFailed("losing --cluster-cidr", "K3S_TOKEN")
	files.WantUnchanged(t)

	theirs := "cat " + unitFile + " " + unitFile + ".env " + configFile
	before := p.server.Run(t, theirs)
	upgraded := project.Converge(p.install("server", "tls_san: [ours.example], "+same+standin.K3sRespin)).WantChanged("it runs " + standin.K3s + ", not " + standin.K3sRespin)
	if p.server.Run(t, theirs) != before || strings.Contains(upgraded.String(), "their-secret") {
		t.Errorf("their files changed, or their token was printed:\n%s", upgraded)
	}
	for _, name := range []string{"theirs.example", "ours.example"} {
		wantText(t, p.server.Run(t, `curl -fsS --cacert /var/lib/rancher/k3s/server/tls/server-ca.crt --resolve "$1":6443:127.0.0.1 https://"$1":6443/ping`, name), "pong")
	}
}

func TestTheVendorsInstallerAndOtherPrefixes(t *testing.T) {
	lab.Full(t)
	for _, c := range []struct {
		product            product
		first, next, agent string
	}{
		{k3s, standin.K3s, standin.K3sRespin, "/opt/bin/k3s"},
		{rke2, standin.RKE2, standin.RKE2Respin, "/opt/rke2/bin/rke2"},
	} {
		t.Run(c.product.name(), func(t *testing.T) {
			p := newPair(t, c.product)
			alter(t, p.agent, "mount --bind -o ro /usr/local /usr/local", "umount /usr/local")
			project := p.project(t)
			channels := httptest.NewServer(standin.Channels(map[string]string{"v1.33": c.first}))
			defer channels.Close()
			table := "versions_file: " + project.Write("versions.yaml", "channels: {"+c.product.name()+": "+channels.URL+"}")
			both := func(version string) string {
				return p.install("server", "install_method: script, "+table+", version: "+version) + p.install("agent", "data_dir: /var/lib/rancher/other, "+table+", version: "+version)
			}
			if binary := project.Converge(both("v1.33")).WantChanged("run the vendor's installer for " + c.product.name() + " " + c.first).Value("binary"); binary != c.agent {
				t.Errorf("with a read-only /usr/local, the binary is %v", binary)
			}
			project.Converge(both(c.next))
			wantText(t, standin.Kubectl(t, p.server, "get", "nodes", "--output=jsonpath={.items[*].status.nodeInfo.kubeletVersion}"), c.next+" "+c.next)
			project.Run(p.install("agent", "data_dir: /srv/moved")).WantFailed("data is in /var/lib/rancher/other")
		})
	}
}
