package lifecycle

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

var (
	//go:embed scripts/mounts.sh
	mountFunctions string
	//go:embed scripts/network.sh
	networkFunctions string
	//go:embed scripts/trust.sh
	trustFunctions string
	//go:embed scripts/uninstall.sh
	uninstallFunctions string

	uninstallScript = mountFunctions + networkFunctions + trustFunctions + uninstallFunctions
)

type uninstallArgs struct {
	Distribution cluster.DistributionName `var:"distribution" required:"true" doc:"What to remove. A host that runs another is refused."`
	confirmArgs
	Force   bool          `yaml:"force" doc:"Also uninstall a server that the other servers' etcd counts as a member."`
	Timeout time.Duration `yaml:"timeout" var:"uninstall_timeout"`
}

type uninstallValues struct {
	losses       `yaml:",inline"`
	Keeps        []string `yaml:"keeps"`
	RebootNeeded bool     `yaml:"reboot_needed"`
}

func planUninstall(ctx context.Context, h runner.Reader, a uninstallArgs) (runner.Plan, error) {
	n, err := findNodeOf(ctx, h, a.Distribution)
	if err != nil {
		return runner.Plan{}, err
	}
	if strings.HasPrefix(n.Binary, "/usr/bin/") {
		return runner.Plan{}, runner.Hint(fmt.Errorf("%s comes from a package", n.Binary), "remove the package, and run this again for the rest")
	}
	stateDir, dirErr := hostfs.StateDir(h)
	footprint, footprintErr := n.observed.Footprint(h)
	script, err := n.script(h, cluster.Script{Text: uninstallScript, Vars: hostfs.Vars{"state_dir": stateDir}}, footprint.Script)
	if err := errors.Join(dirErr, footprintErr, err); err != nil {
		return runner.Plan{}, err
	}
	found, err := survey(ctx, h, script)
	if err != nil {
		return runner.Plan{}, err
	}
	values := &uninstallValues{losses: losses{Destroys: found.losses(n, footprint)}, Keeps: found["kept"]}
	plan := runner.Plan{Values: values, Unguarded: true}
	if len(values.Destroys) == 0 {
		return a.confirmed(h, plan, &values.losses)
	}
	if n.Role == cluster.Server && !a.Force {
		if err := refuseMember(ctx, h); err != nil {
			return runner.Plan{}, err
		}
	}
	if missing := found["unchecked"]; len(missing) > 0 {
		h.Warn("the host has no %s, so the filters or chains that those would show are unchecked; a reboot clears them", strings.Join(missing, ", "))
	}
	plan.Add(runner.Change{Summary: "uninstall " + string(a.Distribution), Path: "Kubernetes", Before: strings.Join(values.Destroys, "\n") + "\n",
		Disrupts: n.disruption(runner.Stop), Apply: func(ctx context.Context, h runner.Writer) error {
			log, err := runJob(ctx, h, script, a.Timeout)
			if err != nil {
				return err
			}
			return checkUninstalled(ctx, h.Reader, n, script, log, values)
		}})
	return a.confirmed(h, plan, &values.losses)
}

// refuseMember keeps a server from vanishing while the others count on its vote.
func refuseMember(ctx context.Context, h runner.Reader) error {
	self, err := cluster.PeerNode(ctx, h, h.Name())
	if err != nil {
		return err
	}
	const resetAll = "reset all hosts of the group servers together"
	own := etcd.Node{Name: self.Name, Addresses: []string{self.Address().String()}}
	switch seen, err := quorum.FirstMembership(ctx, servers(h, h.Name())); {
	case slices.ContainsFunc(seen.Members, func(m etcd.Member) bool { return m.Is(own) }):
		return runner.Hint(fmt.Errorf("the etcd on %s counts this server as a member", seen.Server()), "use remove-node.yaml; or "+resetAll)
	case err != nil && !errors.Is(err, etcd.ErrNoMember):
		return runner.Hint(fmt.Errorf("cannot tell whether etcd needs this server: %w", err), "bring another server back; or "+resetAll)
	case err != nil && cluster.HasDedicatedServers(h) && cluster.ServerRoleOf(h, h.Name()).RunsEtcd():
		return runner.Hint(errors.New("no other server runs etcd"), resetAll)
	}
	return nil
}

func checkUninstalled(ctx context.Context, h runner.Reader, n node, script cluster.Script, log string, values *uninstallValues) error {
	left, err := survey(ctx, h, script)
	if err != nil {
		return err
	}
	installed, err := cluster.Detect(ctx, h)
	if err != nil {
		return err
	}
	remains := left["path"]
	if in, found := installed.Of(n.Distribution); found && !slices.Contains(remains, in.Binary) {
		remains = append(remains, strings.TrimSpace(fmt.Sprintf("the %s %s %s", in.Distribution, in.Role, in.Binary)))
	}
	// What cannot be unmounted or unpinned keeps its folders too, and a reboot frees both.
	if residue := left.residue(); len(residue) > 0 {
		values.RebootNeeded = true
		return runner.Hint(fmt.Errorf("a reboot is needed, because the kernel still has %s%s", strings.Join(residue, "; "), log), "reboot the host, and run this again")
	}
	if len(remains) > 0 {
		return runner.Hint(fmt.Errorf("%s is still installed: %s%s", n.Distribution, strings.Join(remains, ", "), log), "remove what holds those, and run this again")
	}
	if _, port, err := h.Endpoint(ctx); err != nil || port == 0 {
		return err
	}
	if err := h.FreshLogin(ctx); err != nil {
		return runner.Hint(fmt.Errorf("%s is removed, but a new login fails: %w", n.Distribution, err), "reboot the host from its console")
	}
	return nil
}
