package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/runner/internal/diag"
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
	r := request{Work: noWork, Install: true, New: i.PreviousVersion == "", Target: i.Version, Previous: i.PreviousVersion}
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
	spec, err := cluster.SpecOf(h, "distribution", "cni", "drain_when", "rollout_by")
	name, nameErr := cluster.NodeName(a.NodeName, h.Name())
	if err := cmp.Or(err, nameErr); err != nil {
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
	if t.Node = name; f.node != nil {
		t.Class = f.node.Labels[spec.Rollout.By]
	}
	return f, node, t, nil
}

type orderArgs struct {
	kubeapi.Args
	Hosts    []string `yaml:"hosts" required:"true" doc:"The hosts that turn_survey has seen."`
	Job      string   `yaml:"job" doc:"A name for the work, such as reboot. With it, the cluster keeps a record of an unfinished rollout, which the next run continues."`
	SeesDone bool     `yaml:"sees_done" default:"true" doc:"Whether the survey finds no work for a node that has had its turn. If false, the record says which nodes to pass over."`
}

func (a orderArgs) Validate() error {
	if a.Job != "" && validation.IsDNS1123Label(a.Job) != nil {
		return runner.Hint(fmt.Errorf("%q cannot name a job", a.Job), "use lower-case letters, digits and dashes")
	}
	return nil
}

type orderValues struct {
	Unfinished    []string `yaml:"unfinished" doc:"The hosts whose unfinished turns go before all others."`
	Done          []string `yaml:"done" doc:"The hosts that have had their turns in the rollout that this run continues."`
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
	p := lockProgress(h)
	defer p.Unlock()
	done, err := a.takeUp(ctx, h, p, members)
	first, hosts := order(members)
	values.Unfinished, values.Done = append([]string{}, first...), append([]string{}, done...)
	return runner.Plan{Values: values, Order: &hosts}, err
}

// takeUp checks the rollout's variables, and continues the job's unfinished rollout if there is one. It takes the
// work from the members that have had their turns, and returns their hosts.
func (a orderArgs) takeUp(ctx context.Context, h runner.Reader, p *progress, members []member) (done []string, err error) {
	p.current = newCurrent(members, a.Job)
	spec, specErr := cluster.SpecOf(h, "rollout_window", "rollout_approve", "rollout_by", "rollout_restart", "rollout_soak", "rollout_gate_timeout")
	_, windowErr := windowEnd(spec.Rollout.Window, p.began)
	if err := cmp.Or(specErr, windowErr); err != nil || !slices.ContainsFunc(members, func(m member) bool { return m.Due && m.Seen }) {
		return nil, err
	}
	client, nodes, err := a.ListNodes(ctx, h)
	if err != nil {
		return nil, asOutage(err)
	}
	if by := spec.Rollout.By; by != "" && !slices.ContainsFunc(slices.Collect(maps.Values(nodes)), func(node *corev1.Node) bool { return kubeapi.HasLabel(node, by) }) {
		return nil, runner.Hint(fmt.Errorf("rollout_by is %s, and no node has that label", by), "label the nodes, or correct its name")
	}
	if others := unfinishedBesides(h, nodes, a.Hosts); others != "" {
		h.Warn("these nodes have an unfinished turn, and are not in this run: %s", others)
	}
	if a.Job == "" {
		return nil, nil
	}
	_, r, err := readRecord(ctx, client, a.Job)
	if p.continues = !spec.Rollout.Restart && r.continuedBy(members, p.skipped, a.SeesDone, p.began); !p.continues {
		return nil, err
	}
	p.earlier, p.asked = r.Done, r.Asked
	for i, m := range members {
		if !a.SeesDone && r.hasDone(m.Node) {
			members[i].Work, members[i].Due, done = noWork, m.Unfinished, append(done, m.host)
		}
	}
	if len(done) > 0 {
		h.Notice("this continues the rollout of %s, in which %s had a turn; -e rollout_restart=true begins a new one", r.Began.Local().Format(time.DateTime), diag.FirstFew(done, 20, ", "))
	}
	return done, nil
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
