package system

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

type systemdArgs struct {
	Name         string `yaml:"name" aliases:"service,unit" doc:"The unit. Without a suffix it is a service. Given alone, its status is returned."`
	State        string `yaml:"state" choices:"started,stopped,restarted,reloaded" doc:"started and stopped act only if needed; restarted and reloaded always act, and start a unit that is stopped."`
	Enabled      *bool  `yaml:"enabled" doc:"Whether it starts at boot."`
	DaemonReload bool   `yaml:"daemon_reload" aliases:"daemon-reload" doc:"Make systemd read its unit files first. This alone is no change."`
	Masked       *bool  `yaml:"masked" doc:"Whether it is barred from starting."`
	DaemonReexec bool   `yaml:"daemon_reexec" aliases:"daemon-reexec" doc:"Make systemd execute itself anew first. This alone is no change."`
	Scope        string `yaml:"scope" default:"system" choices:"system,user,global" doc:"The system's manager, the user's, or the unit files of all users."`
	NoBlock      bool   `yaml:"no_block" doc:"Do not wait for the start or stop to finish."`
	Force        bool   `yaml:"force" doc:"Replace links that are in the way of enabling or masking."`
}

func (a systemdArgs) Validate() error {
	acts := a.State != "" || a.Enabled != nil || a.Masked != nil
	switch {
	case !acts && a.Name == "" && !a.DaemonReload && !a.DaemonReexec:
		return errors.New("give name, daemon_reload or daemon_reexec")
	case acts && a.Name == "":
		return errors.New("state, enabled and masked need a name")
	case strings.ContainsAny(a.Name, "*?["):
		return runner.Hint(fmt.Errorf("name %q is a pattern", a.Name), "name one unit, and use a loop for several")
	case a.Scope == "global" && (a.State != "" || a.DaemonReload || a.DaemonReexec):
		return errors.New("scope global has only unit files, so it takes only enabled and masked")
	case isTrue(a.Masked) && (isTrue(a.Enabled) || a.State != "" && a.State != "stopped"):
		return errors.New("a masked unit can be neither enabled nor started")
	}
	return nil
}

type serviceArgs struct {
	systemdArgs
	Use       string `yaml:"use" default:"auto" choices:"auto,systemd,systemd_service" doc:"The service manager. Only systemd is supported."`
	Sleep     string `yaml:"sleep" doc:"Makes no difference with systemd."`
	Pattern   string `yaml:"pattern" doc:"Makes no difference with systemd."`
	Runlevel  string `yaml:"runlevel" doc:"Makes no difference with systemd."`
	Arguments string `yaml:"arguments" aliases:"args" doc:"Makes no difference with systemd."`
}

func planService(ctx context.Context, h runner.Reader, a serviceArgs) (runner.Plan, error) {
	unused := flags(map[string]bool{"sleep": a.Sleep != "", "pattern": a.Pattern != "", "runlevel": a.Runlevel != "", "arguments": a.Arguments != ""})
	if len(unused) > 0 {
		h.Warn("systemd has no use for %s", strings.Join(unused, ", "))
	}
	return planSystemd(ctx, h, a.systemdArgs)
}

type unitValues struct {
	Name    string            `yaml:"name,omitempty"`
	State   string            `yaml:"state,omitempty"`
	Enabled *bool             `yaml:"enabled,omitempty"`
	Status  map[string]string `yaml:"status"`
}

func planSystemd(ctx context.Context, h runner.Reader, a systemdArgs) (runner.Plan, error) {
	values := &unitValues{Name: a.Name, State: "started", Enabled: a.Enabled}
	if a.State == "" || a.State == "stopped" {
		values.State = a.State
	}
	plan := runner.Plan{Values: values}
	if a.DaemonReload {
		plan.Add(a.tellManager("daemon-reload"))
	}
	if a.DaemonReexec {
		plan.Add(a.tellManager("daemon-reexec"))
	}
	if a.Name == "" {
		return plan, nil
	}
	unit, err := a.readUnit(ctx, h)
	if err != nil {
		return plan, err
	}
	values.Status = unit.Properties
	if !unit.Exists() && (a.State != "" || a.Enabled != nil) && !isTrue(a.Masked) {
		// Playbooks written for Ansible look for these words in msg.
		plan.Deferred = runner.Hint(fmt.Errorf("Could not find the requested service %s", a.Name), //nolint:staticcheck // see above
			"install it first, or check the name with systemctl list-unit-files")
		return plan, nil
	}
	if a.Enabled != nil && !*a.Enabled && unit.UnitFileState == "static" {
		h.Warn("%s has no [Install] section, so it cannot be disabled; masked: true keeps it from starting", a.Name)
	}
	verbs, err := a.verbs(unit)
	for _, verb := range verbs {
		plan.Add(a.change(verb, unit))
	}
	return plan, err
}

// The user's manager is found through XDG_RUNTIME_DIR, which sudo does not set.
const userSystemctl = `XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/run/user/$(id -u)} systemctl --user "$@"`

func (a systemdArgs) systemctl(args ...string) runner.Command {
	switch a.Scope {
	case "user":
		return runner.Command{Script: userSystemctl, Args: args}
	case "global":
		args = append([]string{"--global"}, args...)
	}
	return runner.Command{Args: append([]string{"systemctl"}, args...)}
}

func (a systemdArgs) tellManager(verb string) runner.Change {
	return runner.Change{Summary: verb, Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
		if err := h.Do(ctx, a.systemctl(verb)); err != nil {
			return err
		}
		return runner.ErrUnchanged
	}}
}

// A service that is linked to start, and neither masked nor an alias, needs no second systemctl.
const quickIsEnabled = `unit=${1%.service}.service
for own in /etc/systemd/system/"$unit" /run/systemd/system/"$unit"; do
	[ -L "$own" ] || { [ -e "$own" ] && [ ! -s "$own" ]; } && exec systemctl is-enabled -- "$1"
done
for link in /etc/systemd/system/*.wants/"$unit"; do
	[ -L "$link" ] && [ -s "$link" ] && { echo enabled; exit; }
done
exec systemctl is-enabled -- "$1"`

// readUnit also asks is-enabled where it matters: that reads the disk and knows init scripts,
// while "show" repeats what systemd loaded last.
func (a systemdArgs) readUnit(ctx context.Context, h runner.Reader) (units.State, error) {
	show, isEnabled := a.systemctl("show", "--", a.Name), a.systemctl("is-enabled", "--", a.Name)
	if a.Scope == "global" {
		result, err := h.Read(ctx, isEnabled)
		if err != nil {
			return units.State{}, err
		}
		if result.Stdout == "" && !strings.Contains(result.Stderr, "No such file") {
			return units.State{}, runner.ExitError(isEnabled, result)
		}
		return withFileState(units.State{Name: a.Name, LoadState: "not-found"}, result.Stdout), nil
	}
	commands := []runner.Command{show}
	if a.Enabled != nil || a.Masked != nil || a.DaemonReload {
		if a.Scope == "system" {
			isEnabled = runner.Command{Script: quickIsEnabled, Args: []string{a.Name}}
		}
		commands = append(commands, isEnabled)
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return units.State{}, err
	}
	states, err := units.Parse(results[0], a.Name)
	if err != nil {
		return units.State{}, err
	}
	if len(results) > 1 {
		return withFileState(states[0], results[1].Stdout), nil
	}
	return states[0], nil
}

func withFileState(unit units.State, isEnabled string) units.State {
	switch word := strings.TrimSpace(isEnabled); word {
	case "", "not-found", "alias":
	default:
		unit.UnitFileState, unit.LoadState = word, "loaded"
	}
	return unit
}

// verbs are the systemctl commands that take the unit to the wanted state, in order.
func (a systemdArgs) verbs(unit units.State) ([]string, error) {
	var verbs []string
	add := func(needed bool, verb string) {
		if needed {
			verbs = append(verbs, verb)
		}
	}
	starts := a.State != "" && a.State != "stopped"
	unmask := unit.Masked() && a.Masked != nil && !*a.Masked
	if unit.Masked() && !unmask && (isTrue(a.Enabled) || starts && (a.State != "started" || !unit.Running())) {
		return nil, runner.Hint(fmt.Errorf("%s is masked", a.Name), "add masked: false to a systemd task")
	}
	add(unmask, "unmask")
	if a.Enabled != nil {
		// Units that are static or generated have nothing to link.
		settled := slices.Contains([]string{"enabled", "static", "generated", "transient"}, unit.UnitFileState)
		add(*a.Enabled && !settled, "enable")
		add(!*a.Enabled && (unmask || strings.HasPrefix(unit.UnitFileState, "enabled")), "disable")
	}
	add(a.State == "stopped" && (unit.Running() || unit.ActiveState == "deactivating"), "stop")
	add(starts && !unit.Running(), "start")
	add(a.State == "restarted" && unit.Running(), "restart")
	add(a.State == "reloaded" && unit.Running(), "reload")
	add(isTrue(a.Masked) && !unit.Masked(), "mask")
	return verbs, nil
}

func (a systemdArgs) change(verb string, unit units.State) runner.Change {
	name := a.Name
	if id := unit.Properties["Id"]; id != "" { // systemctl will not enable a unit through an alias
		name = id
	}
	change := runner.Change{Summary: verb + " " + a.Name, Path: name}
	args := []string{verb}
	after, onFile := map[string]string{"enable": "enabled", "disable": "disabled", "mask": "masked", "unmask": "unmasked"}[verb]
	switch {
	case onFile:
		change.Before, change.After = unit.UnitFileState+"\n", after+"\n"
	case verb == "start":
		change.Before, change.After = unit.ActiveState+"\n", "active\n"
	case verb == "stop":
		change.Before, change.After = unit.ActiveState+"\n", "inactive\n"
	}
	if verb == "stop" || verb == "restart" {
		change.Disrupts = runner.Disruption{Action: runner.Action(verb), Unit: strings.TrimSuffix(name, ".service")}
	}
	if onFile && a.Force {
		args = append(args, "--force")
	}
	if !onFile && a.NoBlock {
		args = append(args, "--no-block")
	}
	command := a.systemctl(append(args, "--", name)...)
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		result, err := h.Exec(ctx, command)
		if err != nil {
			return err
		}
		err = runner.ExitError(command, result)
		switch {
		case err == nil && unit.UnitFileState == "indirect" && verb == "enable" && result.Stderr == "":
			return runner.ErrUnchanged // only the links that systemctl reports tell whether it was enabled
		case !onFile && a.Scope == "system":
			return units.WithJournal(ctx, h.Reader, name, err)
		}
		return err
	}
	return change
}

func isTrue(b *bool) bool { return b != nil && *b }
