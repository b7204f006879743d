package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type fileArgs struct {
	Path  string `yaml:"path" aliases:"dest,name" required:"true" doc:"The path to manage."`
	State string `yaml:"state" choices:"absent,directory,file,hard,link,touch" doc:"What it should be; by default what it is. State file creates nothing."`
	Src   string `yaml:"src" doc:"What a link leads to. A relative one starts at a symbolic link's directory."`
	hostfs.Attrs
	Recurse bool `yaml:"recurse" doc:"Give the attributes to everything in the directory too. Links in it are not followed."`
	Force   bool `yaml:"force" doc:"Make a link even if src is missing, or a file is in its place."`
	Follow  bool `yaml:"follow" default:"true" doc:"Give the attributes to what a link leads to, not to the link."`
	Times
}

func (a fileArgs) Validate() error {
	switch {
	case a.Recurse && a.State != "" && a.State != "directory":
		return errors.New("recurse needs state: directory")
	case a.Src != "" && a.State != "" && a.State != "link" && a.State != "hard":
		return errors.New("src needs state: link or state: hard")
	case a.Src == "" && a.State == "hard":
		return errors.New("state: hard needs a src")
	}
	return cmp.Or(notEmpty("path", a.Path), a.check())
}

func planFile(ctx context.Context, h runner.Reader, a fileArgs) (runner.Plan, error) {
	a.Path = hostfs.TrimSlashes(a.Path)
	if a.State == "link" || a.State == "" && a.Src != "" {
		return a.planSymlink(ctx, h)
	}
	if a.State == "hard" {
		return a.planHardLink(ctx, h)
	}
	info, err := a.query(a.Follow && a.State != "absent").Ask(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	values := value.NewDict("path", info.Path)
	var changes []runner.Change
	switch {
	case a.State == "absent":
		return planAbsent(info, values)
	case a.State == "directory" || a.Recurse:
		changes, err = a.directoryChanges(ctx, h, info)
	case a.State == "touch":
		values = value.NewDict("dest", info.Path)
		changes, err = a.touchChanges(info)
	case !info.Exists():
		values.Set("state", "absent")
		return runner.Plan{Values: values, Deferred: runner.Hint(fmt.Errorf("file (%s) is absent, cannot continue", info.Path),
			"state: touch or the copy module creates a file")}, nil
	case a.State == "file" && (info.Kind == hostfs.Directory || info.Kind == hostfs.Symlink):
		err = fmt.Errorf("%s is a %s, not a file", info.Path, info.Kind)
	default:
		changes, err = a.Changes(info)
	}
	if err != nil {
		return runner.Plan{}, err
	}
	plan := hostfs.Described(values, info, append(changes, a.timeChanges(info, a.State == "touch")...))
	plan.Deferred = lacking(a.Attrs, info, a.State != "touch")
	return plan, nil
}

// planAbsent describes the path as it is until it has gone, as Ansible does in check mode.
func planAbsent(info hostfs.Info, values *runner.Dict) (runner.Plan, error) {
	values.Set("state", "absent")
	changes, err := hostfs.Absent{}.Changes(info)
	return hostfs.Described(values, info, changes), err
}

func (a fileArgs) query(follow bool) hostfs.Query {
	return hostfs.Query{Path: a.Path, Expand: true, Follow: follow, Attrs: a.Attrs, Accessed: a.Accessed != ""}
}

func (a fileArgs) directoryChanges(ctx context.Context, h runner.Reader, info hostfs.Info) ([]runner.Change, error) {
	changes, err := hostfs.Dir{Attrs: a.Attrs, ParentsToo: true}.Changes(info)
	if err != nil || !a.Recurse || !info.Exists() || a.Attrs == (hostfs.Attrs{}) {
		return changes, err
	}
	names, err := hostfs.List(ctx, h, info.Path)
	if err != nil || len(names) == 0 {
		return changes, err
	}
	below, err := a.ChangesBelow(ctx, h, info, names)
	return append(changes, below...), err
}

func (a fileArgs) touchChanges(info hostfs.Info) ([]runner.Change, error) {
	if info.Exists() {
		return a.Changes(info)
	}
	return hostfs.File{Content: hostfs.Text(""), Attrs: a.Attrs, OnlyNew: true}.Changes(info)
}
