package lifecycle_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// firstRelease wrote version 1 of every format.
const firstRelease = "729d362"

func buildFirstRelease(t *testing.T) string {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-ec", `git archive --output="$2/source.tar" "$1"; cd "$2"; tar -xf source.tar
		CGO_ENABLED=0 go build -ldflags='-s -w' -o earlier ./cmd/runner`, "sh", firstRelease, dir)
	build.Dir = lab.Root()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", firstRelease, err, output)
	}
	return filepath.Join(dir, "earlier")
}

// services names what runs on the nodes with its process ids, so that a restart shows.
func (c *cluster) services(t *testing.T) string {
	t.Helper()
	all := fmt.Sprint(c.controlPlane(t))
	for _, h := range c.nodes {
		all += "\n" + h.Name + ": " + h.Run(t, `systemctl show -p Id,MainPID k3s k3s-agent kubelet containerd | paste -sd' '`)
	}
	return all
}

func TestClustersOfTheFirstReleaseCarryOn(t *testing.T) {
	lab.Full(t)
	lab.Require(t)
	program := buildFirstRelease(t)
	for _, shape := range []shape{
		{name: "k3s", distribution: "k3s", release: standin.K3s, servers: 1, agents: 1},
		{name: "kubeadm", distribution: "kubeadm", servers: 1, agents: 1},
	} {
		t.Run(shape.name, func(t *testing.T) {
			c := shape.boot(t)
			agent := c.nodes[1]
			earlier := func(t *testing.T, succeeds bool, args ...string) {
				t.Helper()
				command := c.Command(t, args...)
				command.Path = program
				if output, err := command.CombinedOutput(); (err == nil) != succeeds {
					t.Fatalf("%s %q: %v\n%s", firstRelease, args, err, output)
				}
			}
			c.step(t, "the first release builds it and backs it up", func(t *testing.T) {
				playbooks, _ := filepath.Glob(c.Dir + "/[^i]*.yaml")
				for _, path := range append(playbooks, c.Dir+"/roles", c.Dir+"/.runner-origin.json") {
					if err := os.RemoveAll(path); err != nil {
						t.Fatal(err)
					}
				}
				earlier(t, true, "init", ".")
				earlier(t, true, playArgs("site.yaml")...)
				c.kubectl(t, "create", "secret", "generic", "before", "--from-literal=word=kept")
				earlier(t, true, playArgs("backup.yaml")...)
			})
			c.step(t, "the project is refused, migrated, and restarts nothing", func(t *testing.T) {
				services := c.services(t)
				if refused := c.Site(t); refused.Exit != 4 || !strings.Contains(refused.Output, "runner assets update") || len(refused.ChangedByHost) > 0 {
					t.Fatalf("want a refusal before any host, got:\n%s", refused.Output)
				}
				if err := os.CopyFS(c.Dir+"/old", os.DirFS(c.Dir+"/roles")); err != nil {
					t.Fatal(err)
				}
				c.Run(t, "assets", "update").WantOK("updated site.yaml", "removed roles/rollout/tasks/main.yaml")
				t.Log(c.Site(t).WantOK().Output)
				c.Site(t).WantUnchanged()
				if now := c.services(t); now != services {
					t.Fatalf("the services went from\n%s\nto\n%s", services, now)
				}
			})
			c.step(t, "a restart and a cordon that it left are finished", func(t *testing.T) {
				setting := "agent_config: {debug: true}"
				if c.isKubeadm() {
					setting = "kubelet_config: {maxPods: 99}"
				}
				c.Write(t, "host_vars/"+agent.Name+".yaml", setting)
				c.Write(t, "old/stop.yaml", `- {hosts: agents, become: true, gather_facts: false, roles: [kubernetes], tasks: [node_drain: {delete_emptydir_data: true}, fail: ]}`)
				earlier(t, false, playArgs("old/stop.yaml")...)
				const records = `find /var/lib/runner/pending -name '*.json' | wc -l`
				if agent.Run(t, records) != "1" {
					t.Fatal("the first release left no pending handler")
				}
				c.Site(t).WantChanged("restart ", "uncordon node "+agent.Name)
				if left := agent.Run(t, records); left != "0" {
					t.Fatalf("%s handlers are still pending", left)
				}
			})
			c.step(t, "its backup restores", func(t *testing.T) {
				archives, _ := filepath.Glob(c.Dir + "/backups/*")
				if len(archives) != 1 {
					t.Fatalf("the backups are %q", archives)
				}
				c.changeData(t)
				c.play(t, "restore.yaml", "archive="+archives[0], confirm).WantChanged()
				c.wantRestored(t)
			})
		})
	}
}
