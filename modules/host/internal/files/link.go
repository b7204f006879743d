package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

func (a fileArgs) planSymlink(ctx context.Context, h runner.Reader) (runner.Plan, error) {
	target, err := expanded(ctx, h, a.Src)
	if err != nil {
		return runner.Plan{}, err
	}
	hasAttrs := a.Attrs != hostfs.Attrs{} || a.Modified != "" || a.Accessed != ""
	// holder is what gets the attributes.
	holder, err := a.query(a.Follow && hasAttrs).Ask(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	link := holder
	if holder.Via != nil {
		link = *holder.Via
		link.Readable, link.ParentExists = holder.Readable, true
	}
	if link.Kind != hostfs.Symlink && (a.State == "" || target == "") {
		return runner.Plan{}, errors.New("a new link needs both src and state: link")
	}
	target = cmp.Or(target, link.Target)
	changes, err := hostfs.Link{Target: target, Force: a.Force}.Changes(link)
	if err != nil {
		return runner.Plan{}, runner.Hint(err, "set force: true to replace it")
	}
	deferred := lacking(a.Attrs, holder, link.Exists())
	if len(changes) > 0 || !link.Readable {
		leadsTo := target
		if !path.IsAbs(target) {
			folder, _ := path.Split(link.Path)
			leadsTo = folder + target
		}
		found, err := hostfs.Query{Path: leadsTo, Follow: true, Attrs: a.Attrs}.Ask(ctx, h)
		if err != nil {
			return runner.Plan{}, err
		}
		if !found.Exists() && !a.Force && a.Src != "" {
			deferred = cmp.Or(deferred, runner.Hint(fmt.Errorf("the link's src %s does not exist", leadsTo), "set force: true to link to it anyway"))
		}
		if a.Follow {
			holder = found
		} else if len(changes) > 0 {
			holder = hostfs.Info{Path: link.Path, Kind: hostfs.Symlink, UID: -1, GID: -1}
		}
	}
	if hasAttrs && holder.Exists() {
		setting, err := a.Changes(holder)
		if err != nil {
			return runner.Plan{}, err
		}
		changes = append(append(changes, setting...), a.timeChanges(holder, false)...)
	} else if hasAttrs && deferred == nil {
		h.Warn("%s leads nowhere, so nothing gets its attributes; follow: false gives them to the link", link.Path)
	}
	plan := hostfs.Described(value.NewDict("dest", link.Path, "src", target), link, changes)
	plan.Deferred = deferred
	return plan, nil
}

func (a fileArgs) planHardLink(ctx context.Context, h runner.Reader) (runner.Plan, error) {
	infos, err := hostfs.Inspect(ctx, h, a.query(false), hostfs.Query{Path: a.Src, Expand: true, Follow: a.Follow, Attrs: a.Attrs})
	if err != nil {
		return runner.Plan{}, err
	}
	link, src := infos[0], infos[1]
	if !src.Exists() {
		return runner.Plan{Deferred: fmt.Errorf("the link's src %s does not exist", src.Path)}, nil
	}
	var changes []runner.Change
	switch {
	case link.Exists() && link.Device == src.Device && link.Inode == src.Inode:
	case link.Kind == hostfs.Directory:
		return runner.Plan{}, fmt.Errorf("%s is a directory, not a link", link.Path)
	case link.Exists() && !a.Force:
		return runner.Plan{}, runner.Hint(fmt.Errorf("%s exists and is no hard link to %s", link.Path, src.Path), "set force: true to replace it")
	default:
		changes = append(changes, runner.Change{Summary: "hard-link " + link.Path + " to " + src.Path,
			Apply: func(ctx context.Context, h runner.Writer) error {
				return h.Run(ctx, "ln", "-fn", "--", src.Path, link.Path)
			}})
	}
	setting, err := a.Changes(src)
	if err != nil {
		return runner.Plan{}, err
	}
	changes = append(append(changes, setting...), a.timeChanges(src, false)...)
	plan := hostfs.Described(value.NewDict("dest", link.Path, "src", src.Path), link, changes)
	plan.Deferred = lacking(a.Attrs, link, false)
	return plan, nil
}
