package controlplane

import (
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

func TestOptionsOnKubeadm(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 1)
	server := l.Hosts[0]
	c := cluster{l, l.Init(t, l.ClusterInventory(1, lab.KubeadmVars(t, lab.OlderKubernetes)), "--distribution", "kubeadm"), "/var/log/kubernetes/audit/audit.log"}
	programs := []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	storedConfig := []string{"get", "--namespace=kube-system", "configmap", "kubeadm-config", "--output=yaml"}
	awaitProxyMetrics := func(t *testing.T, port string) {
		server.Eventually(t, 2*time.Minute, `curl -fsS "http://127.0.0.1:$1/proxyMode"`, port)
	}
	c.Write(t, optionsFile, options("secrets"))

	if !t.Run("a cluster is founded with them", func(t *testing.T) {
		c.Site(t, "-e", "server_role=etcd").WantFailed("every kubeadm server runs both etcd and the API")
		c.Site(t).WantChanged()
		wantFlags(t, server, true, programs...)
		wantEqual(t, "the files' modes", server.Run(t, "stat -c %a /etc/kubernetes/control-plane/*"), "600\n600")
		c.wantKubectl(t, "77", "get", "node", "node1", "--output=jsonpath={.status.capacity.pods}")
		awaitProxyMetrics(t, "10299")
		c.wantAudited(t, server, "secrets")
		c.wantPrivilegedPod(t, `violates PodSecurity "baseline:latest"`)
		c.Site(t).WantUnchanged()
	}) {
		t.FailNow()
	}
	t.Run("a changed policy restarts the API server, also after a killed run", func(t *testing.T) {
		c.Write(t, optionsFile, options("configmaps"))
		others := server.Run(t, "pidof etcd kubelet")
		c.Run(t, "plan", "site.yaml", "-i", "inventory.yaml").WantOK("restart kube-apiserver with changed options")
		c.killWhen(t, server, "test -e /var/lib/kubelet/runner-reconfiguring")
		c.Site(t).WantChanged("restart kube-apiserver with changed options")
		c.wantAudited(t, server, "configmaps")
		wantEqual(t, "etcd and the kubelet", server.Run(t, "pidof etcd kubelet"), others)
	})
	t.Run("a flag that stops the API server is named, and a corrected run mends it", func(t *testing.T) {
		c.Write(t, optionsFile, strings.Replace(options("configmaps"), "event-ttl: 2h", "--no-such-flag: 1", 1))
		c.Site(t).WantFailed("kube-apiserver does not know the flag no-such-flag")
		c.Write(t, optionsFile, strings.Replace(options("configmaps"), "2h", "3h", 1))
		c.Site(t).WantChanged()
		c.wantKubectl(t, "value: 3h", storedConfig...)
	})
	t.Run("removing the variables undoes them", func(t *testing.T) {
		c.Write(t, optionsFile, "{}\n")
		c.Site(t).WantChanged()
		wantFlags(t, server, false, programs...)
		wantEqual(t, "the files", server.Run(t, "ls /etc/kubernetes/control-plane"), "")
		c.wantKubectl(t, "110", "get", "node", "node1", "--output=jsonpath={.status.capacity.pods}")
		awaitProxyMetrics(t, "10249")
		c.wantAudited(t, server, "")
		c.wantPrivilegedPod(t, "created")
		if stored, err := c.kubectl(t, storedConfig...); err != nil || strings.Contains(stored, "extra") {
			t.Errorf("kubeadm's configuration still has options: %v\n%s", err, stored)
		}
		c.Site(t).WantUnchanged()
	})
	t.Run("an upgrade brings them along", func(t *testing.T) {
		c.Write(t, "inventory.yaml", l.ClusterInventory(1, lab.KubeadmVars(t, lab.NewerKubernetes)))
		c.Write(t, optionsFile, strings.Replace(options("configmaps"), "10299", "10298", 1))
		c.Run(t, "play", "upgrade.yaml", "-i", "inventory.yaml").WantChanged()
		wantFlags(t, server, true, programs...)
		awaitProxyMetrics(t, "10298")
		c.wantAudited(t, server, "configmaps")
		c.Site(t).WantUnchanged()
	})
}

// mostDownAtOnce samples how many hosts lack a listening etcd or API server while work runs.
func mostDownAtOnce(hosts []*lab.Host, work func()) (most int) {
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			down := 0
			for _, h := range hosts {
				if result, err := h.Exec(nil, `ss -Hltn 'sport = :2379' | grep -q . && ss -Hltn 'sport = :6443' | grep -q .`); err != nil || result.Exit != 0 {
					down++
				}
			}
			most = max(most, down)
			select {
			case <-done:
				return
			case <-time.After(time.Second):
			}
		}
	}()
	defer func() { close(done); <-ended }()
	work()
	return
}

func TestKubeadmServersTakeTurns(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 3)
	c := cluster{l, l.Init(t, l.ClusterInventory(3, lab.KubeadmVars(t, lab.OlderKubernetes)), "--distribution", "kubeadm"), ""}
	c.Write(t, optionsFile, "audit_policy: {rules: [{level: None}]}\n")
	c.Write(t, "host_vars/node3.yaml", "scheduler_args: {v: 2}\n")
	c.Site(t).WantFailed("scheduler_args must be equal on all servers")
	c.Write(t, "host_vars/node3.yaml", "{}\n")
	c.Site(t).WantChanged()
	for _, h := range l.Hosts {
		h.Run(t, `grep -qa runner-audit-policy /proc/"$(pidof kube-apiserver)"/cmdline`)
	}

	others := func() string {
		return l.Hosts[1].Run(t, "pidof etcd kube-apiserver") + " " + l.Hosts[2].Run(t, "pidof etcd kube-apiserver")
	}
	before := others()
	c.Write(t, optionsFile, "etcd_args: {--no-such-flag: 1}\n")
	c.Site(t).WantFailed("etcd does not know the flag no-such-flag")
	wantEqual(t, "the other servers' processes", others(), before)

	c.Write(t, optionsFile, "etcd_args: {quota-backend-bytes: 3221225472}\napi_server_args: {event-ttl: 2h}\n")
	c.Site(t).WantFailed("etcd would lose its quorum without node2", "node1 is down")
	if most := mostDownAtOnce(l.Hosts, func() {
		c.Site(t, "--limit", "node1").WantChanged()
		c.Site(t).WantChanged()
	}); most != 1 {
		t.Errorf("%d servers were down at once, want 1", most)
	}
	for _, h := range l.Hosts {
		wantFlags(t, h, true, "etcd", "kube-apiserver")
	}
	c.Site(t).WantUnchanged()
}
