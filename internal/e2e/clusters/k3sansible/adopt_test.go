package k3sansible

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

func TestItsClusterIsAdoptedWithItsImportedInventory(t *testing.T) {
	checkout := os.Getenv("RUNNER_K3S_ANSIBLE")
	if checkout == "" {
		t.Skip("set RUNNER_K3S_ANSIBLE to a checkout of k3s-io/k3s-ansible")
	}
	w := newTwin(t, checkout, lab.RunnerResults, []string{lab.Runner(t), "play", "--output", "json"}, lab.WithoutPython())
	p := &lab.Project{Dir: w.home, Home: w.home}
	p.Write(t, "group_vars/all.yml", "k3s_version: "+standin.K3s+`
extra_server_args: --disable traefik --cluster-cidr=10.50.0.0/16 --kubelet-arg 'eviction-hard=memory.available<5%'
extra_agent_args: --node-name worker --kubelet-arg=max-pods=60`)
	source := standin.Source(t, w.lab, standin.K3s)
	if _, err := w.play(t, "site.yml", standin.K3s, airgapDir(t, filepath.Join(source, "k3s", standin.K3s))); err != nil {
		t.Fatal(err)
	}
	w.await(t, standin.K3s)

	p.Run(t, "inventory", "--import", "inventory.yml", "ours").WantOK("extra_service_envs")
	p.Dir = filepath.Join(w.home, "ours")
	p.Run(t, "init").WantOK()
	processes := standin.Processes(t, w.lab.Hosts...)
	p.Site(t).WantOK()
	p.Site(t).WantUnchanged()
	if now := standin.Processes(t, w.lab.Hosts...); now != processes {
		t.Errorf("services restarted: from\n%s\nto\n%s", processes, now)
	}
	for _, h := range w.lab.Hosts {
		h.Run(t, "[ ! -e /etc/rancher/k3s/config.yaml.d ]")
	}
}
