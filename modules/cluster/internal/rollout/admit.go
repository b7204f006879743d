package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// approval is what decides whether the next batch may start.
type approval struct {
	// unapproved means that a turn has ended since the operator was last asked, and asked that this rollout has asked before.
	unapproved, asked bool
	// batch is the last one that was judged. All of its hosts get the same verdict, which is nil if they may go.
	batch   []string
	verdict *runner.Postponed
	failure error
}

func (a approval) asks(approve string) bool {
	return a.unapproved && (approve == "each" || approve == "first" && !a.asked)
}

// admit asks for approval, and then looks at the window, which the answer may have outlasted.
func (p *progress) admit(ctx context.Context, h runner.Reader, batch []string, server bool) (*runner.Postponed, error) {
	if slices.Equal(batch, p.batch) && p.started[h.Name()].IsZero() {
		return p.verdict, p.failure
	}
	spec, specErr := cluster.SpecOf(h, "rollout_approve", "rollout_window", "rollout_restart")
	closes, windowErr := windowEnd(spec.Rollout.Window, p.began)
	left, err := p.hostsLeft(h)
	if err := cmp.Or(specErr, windowErr, err); err != nil {
		return nil, err
	}
	var reason string
	if p.batch, p.verdict, p.failure = batch, nil, nil; p.asks(spec.Rollout.Approve) {
		if reason, p.failure = p.ask(ctx, h, batch, len(left)); p.failure != nil {
			return nil, p.failure
		}
	}
	if reason = cmp.Or(reason, outsideWindow(time.Now(), closes, longest(p.turns(), server))); reason != "" {
		p.verdict = &runner.Postponed{Reason: reason, Rest: left}
		if p.job == "" { // no record says who is done
			p.verdict.Flags = []string{"--limit", strings.Join(left, ",")}
		} else if spec.Rollout.Restart && p.client != nil {
			p.verdict.Flags = []string{"-e", "rollout_restart=false"}
		}
	}
	return p.verdict, nil
}

// ask returns why the run must stop, or "".
func (p *progress) ask(ctx context.Context, h runner.Reader, batch []string, left int) (string, error) {
	if p.asked, p.unapproved = true, false; p.client != nil {
		if _, err := editRecord(ctx, p.client, p.job, func(r *record) { r.Asked = true }); err != nil {
			return "", err
		}
	}
	answer, answered, err := h.Ask(ctx, fmt.Sprintf("%s left. Go on with %s? [y/N]", report.Count(left, "node"), strings.Join(batch, ", ")))
	switch {
	case err != nil:
		return "", fmt.Errorf("ask for approval: %w", err)
	case !answered:
		return "rollout_approve asks first, and there is no terminal", nil
	case !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))):
		return "the next batch was not approved", nil
	}
	return "", nil
}

// hostsLeft goes by the play's hosts where there was no survey.
func (p *progress) hostsLeft(h runner.Reader) (left []string, err error) {
	if left = lists.Map(p.waiting(), func(m member) string { return m.host }); slices.Contains(left, h.Name()) {
		return left, nil
	}
	_, err = h.Var("ansible_play_hosts", &left)
	return slices.DeleteFunc(left, func(host string) bool { return host != h.Name() && !p.started[host].IsZero() }), err
}
