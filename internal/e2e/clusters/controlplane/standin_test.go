package controlplane

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// split has an etcd-only server, a control-plane-only one, and a third host that the caller places.
func split(t *testing.T, product string, servers int, releases ...string) (c cluster, vars string) {
	t.Helper()
	lab.Full(t)
	l := lab.New(t, 3)
	vars = "distribution: " + product + "\nversion: " + releases[0] + "\ncni: builtin\nnode_start_timeout: 300\nartifact_source: " + standin.Source(t, l, releases...) + "\n"
	c = cluster{l, l.Init(t, l.ClusterInventory(servers, vars)), "/var/lib/rancher/" + product + "/server/logs/audit.log"}
	c.Write(t, "host_vars/node1.yaml", "server_role: etcd\n")
	c.Write(t, "host_vars/node2.yaml", "server_role: control-plane\n")
	c.Write(t, optionsFile, options("secrets"))
	return c, vars
}

func (c cluster) wantRoles(t *testing.T, want string) {
	t.Helper()
	c.wantKubectl(t, want, "get", "nodes", `--output=jsonpath={range .items[*]}{.metadata.name} etcd={.metadata.labels.node-role\.kubernetes\.io/etcd} `+
		`api={.metadata.labels.node-role\.kubernetes\.io/control-plane};{end}`)
}

func TestSplitRolesOnK3s(t *testing.T) {
	c, vars := split(t, "k3s", 3, standin.K3s, standin.K3sRespin)
	first, api, last := c.Hosts[0], c.Hosts[1], c.Hosts[2]
	c.Write(t, "host_vars/node3.yaml", "server_role: etcd\n")

	t.Run("mistakes are refused on blank hosts", func(t *testing.T) {
		blank := c.Fingerprint(t)
		c.Site(t, "-e", `{"server_role": "etcd", "audit_policy": {"rules": [{"level": "All"}]}}`).WantFailed("no server runs the API", `Unsupported value: "All"`)
		c.Site(t, "--check").WantChanged("runner-audit-policy.yaml")
		blank.WantUnchanged(t)
	})
	if !t.Run("etcd comes first, and has no API until a second run", func(t *testing.T) {
		c.Site(t, "--tags", "first-server").WantChanged()
		wantTurns(t, c.Site(t).WantChanged("2 servers with etcd").Output, "Extra servers", "node3", "node2")
		c.wantRoles(t, "node1 etcd=true api=;node2 etcd= api=true;node3 etcd=true api=;")
		c.wantKubectl(t, "https://"+api.Address+":6443", "config", "view")
	}) {
		t.FailNow()
	}
	t.Run("each host runs its part, with the options", func(t *testing.T) {
		first.Run(t, "if pidof kube-apiserver kube-scheduler kube-controller-manager || ls /etc/rancher/k3s/runner-*; then exit 1; fi")
		api.Run(t, "if pidof etcd; then exit 1; fi")
		wantFlags(t, last, true, "etcd")
		wantFlags(t, api, true, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
		wantEqual(t, "the files' modes", api.Run(t, "stat -c %a /etc/rancher/k3s/runner-*"), "600\n600")
		c.wantAudited(t, api, "secrets")
		c.wantPrivilegedPod(t, `violates PodSecurity "baseline:latest"`)
	})
	t.Run("a second run changes nothing, and no part can be given up", func(t *testing.T) {
		processes := standin.Processes(t, c.Hosts...)
		c.Site(t).WantUnchanged()
		c.Write(t, "host_vars/node3.yaml", "server_role: control-plane\n")
		defer c.Write(t, "host_vars/node3.yaml", "server_role: etcd\n")
		c.Site(t).WantFailed("cannot give up a part in place")
		wantEqual(t, "the services", standin.Processes(t, c.Hosts...), processes)
	})
	t.Run("a changed policy restarts only the API's server, also after a killed run", func(t *testing.T) {
		c.Write(t, optionsFile, options("configmaps"))
		members := standin.Processes(t, first, last)
		c.Run(t, "plan", "site.yaml", "-i", "inventory.yaml").WantOK("the policy file /etc/rancher/k3s/runner-audit-policy.yaml changed", "node2 runs the only API server")
		c.killWhen(t, api, "grep -q configmaps /etc/rancher/k3s/runner-audit-policy.yaml")
		c.Site(t).WantOK()
		c.wantAudited(t, api, "configmaps")
		wantEqual(t, "etcd's servers", standin.Processes(t, first, last), members)
	})
	t.Run("a flag that stops the only API server fails the run, and a corrected run mends it", func(t *testing.T) {
		c.Write(t, optionsFile, strings.Replace(options("configmaps"), "event-ttl: 2h", "--no-such-flag: 1", 1))
		c.Site(t).WantFailed("node2", "k3s.service")
		c.Write(t, optionsFile, options("configmaps"))
		c.Site(t).WantChanged()
		wantFlags(t, api, true, "kube-apiserver")
	})
	t.Run("an upgrade takes etcd's servers first", func(t *testing.T) {
		c.Write(t, optionsFile, options("configmaps")+"version: "+standin.K3sRespin+"\n")
		output := c.Run(t, "play", "upgrade.yaml", "-i", "inventory.yaml").WantChanged().Output
		wantTurns(t, output[strings.Index(output, "Save a snapshot"):], "Servers", "node1", "node3", "node2")
		c.wantKubectl(t, strings.Repeat(standin.K3sRespin+" ", 2)+standin.K3sRespin, "get", "nodes", "--output=jsonpath={.items[*].status.nodeInfo.kubeletVersion}")
	})
	t.Run("removing the variables undoes them, and a server gains etcd", func(t *testing.T) {
		c.Write(t, optionsFile, "version: "+standin.K3sRespin+"\n")
		c.Write(t, "host_vars/node2.yaml", "{}\n")
		c.Site(t).WantChanged("runner-audit-policy.yaml is removed")
		c.wantRoles(t, "node1 etcd=true api=;node2 etcd=true api=true;node3 etcd=true api=;")
		wantFlags(t, api, false, "etcd", "kube-apiserver")
		wantFlags(t, first, false, "etcd")
		api.Run(t, "if ls /etc/rancher/k3s/runner-*; then exit 1; fi")
		c.wantAudited(t, api, "")
		c.wantPrivilegedPod(t, "created")
		c.Site(t).WantUnchanged()
	})
	t.Run("the founder leaves and returns in another role, and no server names it any more", func(t *testing.T) {
		const namesAsServer = `grep -F "server: \"https://$1:" /etc/rancher/k3s/config.yaml`
		last.Run(t, namesAsServer, first.Address)
		c.Run(t, "play", "remove-node.yaml", "-i", "inventory.yaml", "-e", "node=node1", "-e", "confirm="+first.Address).WantChanged("the etcd member node1")
		entry := func(h *lab.Host) string { return h.Name + ": {ansible_host: " + h.Address + "}" }
		c.Write(t, "inventory.yaml", strings.NewReplacer(entry(first), entry(api), entry(api), entry(first)).Replace(c.ClusterInventory(3, vars)))
		c.Write(t, "host_vars/node1.yaml", "server_role: control-plane\n")
		c.Site(t).WantChanged()
		c.wantRoles(t, "node1 etcd= api=true;node2 etcd=true api=true;node3 etcd=true api=;")
		last.Run(t, namesAsServer, api.Address)
		c.Site(t).WantUnchanged()
	})
}

func TestSplitRolesOnRKE2(t *testing.T) {
	c, _ := split(t, "rke2", 2, standin.RKE2)
	first, api, agent := c.Hosts[0], c.Hosts[1], c.Hosts[2]
	c.Site(t).WantChanged()
	c.wantRoles(t, "node1 etcd=true api=;node2 etcd= api=true;node3 etcd= api=;")
	agent.Run(t, `grep -qF "https://$1:9345" /etc/rancher/rke2/config.yaml`, api.Address)
	c.wantAudited(t, api, "secrets")
	c.wantPrivilegedPod(t, `violates PodSecurity "baseline:latest"`)

	c.Write(t, optionsFile, options("configmaps"))
	c.Write(t, "host_vars/node1.yaml", "server_role: all\n")
	c.Site(t).WantChanged()
	c.wantRoles(t, "node1 etcd=true api=true;node2 etcd= api=true;node3 etcd= api=;")
	c.wantAudited(t, api, "configmaps")
	c.wantAudited(t, first, "configmaps")
	wantFlags(t, first, true, "etcd", "kube-apiserver")
	c.Site(t).WantUnchanged()
}

// wantTurns wants exactly these hosts to have worked in a play, one after the other.
func wantTurns(t *testing.T, output, play string, want ...string) {
	t.Helper()
	var hosts []string
	for _, batch := range strings.Split(output, "\nPLAY ") {
		if strings.HasPrefix(batch, play+" (") {
			for _, task := range regexp.MustCompile(`(?m)\[(node\d)\]$`).FindAllStringSubmatch(batch, -1) {
				hosts = append(hosts, task[1])
			}
		}
	}
	if hosts = slices.Compact(hosts); !slices.Equal(hosts, want) {
		t.Errorf("the play %s took %v, want %v:\n%s", play, hosts, want, output)
	}
}
