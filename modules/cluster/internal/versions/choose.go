package versions

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// Situation is all that decides a node's version.
type Situation struct {
	Distribution cluster.DistributionName
	Role         cluster.Role
	// Requested is the user's "version": exact, a channel, or empty.
	Requested   string
	HoldRunning bool
	// AgentDowngrade lets an agent go back by one minor at most.
	AgentDowngrade bool
	// Running is zero when the service is stopped, and Binary when nothing is installed.
	Running, Binary Version
	// Servers is what the other servers run by the time that this node is installed.
	Servers []Version
	// Latest gives a channel's release, and for "" the default: see Table.Latest. It is called
	// only for an unpinned node.
	Latest func(channel string) (Version, error)
}

// Action is what a decision means for the node.
type Action string

// The actions.
const (
	Install Action = "install"
	Keep    Action = "keep"
	Upgrade Action = "upgrade"
)

// Decision is the version that a node is to run.
type Decision struct {
	Version  Version
	Action   Action
	Warnings []string
}

var channelPattern = regexp.MustCompile(`^(stable|latest|testing|v1\.\d+)$`)

// ParseRequest reads the user's "version". A channel or an empty text gives the zero Version.
func ParseRequest(d cluster.DistributionName, text string) (Version, error) {
	if text == "" || channelPattern.MatchString(text) {
		return Version{}, nil
	}
	flavor := d.Traits().Flavor
	v, err := Parse(text)
	if err == nil && v.Flavor == flavor {
		return v, nil
	}
	if err != nil {
		v = Version{Major: 1, Minor: 36, Patch: 4}
	}
	v.Flavor, v.Build = flavor, 1
	return Version{}, runner.Hint(fmt.Errorf("version %q is neither a release of %s nor a channel", text, d),
		"write it like %s, or name a channel: stable, latest, testing or v%s", v, v.Line())
}

// Choose decides which version a node runs, and refuses a step that Kubernetes does not support.
func Choose(s Situation) (Decision, error) {
	pinned, err := ParseRequest(s.Distribution, s.Requested)
	if err != nil {
		return Decision{}, err
	}
	current := cmp.Or(s.Running, s.Binary)
	d := Decision{Version: pinned}
	switch {
	case s.HoldRunning && !current.IsZero():
		d.Version = current
		if !pinned.IsZero() && pinned != current {
			d.Warnings = []string{fmt.Sprintf("hold_running keeps %s %s, although version is %s", s.Distribution, current, pinned)}
		}
	case !pinned.IsZero():
	case !current.IsZero():
		// A binary newer than the service is an upgrade that only lacks its restart.
		d.Version = slices.MaxFunc([]Version{current, s.Binary}, Version.Compare)
		d.Warnings = s.channelNews(d.Version)
	case len(s.Servers) > 0:
		d.Version = slices.MinFunc(s.Servers, Version.Compare)
	default:
		if d.Version, err = s.Latest(s.Requested); err != nil {
			return Decision{}, err
		}
	}
	switch {
	case current.IsZero():
		d.Action = Install
	case d.Version == current:
		d.Action = Keep
		return d, nil
	default:
		d.Action = Upgrade
		if err := s.checkStep(current, d.Version); err != nil {
			return Decision{}, err
		}
	}
	return d, CheckSkew(s.Role, d.Version, s.Servers)
}

// Planned lists what the servers will run once this run has installed or upgraded them. running has the
// version of those that are established.
func (s Situation) Planned(h runner.Reader, servers []string, running map[string]Version) (planned []Version) {
	type request struct {
		cluster.InstallSpec
		Others *runner.Dict `yaml:",inline"`
	}
	requests := cluster.ServerArguments[request](h, servers)
	for _, name := range servers {
		version := running[name]
		if asked, inRun := requests[name]; inRun {
			theirs := Situation{Distribution: s.Distribution, Role: cluster.Server, Requested: asked.Version, HoldRunning: asked.HoldRunning,
				Running: version, Servers: slices.AppendSeq(slices.Clone(planned), maps.Values(running)), Latest: s.Latest}
			if d, err := Choose(theirs); err == nil {
				version = d.Version
			}
		}
		if !version.IsZero() {
			planned = append(planned, version)
		}
	}
	return planned
}

// ChooseBeside adds what the servers run to the situation, and has choose decide: that is Choose with a distribution's own rules.
// An agent follows servers that this run has yet to install or upgrade, and deferred is the refusal that holds until then.
func (t Table) ChooseBeside(h runner.Reader, s Situation, servers []string, running map[string]Version,
	choose func(Situation) (Decision, error)) (chosen Version, deferred, err error) {
	now := s
	now.Servers = slices.Concat(slices.SortedFunc(maps.Values(running), Version.Compare), s.Servers)
	decision, err := choose(now)
	if blank := len(now.Servers) == 0; s.Role == cluster.Agent && (blank || err != nil) {
		s.Servers = slices.Concat(s.Planned(h, servers, running), s.Servers)
		if planned, plannedErr := choose(s); blank {
			decision, err = planned, plannedErr
		} else if plannedErr == nil {
			decision, deferred, err = planned, err, nil
		}
	}
	if err != nil {
		return Version{}, nil, err
	}
	cluster.Warn(h, append(decision.Warnings, t.Faults(string(s.Distribution), decision.Version)...))
	return decision.Version, deferred, nil
}

func (s Situation) channelNews(kept Version) []string {
	source := "the default"
	if s.Requested != "" {
		source = "channel " + s.Requested
	}
	latest, err := s.Latest(s.Requested)
	switch {
	case err != nil:
		return []string{fmt.Sprintf("keeping %s %s; whether %s has moved on is unchecked: %v", s.Distribution, kept, source, err)}
	case latest.Compare(kept) > 0:
		return []string{fmt.Sprintf("keeping %s %s; %s has moved on to %s: set version to upgrade", s.Distribution, kept, source, latest)}
	}
	return nil
}

func (s Situation) checkStep(have, want Version) error {
	switch back := s.Role == cluster.Agent && want.Compare(have) < 0; {
	case back && !s.AgentDowngrade:
		return runner.Hint(CheckStep(have, want), "set version to %s or newer, or set hold_running; rollback.yaml takes an agent back", have)
	case back && have.minorsAhead(want) > 1:
		return fmt.Errorf("%s to %s goes back by more than one minor version", have, want)
	case back:
		return nil
	}
	return CheckStep(have, want)
}

// CheckStep refuses a downgrade and a skipped minor.
func CheckStep(have, want Version) error {
	switch {
	case want.Compare(have) < 0:
		return runner.Hint(fmt.Errorf("%s to %s is a downgrade", have, want),
			"set version to %s or newer, or set hold_running; going back takes a restored snapshot", have)
	case want.minorsAhead(have) > 1:
		return runner.Hint(fmt.Errorf("%s to %s skips a minor version", have, want),
			"upgrade to v%d.%d first, then run this playbook again", have.Major, have.Minor+1)
	}
	return nil
}

// CheckSkew refuses a version that cannot work beside these servers.
func CheckSkew(role cluster.Role, want Version, servers []Version) error {
	if len(servers) == 0 {
		return nil
	}
	oldest, newest := slices.MinFunc(servers, Version.Compare), slices.MaxFunc(servers, Version.Compare)
	if role == cluster.Server {
		for _, other := range []Version{oldest, newest} {
			if gap := want.minorsAhead(other); gap > 1 || gap < -1 {
				return runner.Hint(fmt.Errorf("a server at %s would be more than one minor version from another at %s", want, other),
					"set version to %s, and upgrade all servers one minor at a time", other)
			}
		}
		return nil
	}
	if want.Compare(oldest) > 0 {
		return runner.Hint(fmt.Errorf("an agent at %s would be newer than the control plane at %s", want, oldest),
			"upgrade the servers first, or set version to %s", oldest)
	}
	if newest.minorsAhead(want) > 3 {
		return runner.Hint(fmt.Errorf("an agent at %s would be more than three minor versions behind the control plane at %s", want, newest),
			"set version to %s", oldest)
	}
	return nil
}
