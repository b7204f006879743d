package report

import (
	"strings"
	"testing"

	"example.com/runner/internal/event"
)

func TestALaterHarmlessStepDoesNotMoveAHostsTurn(t *testing.T) {
	var text strings.Builder
	plan := NewPlan(&text, false, false)
	for _, step := range [][2]string{{"server", "restart k3s"}, {"agent", "drain"}, {"server", ""}} {
		plan.Event(event.Event{Kind: event.HostResult, Host: step[0], Status: event.Changed, Changes: []event.Change{{Summary: "change", Disrupts: step[1]}}})
	}
	plan.Event(event.Event{Kind: event.Recap, Totals: []event.Totals{{Host: "agent"}, {Host: "server"}}})
	if err := plan.Close(); err != nil || !strings.HasSuffix(text.String(), "  server: restart k3s\n  agent: drain\n") {
		t.Errorf("got %v and:\n%s", err, &text)
	}
}

func TestIdenticalHostsAreShownOnce(t *testing.T) {
	var text strings.Builder
	plan := NewPlan(&text, false, false)
	var totals []event.Totals
	for _, step := range [][2]string{{"a", "drain node a"}, {"b", "drain node a"}, {"c", "drain node c"}, {"d", "uncordon node d"}} {
		plan.Event(event.Event{Kind: event.HostResult, Host: step[0], Task: "Turn", Status: event.Changed, Changes: []event.Change{{Summary: step[1]}}})
		totals = append(totals, event.Totals{Host: step[0]})
	}
	plan.Event(event.Event{Kind: event.Recap, Totals: totals})
	finish(t, plan)
	wantText(t, strings.Join(strings.Fields(text.String()), " "),
		"a, c change Turn drain node HOST b change Turn drain node a d change Turn uncordon node d No stop, restart, drain or reboot is foreseen.")
}
