package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

// moduleCalls is what node-prep.yaml makes on a host, with the gathering of facts.
const moduleCalls = 31

var playPrepare = []string{"play", "node-prep.yaml", "-i", "inventory.yaml"}

// prepared is a project whose hosts have had node-prep.yaml once.
func prepared(b *testing.B, l *lab.Lab, inventory string) *lab.Project {
	p := l.Init(b, inventory)
	p.Write(b, "node-prep.yaml", workload(b, "node-prep.yaml"))
	p.Run(b, playPrepare...).WantOK()
	return p
}

func rerun(b *testing.B, name string, p *lab.Project) contender {
	return contender{name: name, run: func() { p.Run(b, playPrepare...).WantUnchanged() }}
}

func BenchmarkPrepare(b *testing.B) {
	l := lab.New(b, 10, lab.WithoutPython())
	p := prepared(b, l, l.Inventory("ops"))
	first := contender{name: "runner, first run", run: func() { p.Run(b, playPrepare...).WantChanged() }, before: func() {
		for _, h := range l.Hosts {
			h.Run(b, "rm -r /etc/bench")
		}
	}}
	race("node-prep.yaml on 10 hosts", 9, append([]contender{floor(b, l), rerun(b, "runner", p), first}, ansibles(b, p, "node-prep.yaml")...)...)
}

func pathWithAnsible(b *testing.B) string { return lab.Ansible(b) + ":" + os.Getenv("PATH") }

// ansibles are the peers: the lab's Ansible, and the same with Mitogen if MITOGEN_STRATEGY names its strategy folder.
func ansibles(b *testing.B, p *lab.Project, playbook string) (peers []contender) {
	program := filepath.Join(lab.Ansible(b), "ansible-playbook")
	add := func(name string, environment ...string) {
		peers = append(peers, contender{name: name, rounds: 1, run: func() {
			command := exec.Command(program, playbook, "-i", "inventory.yaml", "--forks=10")
			command.Dir = p.Dir
			command.Env = append(os.Environ(), "HOME="+p.Home, "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=1", "ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3")
			command.Env = append(command.Env, environment...)
			if output, err := command.CombinedOutput(); err != nil || strings.Count(string(output), " changed=0 ") != 10 {
				b.Fatalf("%s failed or changed something: %v\n%s", name, err, output)
			}
		}})
	}
	add("Ansible with pipelining")
	if folder := os.Getenv("MITOGEN_STRATEGY"); folder != "" {
		add("Ansible with Mitogen", "ANSIBLE_STRATEGY_PLUGINS="+folder, "ANSIBLE_STRATEGY=mitogen_linear")
	} else {
		fmt.Println("\nMitogen is left out: MITOGEN_STRATEGY is not set.")
	}
	return peers
}

// One host, so that no other's work can hide a wait.
func BenchmarkLatency(b *testing.B) {
	const roundTrip = 50 * time.Millisecond
	l := lab.New(b, 1)
	behind := func(roundTrip time.Duration) *lab.Project {
		p := prepared(b, l, l.Inventory("ops"))
		p.Write(b, "host_vars/node1.yaml", l.Hosts[0].Link(b, roundTrip).Vars())
		return p
	}
	near, far := behind(0), behind(roundTrip)
	login := func(name string, p *lab.Project) contender {
		p.Write(b, "login.yaml", "- {hosts: all, become: true, gather_facts: false, tasks: [ping: ]}")
		return contender{name: name, run: func() { p.Run(b, "play", "login.yaml", "-i", "inventory.yaml").WantUnchanged() }}
	}
	m := race("node-prep.yaml on one host, near and 50 ms away", 9,
		rerun(b, "near", near), rerun(b, "far", far), login("login and ping, near", near), login("login and ping, far", far))
	whole, ping := float64(m[1]-m[0])/float64(roundTrip), float64(m[3]-m[2])/float64(roundTrip)
	fmt.Printf("  round trips: %.1f to log in, and %.1f for %d module calls\n", ping-1, whole-ping+1, moduleCalls)
}

func BenchmarkHundredHosts(b *testing.B) {
	l := lab.New(b, 100)
	all, ten := prepared(b, l, l.Inventory("ops")), prepared(b, l, l.Inventory("ops", l.Hosts[:10]...))
	m := race("node-prep.yaml on 10 and 100 hosts", 3, rerun(b, "10 hosts", ten), rerun(b, "100 hosts", all))
	fmt.Printf("  a host: %v and %v\n", (m[0] / 10).Round(time.Millisecond), (m[1] / 100).Round(time.Millisecond))
}
