// Package adopt tests site.yaml on clusters that other tools made, and on imported inventories.
// Stand-ins play k3s, its install script and RKE2; the control plane is real.
package adopt

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

const token = "their-secret"

// install runs the install script with these variables before it, and these arguments after.
func install(t *testing.T, h *lab.Host, source, variables, arguments string) {
	t.Helper()
	for name, path := range map[string]string{"k3s": "/usr/local/bin/k3s", "install.sh": "/root/install.sh"} {
		content, err := os.ReadFile(filepath.Join(source, "k3s", standin.K3s, name))
		if err != nil {
			t.Fatal(err)
		}
		h.Pipe(t, strings.NewReader(string(content)), `cat >"$1".new; chmod 755 "$1".new; mv "$1".new "$1"`, path)
	}
	h.Run(t, "INSTALL_K3S_SKIP_DOWNLOAD=true "+variables+" timeout 600 sh /root/install.sh "+arguments)
}

// inForce is the flags that a node reports on its Node, and the variables of its process.
func inForce(t *testing.T, server, h *lab.Host, name string) (settings []string) {
	t.Helper()
	var words []string
	if err := json.Unmarshal([]byte(standin.Kubectl(t, server, "get", "node", name, `--output=jsonpath={.metadata.annotations.k3s\.io/node-args}`)), &words); err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(words[1:], 2) {
		settings = append(settings, strings.Join(pair, " "))
	}
	return append(settings, strings.Fields(h.Run(t, `for pid in $(systemctl show --value -p MainPID k3s k3s-agent); do
		[ "$pid" = 0 ] || tr '\0' '\n' </proc/"$pid"/environ; done | grep -e ^K3S_ -e _PROXY= || true`))...)
}

func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// wantStarts asks the journal how often each host's service has come up.
func wantStarts(t *testing.T, hosts []*lab.Host, want ...int) {
	t.Helper()
	for i, h := range hosts {
		if got := h.Run(t, `journalctl --sync; journalctl --quiet --output=cat _PID=1 JOB_RESULT=done JOB_TYPE=start UNIT=k3s.service UNIT=k3s-agent.service | wc -l`); got != fmt.Sprint(want[i]) {
			t.Errorf("%s has started %s times, want %d", h.Name, got, want[i])
		}
	}
}

// theirFiles names each file of k3s that is not ours, with the time of its last change.
func theirFiles(t *testing.T, hosts []*lab.Host) (files []string) {
	t.Helper()
	for _, h := range hosts {
		files = append(files, strings.Fields(h.Run(t, `find /etc /usr/local/bin -type f -path '*k3s*' ! -name '*runner*' ! -name record-start.sh ! -name k3s.yaml -printf "$1:%p@%C@\n"`, h.Name))...)
	}
	return files
}

// wantAdopted runs site.yaml twice.
func wantAdopted(t *testing.T, l *lab.Lab, p *lab.Project, texts ...string) {
	t.Helper()
	processes, files := standin.Processes(t, l.Hosts...), theirFiles(t, l.Hosts)
	if first := p.Site(t, "--diff").WantOK(texts...); strings.Contains(first.Output, token) {
		t.Errorf("the token was printed:\n%s", first.Output)
	}
	everything := l.Fingerprint(t, standin.Restless...)
	p.Site(t).WantUnchanged()
	everything.WantUnchanged(t)
	wantSame(t, "their files", theirFiles(t, l.Hosts), files)
	if now := standin.Processes(t, l.Hosts...); now != processes {
		t.Fatalf("services restarted: from\n%s\nto\n%s", processes, now)
	}
}

func TestAClusterOfTheInstallScript(t *testing.T) {
	l := lab.New(t, 2)
	server, agent, source := l.Hosts[0], l.Hosts[1], standin.Source(t, l, standin.K3s)
	server.Write(t, "/etc/rancher/k3s/config.yaml", "tls-san: [file.example]\n")
	server.Write(t, "/etc/rancher/k3s/config.yaml.d/10-more.yaml", "tls-san+: [drop-in.example]\nwrite-kubeconfig-mode: '0640'\n")
	server.Write(t, "/etc/systemd/system/k3s.service.d/proxy.conf", "[Service]\nEnvironment=NO_PROXY=unit.example\n")
	install(t, server, source, "K3S_TOKEN="+token+" K3S_NODE_NAME=legacy", "--cluster-cidr 10.50.0.0/16 --disable traefik --kubelet-arg max-pods=50")
	agent.Write(t, "/etc/rancher/k3s/config.yaml", "node-label: [zone=a]\n")
	joining := "K3S_URL=https://" + server.Address + ":6443 K3S_TOKEN=" + token
	install(t, agent, source, joining, "--kubelet-arg max-pods=60")
	// Run again, the script writes the same files anew and restarts nothing. Times count in whole seconds.
	agent.Run(t, "sleep 1")
	install(t, agent, source, joining+" INSTALL_K3S_SKIP_START=true", "--kubelet-arg max-pods=60")

	p := l.Init(t, l.ClusterInventory(1, "distribution: k3s\nartifact_source: "+source+"\n"))
	everything := l.Fingerprint(t, standin.Restless...)
	p.Site(t).WantFailed("set cluster_cidr to 10.50.0.0/16", "set cni to builtin")
	everything.WantUnchanged(t)

	p.Write(t, "group_vars/all/same.yaml", "cni: builtin\ncluster_cidr: 10.50.0.0/16\ncluster_token: "+token+
		"\ndisable: [traefik]\ntls_san: [drop-in.example]\nserver_config: {write-kubeconfig-mode: '640'}\nnode_labels: {adopted: 'yes'}")
	wantAdopted(t, l, p, "keeps the name legacy", "its Node reports the same settings")
	wantSame(t, "the labelled Nodes", strings.Fields(standin.Kubectl(t, server, "get", "nodes", "--selector=adopted=yes", "--output=name")), []string{"node/legacy", "node/" + agent.Name})

	files, before := theirFiles(t, l.Hosts), inForce(t, server, server, "legacy")
	p.Write(t, "group_vars/servers.yaml", "tls_san: [new.example]")
	p.Site(t).WantChanged("tls-san gains new.example")
	wantStarts(t, l.Hosts, 2, 1)
	wantSame(t, "the server's settings", inForce(t, server, server, "legacy"), append(before, "--tls-san new.example"))
	wantSame(t, "their files", theirFiles(t, l.Hosts), files)

	// An edit that nobody restarted for is a difference too.
	before = inForce(t, server, agent, agent.Name)
	agent.Run(t, "echo 'debug: true' >>/etc/rancher/k3s/config.yaml")
	p.Site(t).WantChanged("debug changes from unset to true")
	wantSame(t, "the agent's settings", inForce(t, server, agent, agent.Name), append(before, "--debug true"))
	p.Site(t).WantUnchanged()
	wantStarts(t, l.Hosts, 2, 2)
}

// The hosts are installed with the variables that k3sup gives the install script; k3sup itself is not run.
func TestThreeServersAsK3supInstallsThem(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 4)
	first, servers, source := l.Hosts[0], l.Hosts[:3], standin.Source(t, l, standin.K3s)
	const extra = " --disable servicelb --secrets-encryption"
	install(t, first, source, "INSTALL_K3S_EXEC='server --cluster-init --tls-san "+first.Address+extra+"'", "")
	url := "https://" + first.Address + ":6443"
	joining := "K3S_URL=" + url + " K3S_TOKEN=" + first.Run(t, "cat /var/lib/rancher/k3s/server/token")
	for _, h := range servers[1:] {
		install(t, h, source, joining+" INSTALL_K3S_EXEC='server --server "+url+"'", extra)
	}
	install(t, l.Hosts[3], source, joining, "")

	p := l.Init(t, l.ClusterInventory(3, "distribution: k3s\ncni: builtin\nversion: "+standin.K3s+"\nartifact_source: "+source+"\n"))
	wantAdopted(t, l, p)

	var before [][]string
	for _, h := range servers {
		before = append(before, inForce(t, first, h, h.Name))
	}
	p.Write(t, "group_vars/servers.yaml", "disable: [traefik]")
	p.Site(t).WantChanged("disable gains traefik")
	for i, h := range servers {
		wantSame(t, h.Name, inForce(t, first, h, h.Name), append(before[i], "--disable traefik"))
	}
	p.Site(t).WantUnchanged()
	wantStarts(t, l.Hosts, 2, 2, 2, 1)
}
