// Package k3s tests site.yaml with the real program on lab hosts. k3s is the stand-in: the
// control plane is real, and the kubelet is simulated.
package k3s

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

func TestMain(m *testing.M) { lab.Main(m) }

const settings = `kubeconfig_file: out/lab.yaml
disable: [traefik, servicelb]
embedded_registry: true
node_start_timeout: 300
`

type cluster struct {
	*lab.Lab
	*lab.Project
	servers, agents []*lab.Host
	vars            string
	firstRun        lab.Outcome
}

func newProject(t *testing.T, l *lab.Lab, servers int, releases ...string) *cluster {
	t.Helper()
	c := &cluster{Lab: l, servers: l.Hosts[:servers], agents: l.Hosts[servers:]}
	c.vars = standin.Vars(standin.Source(t, l, releases...), releases[0]) + settings
	c.Project = l.Init(t, l.ClusterInventory(servers, c.vars))
	return c
}

var (
	hosts  = lab.Share(5)
	shared *cluster
	broken bool
)

// built is the one cluster of three servers and two agents. A test leaves it as it found it, or
// records what it changed in group_vars.
func built(t *testing.T) *cluster {
	t.Helper()
	l := hosts.Get(t)
	if broken {
		t.Fatal("the cluster could not be built")
	}
	if shared == nil {
		broken = true
		c := newProject(t, l, 3, standin.K3s, standin.K3sRespin)
		c.Write(t, "host_vars/node5.yaml", "node_labels: {zone: a}\nnode_taints: ['dedicated=db:PreferNoSchedule']\n")
		c.firstRun = c.Site(t, "--diff", "-vv").WantChanged()
		shared, broken = c, false
	}
	return shared
}

func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return standin.Kubectl(t, c.servers[1], args...)
}

// objects is what runner could have changed in the cluster.
func (c *cluster) objects(t *testing.T) string {
	t.Helper()
	return c.kubectl(t, "get", "nodes,secrets,daemonsets,deployments", "--all-namespaces", "--no-headers",
		"--output=custom-columns=:.kind,:.metadata.name,:.metadata.uid,:.metadata.generation,:.metadata.labels")
}

// untouched fails the test if f changes a file, restarts a service or alters the cluster.
func (c *cluster) untouched(t *testing.T, f func()) {
	t.Helper()
	files, processes, objects := c.Fingerprint(t, standin.Restless...), standin.Processes(t, c.Hosts...), c.objects(t)
	f()
	files.WantUnchanged(t)
	wantEqual(t, "the services", standin.Processes(t, c.Hosts...), processes)
	wantEqual(t, "the cluster", c.objects(t), objects)
}

func wantEqual(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", what, got, want)
	}
}

func (c *cluster) wantAllReady(t *testing.T, version string) {
	t.Helper()
	var want []string
	for _, h := range c.Hosts {
		want = append(want, h.Name+" "+h.Address+" "+version+" True")
	}
	wantEqual(t, "the Nodes", c.kubectl(t, "get", "nodes", `--output=jsonpath={range .items[*]}{.metadata.name} {.status.addresses[0].address} `+
		`{.status.nodeInfo.kubeletVersion} {.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}`), strings.Join(want, "\n"))
}

// votingMembers asks etcd itself.
func votingMembers(t *testing.T, server *lab.Host) int {
	t.Helper()
	list := server.Run(t, `cd /var/lib/rancher/k3s/server/tls/etcd
		curl -fsS --cacert server-ca.crt --cert client.crt --key client.key -d {} https://127.0.0.1:2382/v3/cluster/member/list`)
	return strings.Count(list, `"peerURLs"`) - strings.Count(list, `"isLearner":true`)
}
