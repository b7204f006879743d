package hostfs

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"example.com/runner/runner"
)

// Describe adds the values that Ansible registers for a path that a task manages.
func Describe(values *runner.Dict, info Info) {
	if !info.Exists() {
		if _, described := values.Get("uid"); described {
			values.Set("state", string(Missing))
			for _, name := range []string{"mode", "uid", "gid", "owner", "group", "size"} {
				values.Delete(name)
			}
		}
		return
	}
	state := info.Kind
	switch {
	case state == Regular && info.Links > 1:
		state = "hard"
	case state != Directory && state != Symlink:
		state = Regular
	}
	values.Set("state", string(state))
	values.Set("mode", fmt.Sprintf("0%03o", info.Perm))
	values.Set("uid", info.UID)
	values.Set("gid", info.GID)
	values.Set("owner", cmp.Or(info.Owner, strconv.Itoa(info.UID)))
	values.Set("group", cmp.Or(info.Group, strconv.Itoa(info.GID)))
	values.Set("size", int(info.Size))
}

// Described is a plan whose values describe the path as it is when the changes have been made.
func Described(values *runner.Dict, info Info, changes []runner.Change) runner.Plan {
	Describe(values, info)
	if len(changes) > 0 {
		last, query := &changes[len(changes)-1], Query{Path: info.Path}
		if last.Brief {
			last.Afterwards = []runner.Command{query.Command()}
		}
		apply := last.Apply
		last.Apply = func(ctx context.Context, h runner.Writer) error {
			if err := apply(ctx, h); err != nil {
				return err
			}
			after, err := query.Ask(ctx, h.Reader)
			Describe(values, after)
			return err
		}
	}
	return runner.Plan{Changes: changes, Values: values}
}

// ApplyAll makes changes that could only be planned while another was applied.
func ApplyAll(ctx context.Context, h runner.Writer, changes []runner.Change) error {
	for _, change := range changes {
		if err := change.Apply(ctx, h); err != nil {
			return err
		}
	}
	return nil
}

// BackupPath names a backup as Ansible does, with a random number where that has a process id.
func BackupPath(path string) string {
	return fmt.Sprintf("%s.%d.%s~", path, rand.IntN(1e6), time.Now().Format("2006-01-02@15:04:05"))
}
