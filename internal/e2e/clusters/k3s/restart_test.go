package k3s

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// wantOneAtATime reads from systemd when each server last went down and was ready again. Lab hosts share one clock.
func wantOneAtATime(t *testing.T, servers []*lab.Host, processesBefore string) {
	t.Helper()
	type outage struct{ from, until int64 }
	outages := make([]outage, len(servers))
	for i, h := range servers {
		if now := standin.Processes(t, h); slices.Contains(strings.Split(processesBefore, "\n"), now) {
			t.Errorf("%s was not restarted", now)
		}
		times := h.Run(t, `for edge in Exit Enter; do systemctl show --value -p Active${edge}TimestampMonotonic k3s; done`)
		if _, err := fmt.Sscan(times, &outages[i].from, &outages[i].until); err != nil || outages[i].from == 0 || outages[i].until < outages[i].from {
			t.Fatalf("%s: no finished outage in %q: %v", h.Name, times, err)
		}
	}
	slices.SortFunc(outages, func(a, b outage) int { return cmp.Compare(a.from, b.from) })
	for i := 1; i < len(outages); i++ {
		if outages[i].from < outages[i-1].until {
			t.Errorf("two servers were down at once: %v", outages)
		}
	}
}

func TestAChangeRestartsOneServerAtATime(t *testing.T) {
	c := built(t)
	servers, agents := standin.Processes(t, c.servers...), standin.Processes(t, c.agents...)
	c.Write(t, "group_vars/servers/names.yaml", "tls_san: [api.lab.example]")
	c.Site(t).WantChanged("restart k3s: the config /etc/rancher/k3s/config.yaml changed")
	wantOneAtATime(t, c.servers, servers)
	wantEqual(t, "the agents", standin.Processes(t, c.agents...), agents)
	for _, h := range c.servers {
		wantEqual(t, "the answer under the new name", h.Run(t, `curl -fsS --cacert /var/lib/rancher/k3s/server/tls/server-ca.crt \
			--resolve api.lab.example:6443:127.0.0.1 https://api.lab.example:6443/ping`), "pong")
	}
}

func TestNoServerRestartsWhileAnotherIsDown(t *testing.T) {
	c := built(t)
	down, up := c.servers[2], c.servers[:2]
	down.Run(t, "systemctl stop k3s")
	processes, files := standin.Processes(t, up...), c.Fingerprint(t, standin.Restless...)
	refused := c.Site(t, "-e", `{"server_config": {"etcd-snapshot-retention": 9}}`)
	files.WantUnchanged(t)
	c.Site(t, "--limit", down.Name).WantChanged("start k3s")
	refused.WantFailed("etcd would lose its quorum without node1", "node3 is down")
	wantEqual(t, "the other servers", standin.Processes(t, up...), processes)
}

func TestTagRegistriesUpdatesMirrorsAlone(t *testing.T) {
	c := built(t)
	agent, others := c.agents[0], append(slices.Clone(c.servers), c.agents[1])
	processes, config := standin.Processes(t, others...), agent.Read(t, "/etc/rancher/k3s/config.yaml")
	c.Write(t, "host_vars/"+agent.Name+".yaml", `registries:
  mirrors: {docker.io: {endpoint: ["https://mirror.lab.example"]}}
  configs: {mirror.lab.example: {auth: {username: pull, password: pull-secret}}}`)
	updated := c.Site(t, "--tags", "registries", "--diff", "-e", `{"agent_config": {"debug": true}}`).
		WantChanged("restart k3s-agent: the registries file /etc/rancher/k3s/registries.yaml changed", "https://mirror.lab.example")
	if strings.Contains(updated.Output, "pull-secret") {
		t.Error("the registry's password was printed")
	}
	wantEqual(t, "the mirror in use", agent.Run(t, "cat /var/lib/rancher/k3s/agent/etc/containerd/certs.d/docker.io/hosts.toml"), `[host."https://mirror.lab.example"]`)
	wantEqual(t, "config.yaml", agent.Read(t, "/etc/rancher/k3s/config.yaml"), config)
	wantEqual(t, "the other nodes", standin.Processes(t, others...), processes)
}

const withoutSerial = `- hosts: servers
  become: true
  gather_facts: false
  tasks:
    - k3s_install: {role: server, cni: "{{ cni }}", wait: 300, server_config: "{{ config }}"}
`

func TestAPlayWithoutSerialKeepsQuorum(t *testing.T) {
	lab.Full(t)
	c := newProject(t, lab.New(t, 3), 3, standin.K3s)
	c.Site(t).WantChanged()
	c.Write(t, "all.yaml", withoutSerial)
	play := func(config string) lab.Outcome {
		return c.Run(t, "play", "all.yaml", "-i", "inventory.yaml", "-e", `{"config": `+config+`}`)
	}
	processes := standin.Processes(t, c.servers...)
	play(`{"etcd-snapshot-retention": 9}`).WantChanged()
	wantOneAtATime(t, c.servers, processes)

	processes = standin.Processes(t, c.servers...)
	play(`{"kube-apiserver-arg": ["no-such-flag=1"]}`).WantFailed("keeps crashing", "unknown flag: --no-such-flag", "did not come back from its turn")
	kept := 0
	for i, h := range c.servers {
		if h.Try(t, `[ "$1" = "$(hostname): k3s $(systemctl show --value -p MainPID k3s)" ]`, strings.Split(processes, "\n")[i]).Exit == 0 {
			kept++
		}
	}
	if kept != 2 {
		t.Errorf("%d servers were left running, want 2", kept)
	}
	play(`{"etcd-snapshot-retention": 9}`).WantChanged()
	play(`{"etcd-snapshot-retention": 9}`).WantUnchanged()
}

func TestAStoppedClusterIsStartedAndUpgraded(t *testing.T) {
	lab.Full(t)
	c := newProject(t, lab.New(t, 4), 3, standin.K3s, standin.K3sNext)
	c.Site(t).WantChanged()
	for _, h := range c.servers {
		h.Run(t, "systemctl stop k3s")
	}
	c.Site(t).WantChanged("cannot become ready until more servers run")

	processes := standin.Processes(t, c.servers...)
	c.Write(t, "group_vars/all/version.yaml", "version: "+standin.K3sNext)
	c.Site(t).WantChanged("it runs " + standin.K3s + ", not " + standin.K3sNext)
	wantOneAtATime(t, c.servers, processes)
	c.wantAllReady(t, standin.K3sNext)
	c.Site(t).WantUnchanged()
}
