// Package units reads and drives systemd units.
package units

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/runner/runner"
)

// State is what systemd says about one unit.
type State struct {
	// Name is the name that was asked for.
	Name string
	// LoadState is loaded, not-found, masked or the like, and ActiveState is active, inactive,
	// activating, deactivating, reloading or failed.
	LoadState, ActiveState, SubState, UnitFileState string
	// FragmentPath is the unit's file.
	FragmentPath string
	// Restarts counts the automatic restarts since the unit was last started by hand.
	MainPID, Restarts int
	// NeedsReload means that the unit's files differ from what systemd has loaded.
	NeedsReload bool
	// Properties has all that was read. One that systemd prints several times has a line for each.
	Properties map[string]string
}

// Exists reports whether systemd knows a file for the unit.
func (s State) Exists() bool { return s.LoadState != "not-found" }

// Masked reports whether the unit is barred from starting.
func (s State) Masked() bool {
	return s.LoadState == "masked" || strings.HasPrefix(s.UnitFileState, "masked")
}

// Active reports whether the unit has finished starting.
func (s State) Active() bool { return s.ActiveState == "active" || s.ActiveState == "reloading" }

// Running is Active, or on the way there. A unit in a crash loop counts.
func (s State) Running() bool { return s.Active() || s.ActiveState == "activating" }

// Enabled reports whether the unit is linked to start at every boot.
func (s State) Enabled() bool { return s.UnitFileState == "enabled" }

// Busy reports whether a start, stop or restart is queued or under way.
func (s State) Busy() bool { return s.Properties["Job"] != "" && s.Properties["Job"] != "0" }

func (s State) String() string {
	if !s.Exists() {
		return s.Name + " is not installed"
	}
	return fmt.Sprintf("%s is %s (%s)", s.Name, s.ActiveState, s.SubState)
}

const properties = "Id,LoadState,ActiveState,SubState,UnitFileState,FragmentPath,DropInPaths,MainPID,NRestarts," +
	"NeedDaemonReload,Job,Result,InvocationID,ExecMainStatus,ExecStart,Environment,EnvironmentFiles"

// Show is the one command that reads units, for a batch. Give its result to Parse.
func Show(names ...string) runner.Command {
	return runner.Command{Args: append([]string{"systemctl", "show", "--property=" + properties, "--"}, names...)}
}

// ErrNoSystemd is in the chain of the error for a host that systemd does not run.
var ErrNoSystemd = errors.New("the host does not run systemd")

// Parse reads the result of "systemctl show": one state a name, in order. A unit that does not
// exist is no error.
func Parse(result runner.Result, names ...string) ([]State, error) {
	if result.Exit == 127 || strings.Contains(result.Stderr, "not been booted with systemd") {
		return nil, ErrNoSystemd
	}
	if err := runner.ExitError(runner.Command{Args: append([]string{"systemctl", "show"}, names...)}, result); err != nil {
		return nil, err
	}
	blocks := strings.Split(strings.TrimSpace(result.Stdout), "\n\n")
	if len(blocks) != len(names) {
		return nil, fmt.Errorf("systemctl described %d units when asked for %s", len(blocks), strings.Join(names, ", "))
	}
	states := make([]State, len(names))
	for i, block := range blocks {
		if states[i] = parseUnit(names[i], block); states[i].LoadState == "" {
			return nil, fmt.Errorf("systemctl gave no state for %s: %q", names[i], strings.TrimSpace(result.Stderr))
		}
	}
	return states, nil
}

// ParseAll reads what "systemctl show" prints for patterns, which may match any number of units.
func ParseAll(printed string) (states []State) {
	for block := range strings.SplitSeq(printed, "\n\n") {
		state := parseUnit("", block)
		state.Name = state.Properties["Id"]
		states = append(states, state)
	}
	return states
}

func parseUnit(name, block string) State {
	p := map[string]string{}
	for line := range strings.SplitSeq(block, "\n") {
		key, text, ok := strings.Cut(line, "=")
		if !ok {
			continue
		}
		if earlier, repeated := p[key]; repeated {
			text = earlier + "\n" + text
		}
		p[key] = text
	}
	pid, _ := strconv.Atoi(p["MainPID"]) // only services have these two
	restarts, _ := strconv.Atoi(p["NRestarts"])
	return State{
		Name: name, LoadState: p["LoadState"], ActiveState: p["ActiveState"], SubState: p["SubState"],
		UnitFileState: p["UnitFileState"], FragmentPath: p["FragmentPath"], MainPID: pid, Restarts: restarts,
		NeedsReload: p["NeedDaemonReload"] == "yes", Properties: p,
	}
}

// Read is Show and Parse for one unit.
func Read(ctx context.Context, h runner.Reader, name string) (State, error) {
	result, err := h.Read(ctx, Show(name))
	if err != nil {
		return State{}, err
	}
	states, err := Parse(result, name)
	if err != nil {
		return State{}, err
	}
	return states[0], nil
}
