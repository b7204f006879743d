package rollout

import (
	"cmp"
	"context"
	"fmt"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/cni"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// ciliumArgs complete a route.
type ciliumArgs struct {
	CiliumVersion string        `yaml:"cilium_version" derive:"cilium_version" doc:"The release of Cilium to end at. Default: the variable of that name if cni is cilium, else the first release that is tested on the last Kubernetes."`
	Versions      versions.Args `yaml:",inline"`
}

type routeArgs struct {
	kubeapi.Args
	Hosts []string `yaml:"hosts" doc:"The inventory hosts to judge, each by its variables version and hold_running; use it with run_once. Default: the task's host."`
	ciliumArgs
}

// move is from what runs to what is asked for. Either may be zero.
type move struct{ from, to versions.Version }

func (m move) minors() int {
	if m.from.IsZero() || m.to.IsZero() {
		return 0
	}
	return m.to.Minor - m.from.Minor
}

// planRoute leaves a cluster that does not answer to the installers, which refuse a skipped minor too.
func planRoute(ctx context.Context, h runner.Reader, a routeArgs, client *kubeapi.Client) (runner.Plan, error) {
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return kubeapi.Defer(asOutage(err))
	}
	if a.Hosts == nil {
		a.Hosts = []string{h.Name()}
	}
	var longest move
	for _, host := range a.Hosts {
		spec, specErr := cluster.PeerSpec(h, host, "version", "hold_running", "node_name")
		name, err := cluster.NodeName(spec.NodeName, host)
		if err := cmp.Or(specErr, err); err != nil {
			return runner.Plan{}, err
		} else if nodes[name] == nil || spec.HoldRunning {
			continue
		}
		wanted, _ := versions.Parse(spec.Version) // a channel moves no established node
		if own := (move{kubeapi.KubeletVersion(nodes[name]), wanted}); longest.from.IsZero() || own.minors() > longest.minors() {
			longest = own
		}
	}
	if longest.minors() == 1 {
		warnOfRemovedAPIs(ctx, h, client, longest)
	}
	return runner.Plan{}, a.checkRoute(ctx, h, client, longest)
}

func (a ciliumArgs) checkRoute(ctx context.Context, h runner.Reader, client *kubeapi.Client, kubernetes move) error {
	table, err := a.Versions.Table(ctx, h)
	if err != nil {
		return err
	}
	var cilium move
	if cilium.from, _, err = cni.ReadCilium(ctx, client); err != nil {
		return err
	}
	cilium.to, _ = versions.Parse(a.CiliumVersion) // cilium_install explains a bad one
	var cause error
	switch {
	case kubernetes.minors() > 1:
		cause = fmt.Errorf("%s to %s skips a minor version", kubernetes.from, kubernetes.to)
	case cilium.minors() > 1:
		cause = fmt.Errorf("moving Cilium from %s to %s skips a minor version", cilium.from.Bare(), cilium.to.Bare())
	default:
		return nil
	}
	return runner.Hint(cause, "run upgrade.yaml once for each hop: %s", describeRoute(route(table, kubernetes, cilium)))
}

func describeRoute(hops []hop) string {
	var steps []string
	for i, hop := range hops {
		steps = append(steps, fmt.Sprintf("%d. %s", i+1, hop))
	}
	return diag.FirstFew(steps, 20, "; ") // only a mistyped version needs more
}

// hop is one upgrade. Its version is exact at the end of a move, and otherwise stands for a minor.
type hop struct {
	cilium, exact bool
	version       versions.Version
	// untested means that the table knows of no Cilium for this Kubernetes.
	untested bool
}

func (h hop) String() string {
	text := "Kubernetes "
	if h.cilium {
		text = "Cilium "
	}
	if h.exact {
		text += h.version.Bare()
	} else {
		text += h.version.Line() + ".x"
	}
	if h.untested {
		text += " (no known Cilium is tested on it)"
	}
	return text
}

// route goes one minor at a time, and moves Cilium first whenever it is not tested on the next Kubernetes.
func route(table versions.Table, kubernetes, cilium move) []hop {
	var hops []hop
	at := cilium.from
	stepCilium := func() {
		next := cilium.after(at)
		next.cilium = true
		hops, at = append(hops, next), next.version
	}
	for running := kubernetes.from; kubernetes.minors() > 0 && running != kubernetes.to; {
		next := kubernetes.after(running)
		if !at.IsZero() {
			line, tested := oldestCiliumFor(table, at, next.version)
			for next.untested = !tested; at.Minor < line; {
				stepCilium()
			}
		}
		hops, running = append(hops, next), next.version
	}
	for !at.IsZero() && at.Minor < cilium.to.Minor {
		stepCilium()
	}
	return hops
}

func (m move) after(v versions.Version) hop {
	if v.Minor+1 == m.to.Minor {
		return hop{version: m.to, exact: true}
	}
	return hop{version: versions.Version{Major: v.Major, Minor: v.Minor + 1}}
}

// oldestCiliumFor finds the first minor, from the running one on, that is tested on this Kubernetes.
func oldestCiliumFor(table versions.Table, running, kubernetes versions.Version) (minor int, found bool) {
	for line := range table.Cilium {
		v, err := versions.Parse(line + ".0")
		if err == nil && v.Minor >= running.Minor && (!found || v.Minor < minor) && len(table.CiliumUntested(v, kubernetes)) == 0 {
			minor, found = v.Minor, true
		}
	}
	return minor, found
}
