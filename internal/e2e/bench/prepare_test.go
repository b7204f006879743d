package bench

import (
	"fmt"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

// moduleCalls is what node-prep.yaml makes on a host, with the gathering of facts.
const moduleCalls = 31

const loginPlay = "- {hosts: all, become: true, gather_facts: false, tasks: [ping: ]}"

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
	race("node-prep.yaml on 10 hosts", 9, append([]contender{floor(b, l), rerun(b, "runner", p), first}, ansibles(b, l, p, "node-prep.yaml")...)...)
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
		p.Write(b, "login.yaml", loginPlay)
		return contender{name: name, run: func() { p.Run(b, "play", "login.yaml", "-i", "inventory.yaml").WantUnchanged() }}
	}
	m := race("node-prep.yaml on one host, near and 50 ms away", 5,
		rerun(b, "near", near), rerun(b, "far", far), login("login and ping, near", near), login("login and ping, far", far))
	whole, ping := float64(m[1]-m[0])/float64(roundTrip), float64(m[3]-m[2])/float64(roundTrip)
	fmt.Printf("  round trips: %.1f to log in, and %.1f for %d module calls\n", ping-1, whole-ping+1, moduleCalls)
}

func BenchmarkHundredHosts(b *testing.B) {
	l := lab.New(b, 100)
	all, ten := prepared(b, l, l.Inventory("ops")), prepared(b, l, l.Inventory("ops", l.Hosts[:10]...))
	m := race("node-prep.yaml on 10 and 100 hosts", 1, rerun(b, "10 hosts", ten), rerun(b, "100 hosts", all))
	fmt.Printf("  a host: %v and %v\n", (m[0] / 10).Round(time.Millisecond), (m[1] / 100).Round(time.Millisecond))
}
