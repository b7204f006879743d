// Package rke2 tests site.yaml with the real program on lab hosts. RKE2 is the stand-in: the
// control plane is real, and the kubelet is simulated.
package rke2

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

func TestThreeServersAndAnAgent(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 4)
	first, agent := l.Hosts[0], l.Hosts[3]
	p := l.Init(t, l.ClusterInventory(3, standin.Vars(standin.Source(t, l, standin.RKE2, standin.RKE2Respin), standin.RKE2)))
	wantNodes := func(version string) {
		t.Helper()
		got := standin.Kubectl(t, first, "get", "nodes", `--output=jsonpath={range .items[*]}{.status.nodeInfo.kubeletVersion} {.status.conditions[?(@.type=="Ready")].status};{end}`)
		if want := strings.Repeat(version+" True;", 4); got != want {
			t.Fatalf("the Nodes are %q, want %q", got, want)
		}
	}

	blank := l.Fingerprint(t)
	p.Site(t, "--check").WantChanged("start rke2-server")
	blank.WantUnchanged(t)

	p.Site(t).WantChanged()
	wantNodes(standin.RKE2)
	if config := agent.Read(t, "/etc/rancher/rke2/config.yaml"); !strings.Contains(config, "https://"+first.Address+":9345") {
		t.Errorf("the agent does not join on port 9345:\n%s", config)
	}
	for _, h := range l.Hosts {
		if dropped := h.Try(t, "journalctl --quiet --unit='rke2-*' | grep 'Unknown flag'"); dropped.Exit == 0 {
			t.Errorf("%s was given keys that RKE2 does not have:\n%s", h.Name, dropped.Stdout)
		}
	}

	files, processes := l.Fingerprint(t, standin.Restless...), standin.Processes(t, l.Hosts...)
	p.Site(t).WantUnchanged()
	p.Site(t, "-e", "version=v1.33.3+rke2r1").WantFailed("is a downgrade")
	p.Site(t, "-e", "version=v1.35.0+rke2r1").WantFailed("skips a minor version")
	p.Site(t, "-e", "version="+standin.RKE2Respin, "--limit", "agents").WantFailed("newer than the control plane")
	p.Site(t, "-e", "cluster_cidr=10.50.0.0/16").WantFailed("cluster-cidr is 10.42.0.0/16 by default, and cannot change to 10.50.0.0/16")
	p.Site(t, "-e", "hold_running=true version="+standin.RKE2Respin).WantUnchanged("hold_running keeps rke2 " + standin.RKE2)
	files.WantUnchanged(t)
	if now := standin.Processes(t, l.Hosts...); now != processes {
		t.Errorf("services restarted: from\n%s\nto\n%s", processes, now)
	}

	p.Write(t, "host_vars/"+agent.Name+".yaml", `registries: {mirrors: {docker.io: {endpoint: ["https://mirror.lab.example"]}}}`)
	p.Site(t, "--tags", "registries").WantChanged("restart rke2-agent: the registries file /etc/rancher/rke2/registries.yaml is new")

	if lab.Upstream() {
		return // only the stand-in has this release
	}
	p.Site(t, "-e", "version="+standin.RKE2Respin).WantChanged("restart rke2-server: it runs " + standin.RKE2 + ", not " + standin.RKE2Respin)
	wantNodes(standin.RKE2Respin)
}
