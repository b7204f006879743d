package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/report"
)

const unknownText = "unknown"

func (s *state) overview() report.Overview {
	o := report.Overview{Level: s.Health, Header: []string{"HOST", "ROLE", "STATE", "RUNNING", "WANTED"}}
	levels, states := map[string]report.Level{}, map[condition]int{}
	for _, p := range s.Problems {
		levels[p.Host] = max(levels[p.Host], p.Level)
		o.Notes = append(o.Notes, report.Note{Level: p.Level, Kind: p.Kind, Host: p.Host, Cause: p.Cause, Hint: p.Remedy})
	}
	for _, n := range s.Nodes {
		name, condition, wanted := cmp.Or(n.Host, n.Name), string(n.State), cmp.Or(n.Wanted, "any")
		states[n.State]++
		if n.Cordoned {
			condition += ",cordoned"
		}
		if n.Host == "" {
			wanted = "not in the inventory"
		}
		role := cmp.Or(string(n.Role), "-")
		if n.ServerRole.Dedicated() {
			role = string(n.ServerRole)
		}
		running := cmp.Or(n.Running, "-")
		if n.Running == "" && slices.Contains(s.Unread, n.Host) {
			running = unknownText
		}
		o.Rows = append(o.Rows, report.Row{Host: name, Level: levels[name], Cells: []string{role, condition, running, wanted}})
	}
	o.Title = fmt.Sprintf("%s: %s, %d of %s ready", s.Distribution, s.Health, states[ready]+states[agentless], report.Count(len(s.Nodes), "node"))
	if states[unknown] > 0 {
		o.Title = fmt.Sprintf("%s: %s, %d of %s unknown", s.Distribution, s.Health, states[unknown], report.Count(len(s.Nodes), "node"))
	}
	o.Facts = []report.Fact{
		{Label: "API", Text: s.API.String()},
		{Label: "etcd", Text: s.Etcd.String()},
		{Label: "CNI", Text: s.CNI.String()},
		{Label: "Addons", Text: s.addonsText()},
		{Label: "Certificates", Text: s.certificateText()},
		{Label: "Snapshot", Text: s.snapshotText()},
		{Label: "Handlers", Text: s.pendingText()},
		{Label: "Last change", Text: s.runText()},
	}
	return o
}

func (a apiState) String() string {
	text := fmt.Sprintf("ready on %d of %s", len(a.Ready), report.Count(len(a.Ready)+len(a.NotReady)+len(a.Unknown), "server"))
	switch {
	case len(a.Unknown) == 0:
		return text
	case len(a.Ready)+len(a.NotReady) == 0:
		return unknownText
	}
	return text + "; unknown on " + strings.Join(a.Unknown, ", ")
}

func (e *etcdState) String() string {
	if e == nil {
		return unknownText
	} else if len(e.Members) == 0 {
		return "none on the servers"
	}
	var names []string
	margin := fmt.Sprint("margin ", e.Margin)
	if e.Voting == 0 {
		margin = "no quorum"
	}
	for _, m := range e.Members {
		name := cmp.Or(m.Host, m.Name)
		switch {
		case m.Learner:
			name += " (learner)"
		case m.Voting == nil:
			name, margin = name+" (unknown)", fmt.Sprint("margin at least ", e.Margin)
		case !*m.Voting:
			name += " (no vote)"
		}
		names = append(names, name)
	}
	return fmt.Sprintf("%d of %d voting, %s: %s", e.Voting, e.Voters, margin, strings.Join(names, ", "))
}

func (c *cniState) String() string {
	switch {
	case c == nil:
		return unknownText
	case len(c.Running) == 0 && (c.Wanted == "builtin" || c.Wanted == "none"):
		return c.Wanted
	case len(c.Running) == 0:
		return c.Wanted + " does not run"
	}
	var texts []string
	for _, n := range c.Running {
		texts = append(texts, fmt.Sprintf("%s, %d of %s ready", strings.TrimSpace(n.Name+" "+n.Version), n.Ready, report.Count(n.Pods, "pod")))
	}
	return strings.Join(texts, "; ")
}

func (s *state) addonsText() string {
	if s.Addons == nil {
		return unknownText
	} else if len(s.Addons) == 0 {
		return "none"
	}
	var lagging, fine []string
	for _, a := range s.Addons {
		if name := strings.TrimSpace(a.Name + " " + a.Version); a.Ready {
			fine = append(fine, name)
		} else {
			lagging = append(lagging, name+" (not ready)")
		}
	}
	return fmt.Sprintf("%d of %d ready: %s", len(fine), len(s.Addons), strings.Join(append(lagging, fine...), ", "))
}

// apartFromUnread keeps a fact about the hosts that answered from passing for one about all.
func (s *state) apartFromUnread(text string) string {
	if len(s.Unread) == 0 {
		return text
	}
	return fmt.Sprintf("%s; %s unread", text, report.Count(len(s.Unread), "host"))
}

func (s *state) certificateText() string {
	switch c := s.Certificate; {
	case c == nil:
		return unknownText
	case c.Path == "":
		return "none"
	case *c.DaysLeft < 0:
		return s.apartFromUnread(fmt.Sprintf("one expired on %s, on %s", c.Expires.Format(time.DateOnly), c.Host))
	default:
		return s.apartFromUnread(fmt.Sprintf("first expiry %s, in %s, on %s", c.Expires.Format(time.DateOnly), report.Count(*c.DaysLeft, "day"), c.Host))
	}
}

func (s *state) snapshotText() string {
	if s.Snapshot == nil {
		return unknownText
	} else if s.Snapshot.Path == "" {
		return "none"
	}
	return fmt.Sprintf("%s ago on %s: %s", span(s.Time.Sub(s.Snapshot.Made)), s.Snapshot.Host, s.Snapshot.Path[strings.LastIndex(s.Snapshot.Path, "/")+1:])
}

func (s *state) pendingText() string {
	switch {
	case len(s.Pending) > 0:
		return s.apartFromUnread(fmt.Sprint(len(s.Pending), " pending"))
	case s.Pending == nil:
		return unknownText
	}
	return s.apartFromUnread("none pending")
}

func (s *state) runText() string {
	if s.Runs == nil {
		return unknownText
	} else if len(s.Runs) == 0 {
		return "none recorded"
	}
	last := s.Runs[0]
	command := strings.Join(last.Playbooks, " ")
	if last.Limit != "" {
		command += " --limit " + last.Limit
	}
	if len(last.Tags) > 0 {
		command += " --tags " + strings.Join(last.Tags, ",")
	}
	return fmt.Sprintf("%s %s %s ago, %s changed, by %s", command, last.Outcome, span(s.Time.Sub(last.Ended)), report.Count(last.TasksChanged, "task"), last.Operator)
}

// span is a length of time in its largest fitting unit.
func span(d time.Duration) string {
	switch d = max(d, 0); {
	case d < 2*time.Minute:
		return report.Count(int(d.Seconds()), "second")
	case d < 2*time.Hour:
		return report.Count(int(d.Minutes()), "minute")
	case d < 72*time.Hour:
		return report.Count(int(d.Hours()), "hour")
	}
	return report.Count(int(d.Hours()/24), "day")
}
