package bench

import (
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

func BenchmarkSite(b *testing.B) {
	l := lab.New(b, 5)
	prepared(b, l, l.Inventory("ops")) // the floor reads its files
	p := l.Init(b, l.ClusterInventory(3, standin.Vars(standin.Source(b, l, standin.K3s), standin.K3s)))
	p.Site(b).WantChanged()
	race("Unchanged site.yaml on three servers and two agents (the k3s stand-in)", 9,
		floor(b, l), contender{name: "runner", run: func() { p.Site(b).WantUnchanged() }},
		contender{name: "runner plan", rounds: 3, run: func() { p.Run(b, "plan", "site.yaml", "-i", "inventory.yaml").WantOK() }},
		contender{name: "runner status", rounds: 3, run: func() { p.Run(b, "status", "-i", "inventory.yaml").WantOK() }})
}

func BenchmarkLint(b *testing.B) {
	p := &lab.Project{Dir: b.TempDir(), Home: b.TempDir()}
	p.Run(b, "init", ".").WantOK()
	run := func(arg string) contender {
		return contender{name: "runner " + arg, run: func() { p.Run(b, arg).WantOK() }}
	}
	race("The shipped playbooks", 31, run("--version"), run("lint"))
}
