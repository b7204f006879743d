package bench

import (
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

// Round trips and processes do not depend on the machine. A run that only logs in is the base.
func TestWhatPreparingANodeCosts(t *testing.T) {
	l := lab.New(t, 1)
	host := l.Hosts[0]
	link := host.Link(t, 4*time.Millisecond)
	p := l.Init(t, l.Inventory("ops"))
	p.Write(t, "host_vars/node1.yaml", link.Vars())
	p.Write(t, "node-prep.yaml", workload(t, "node-prep.yaml"))
	p.Write(t, "login.yaml", loginPlay)
	count := func(playbook string) (roundTrips, processes int) {
		before := host.Traffic(t)
		p.Run(t, "play", playbook, "-i", "inventory.yaml").WantOK()
		return link.RoundTrips(), host.Traffic(t).Processes - before.Processes
	}
	baseTrips, baseProcesses := count("login.yaml")
	for _, want := range []struct {
		run                   string
		roundTrips, processes int
	}{{"the first run", 48, 165}, {"the second run", 19, 36}} {
		began := time.Now()
		roundTrips, processes := count("node-prep.yaml")
		// On a slow machine the run renews its lock meanwhile, perhaps in a shell of its own.
		renewals := int(time.Since(began) / (5 * time.Second))
		roundTrips, processes = roundTrips-baseTrips-5*renewals, processes-baseProcesses-8*renewals
		if t.Logf("%s: %d round trips, %d processes", want.run, roundTrips, processes); roundTrips > want.roundTrips || processes > want.processes {
			t.Errorf("want at most %d and %d", want.roundTrips, want.processes)
		}
	}
}
