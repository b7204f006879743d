package accounts

import (
	"context"
	"errors"
	"fmt"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type groupArgs struct {
	Name      string `yaml:"name" required:"true" doc:"The group."`
	State     string `yaml:"state" default:"present" choices:"present,absent" doc:"Whether it exists."`
	GID       *int   `yaml:"gid" doc:"Its id."`
	System    bool   `yaml:"system" doc:"Give a new group an id from the system's range."`
	NonUnique bool   `yaml:"non_unique" doc:"Allow a gid that another group has."`
	Force     bool   `yaml:"force" doc:"Remove it even if it is a user's primary group."`
}

func (a groupArgs) Validate() error {
	if a.NonUnique && a.GID == nil {
		return errors.New("non_unique needs a gid")
	}
	return hostcmd.CheckName("name", a.Name)
}

type groupValues struct {
	Name   string `yaml:"name"`
	State  string `yaml:"state"`
	System bool   `yaml:"system"`
	GID    *int   `yaml:"gid,omitempty"`
}

func planGroup(ctx context.Context, h runner.Reader, a groupArgs) (runner.Plan, error) {
	values := &groupValues{Name: a.Name, State: a.State, System: a.System}
	read := func(ctx context.Context, h runner.Reader) error {
		result, err := h.Read(ctx, lookUp("group", a.Name))
		if err != nil {
			return err
		}
		groups, err := groupsIn(result)
		if values.GID = nil; len(groups) > 0 {
			values.GID = &groups[0].gid
		}
		return err
	}
	plan := runner.Plan{Values: values}
	if err := read(ctx, h); err != nil {
		return plan, err
	}
	var line hostcmd.Line
	var summary string
	switch exists := values.GID != nil; {
	case a.State == "absent" && exists:
		summary, line = "remove the group "+a.Name, hostcmd.Line{"groupdel"}.If(a.Force, "-f")
	case a.State == "present" && !exists:
		summary, line = "add the group "+a.Name, hostcmd.Line{"groupadd"}.Option("-g", idText(a.GID)).If(a.NonUnique, "-o").If(a.System, "-r")
	case a.State == "present" && a.GID != nil && *a.GID != *values.GID:
		summary = fmt.Sprintf("change the id of the group %s from %d to %d", a.Name, *values.GID, *a.GID)
		line = hostcmd.Line{"groupmod", "-g", idText(a.GID)}.If(a.NonUnique, "-o")
	default:
		return plan, nil
	}
	plan.Add(thenRead(hostcmd.Change(summary, line.With(a.Name)...), read))
	return plan, nil
}

// thenRead lets a task's values describe the host as its change leaves it.
func thenRead(change runner.Change, read func(context.Context, runner.Reader) error) runner.Change {
	apply := change.Apply
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		if err := apply(ctx, h); err != nil {
			return err
		}
		return read(ctx, h.Reader)
	}
	return change
}
