package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// surveyFact is the variable that holds what the survey has decided for a host.
const surveyFact = "node_survey"

type surveyArgs struct {
	nodeArgs
	Work    work           `yaml:"work" default:"maintenance" choices:"none,restart,maintenance" doc:"What is to be done to the node. Pods keep running through a restart, and are drained for maintenance."`
	Install *installResult `yaml:"install" doc:"The result of an installer that was run with restart: false and check_only. It takes the place of work."`
}

type installResult struct {
	Version         string       `yaml:"version" doc:"The version that the node is to have."`
	PreviousVersion string       `yaml:"previous_version" doc:"The version that it has, if it has joined."`
	RestartNeeded   bool         `yaml:"restart_needed" doc:"Whether it needs a restart."`
	DrainNeeded     bool         `yaml:"drain_needed" doc:"Whether that restart takes its pods down."`
	Others          *runner.Dict `yaml:",inline" doc:"The installer's other values are not read."`
}

func (i installResult) request() request {
	r := request{Work: noWork, Install: true, New: i.PreviousVersion == "", Target: i.Version}
	r.Upgrade = !r.New && i.PreviousVersion != i.Version
	if i.RestartNeeded && i.DrainNeeded {
		r.Work = maintenance
	} else if i.RestartNeeded {
		r.Work = restart
	}
	return r
}

func planSurvey(ctx context.Context, h runner.Reader, a surveyArgs) (runner.Plan, error) {
	r := request{Work: a.Work}
	if a.Install != nil {
		r = a.Install.request()
	}
	_, node, t, err := a.examine(ctx, h, r)
	if err != nil {
		return runner.Plan{}, err
	}
	if r.Work == maintenance && !r.Install && !node.registered {
		return runner.Plan{}, runner.Hint(errors.New("the cluster does not answer, or has no such node"), "run site.yaml first, or leave the host out with --limit")
	}
	t.Surveyed, t.InTurn = true, t.Due
	return withFact(surveyFact, t), nil
}

func withFact(name string, t turn) runner.Plan {
	return runner.Plan{Values: t, Facts: map[string]turn{name: t}, BareFacts: true}
}

// examine reads the node and the inventory, and decides. An API that is down leaves the node unseen,
// since the work may be what brings it back.
func (a nodeArgs) examine(ctx context.Context, h runner.Reader, r request) (f found, node nodeState, t turn, err error) {
	spec, err := cluster.SpecOf(h, "distribution", "cni", "drain_when")
	if err != nil {
		return f, node, t, err
	}
	if !r.New {
		f, node, err = a.state(ctx, h)
		if err != nil && !kubeapi.Awaited(err) && !r.worksWithoutNode() {
			return f, node, t, err
		}
	}
	if !node.seen {
		node.lone = slices.Equal(h.Group(cluster.Servers), []string{h.Name()})
	}
	t = decide(r, node, policy{spec.Rollout.DrainWhen, spec.CNI != "none", r.Install && !spec.Distribution.Traits().KubeletKeepsBuild})
	return f, node, t, nil
}

type orderArgs struct {
	kubeapi.Args
	Hosts []string `yaml:"hosts" required:"true" doc:"The hosts that turn_survey has seen."`
}

type orderValues struct {
	Unfinished    []string `yaml:"unfinished" doc:"The hosts whose unfinished turns go before all others."`
	Upgrade       bool     `yaml:"upgrade" doc:"Some node changes its version."`
	ServerVersion string   `yaml:"server_version" doc:"The version that the first server to be upgraded gets, if any is."`
}

func planOrder(ctx context.Context, h runner.Reader, a orderArgs) (runner.Plan, error) {
	var values orderValues
	members, servers := make([]member, len(a.Hosts)), h.Group(cluster.Servers)
	for i, host := range a.Hosts {
		m, err := readMember(h, host, slices.Contains(servers, host))
		if err != nil {
			return runner.Plan{}, err
		}
		if members[i], values.Upgrade = m, values.Upgrade || m.Upgrade; m.Upgrade && m.tier != agent {
			values.ServerVersion = cmp.Or(values.ServerVersion, m.Target)
		}
	}
	first, hosts := order(members)
	values.Unfinished = append([]string{}, first...)
	return runner.Plan{Values: values, Order: &hosts}, a.warnOfOthers(ctx, h, members)
}

func readMember(h runner.Reader, host string, isServer bool) (member, error) {
	m := member{host: host, tier: agent}
	peer, err := h.Peer(host)
	if err != nil {
		return m, err
	}
	if _, err := peer.Var(surveyFact, &m.turn); err != nil {
		return m, err
	} else if !m.Surveyed {
		return m, fmt.Errorf("turn_survey has not run on %s", host)
	}
	if isServer {
		if m.tier = serverWithEtcd; !cluster.ServerRoleOf(h, host).RunsEtcd() {
			m.tier = serverWithoutEtcd
		}
	}
	return m, nil
}

// warnOfOthers names the unfinished turns that this run leaves as they are while it begins others.
func (a orderArgs) warnOfOthers(ctx context.Context, h runner.Reader, members []member) error {
	if !slices.ContainsFunc(members, func(m member) bool { return m.Due && m.Seen }) {
		return nil
	}
	client, err := a.Connect(ctx, h)
	if err != nil {
		return err
	}
	others, err := unfinishedBesides(ctx, h, client, a.Hosts)
	if others != "" {
		h.Warn("these nodes have an unfinished turn, and are not in this run: %s", others)
	}
	return err
}
