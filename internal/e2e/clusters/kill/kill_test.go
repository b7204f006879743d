// Package kill sends SIGKILL to the real program during an install and an upgrade, and requires
// that running it again ends as an uninterrupted run does. k3s is the stand-in.
package kill

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

const sampleSize = 3

// unsampled are the waits, which a quick run skips, and the steps that leave the cluster alone.
var unsampled = regexp.MustCompile(`: (wait|join the group|prepare :|ports :|verify :)`)

var everyStep = os.Getenv("RUNNER_TEST_KILL") == "all"

func TestAKilledRunIsFinishedByTheNext(t *testing.T) {
	lab.Require(t)
	source := t.TempDir()
	if err := standin.LayOut(t.Context(), source, standin.K3s, standin.K3sNext); err != nil {
		t.Fatal(err)
	}
	older := strings.Replace(standin.Vars(source, standin.K3s), "cilium_version: "+standin.Cilium, "cilium_version: 1.19.6", 1)
	testKills(t, older, standin.Vars(source, standin.K3sNext))
}

// phase is a playbook, and how it goes when nothing interrupts it.
type phase struct {
	playbook, vars  string
	steps, killedAt []step
	end             []string
}

func (p *phase) left() []step {
	return slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return slices.Contains(p.killedAt, s) })
}

func testKills(t *testing.T, installVars, upgradeVars string) {
	phases := []*phase{{playbook: "site.yaml", vars: installVars}, {playbook: "upgrade.yaml", vars: upgradeVars}}
	onBlankHosts := func(name string, run func(*testing.T, *cluster, *phase)) bool {
		return t.Run(name, func(t *testing.T) {
			c := blankHosts(t)
			for _, p := range phases {
				c.Write(t, "inventory.yaml", c.ClusterInventory(1, p.vars))
				run(t, c, p)
			}
		})
	}
	if !onBlankHosts("uninterrupted", observe) {
		return
	}
	random := rand.New(rand.NewPCG(4, 9))
	onBlankHosts("sample", func(t *testing.T, c *cluster, p *phase) {
		certain := slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return unsampled.MatchString(s.String()) })
		random.Shuffle(len(certain), func(i, j int) { certain[i], certain[j] = certain[j], certain[i] })
		if c.survive(t, p, func(s step) bool { return slices.Contains(certain[:sampleSize], s) }) == nil {
			t.Errorf("%s was never killed", p.playbook)
		}
	})
	if !everyStep {
		return
	}
	// One cluster takes as many kills as it can in a row, also at steps that only a rerun has. A
	// kill can make a later step needless, so more clusters take the steps that are left.
	for round, progress := 1, true; progress && slices.ContainsFunc(phases, func(p *phase) bool { return len(p.left()) > 0 }); round++ {
		progress = false
		onBlankHosts(fmt.Sprint("round ", round), func(t *testing.T, c *cluster, p *phase) {
			left := len(p.left())
			p.killedAt = append(p.killedAt, c.survive(t, p, func(s step) bool { return !slices.Contains(p.killedAt, s) })...)
			progress = progress || len(p.left()) < left
		})
	}
	for _, p := range phases {
		t.Logf("%s was killed at %d steps; no run came again to %q", p.playbook, len(p.killedAt), p.left())
	}
}

func observe(t *testing.T, c *cluster, p *phase) {
	whole := c.attempt(t, p.playbook, func(step) bool { return false })
	if whole.failure != nil {
		t.Fatalf("%s: %v", p.playbook, whole.failure)
	}
	p.steps, p.end = whole.steps, c.state(t)
	t.Logf("%s has %d steps, and its end state %d lines", p.playbook, len(p.steps), len(p.end))
}

// survive kills the playbook once at each chosen step, starting it again each time, until it ends.
func (c *cluster) survive(t *testing.T, p *phase, chosen func(step) bool) (killedAt []step) {
	t.Helper()
	authorities := c.authorities(t)
	for failures := 0; ; {
		a := c.attempt(t, p.playbook, func(s step) bool { return chosen(s) && !slices.Contains(killedAt, s) })
		if authorities = slices.Compact(append(authorities, c.authorities(t)...)); len(authorities) > 1 {
			t.Fatal("a second cluster was founded")
		}
		if a.killed {
			killedAt = append(killedAt, a.steps[len(a.steps)-1])
			t.Logf("%s is killed at %s", p.playbook, killedAt[len(killedAt)-1])
			continue
		}
		if a.failure == nil {
			break
		}
		// Going on shows what else is wrong.
		if t.Errorf("%s does not finish the killed run: %v", p.playbook, a.failure); failures == 2 {
			t.FailNow()
		}
		failures++
	}
	c.wantState(t, p.end)
	c.Run(t, "plan", p.playbook, "-i", "inventory.yaml", "--exit-code").WantOK()
	return killedAt
}
