package hostfs

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// ChangesBelow gives the attributes to the named paths in a folder. top answers a query for the folder with a.
func (a Attrs) ChangesBelow(ctx context.Context, h runner.Reader, top Info, names []string) ([]runner.Change, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(top.Path, name)
	}
	if a.hasMarks() {
		wants := make([]Want, len(paths))
		for i, name := range paths {
			wants[i] = attrsOf{name, a}
		}
		return Ensure(ctx, h, wants...)
	}
	infos, err := Survey(ctx, h, paths, "")
	if err != nil {
		return nil, err
	}
	var access Access
	for _, info := range infos {
		if err := access.Add(top.lend(info), a); err != nil {
			return nil, err
		}
	}
	return access.Changes(top.Path), nil
}

type attrsOf struct {
	path string
	Attrs
}

func (a attrsOf) Query() Query { return Query{Path: a.path, Attrs: a.Attrs} }

// Access gives many paths their mode, owner and group, as one change. The zero value is ready.
type Access struct {
	count           int
	before, after   strings.Builder
	byOwner, byMode map[string][]string
}

// Add notes what a path lacks of the mode, owner and group.
func (s *Access) Add(info Info, a Attrs) error {
	a = Attrs{Mode: a.Mode, Owner: a.Owner, Group: a.Group}
	found, perm, err := a.differences(info)
	if len(found) == 0 || !info.Exists() {
		return err
	}
	if s.count++; s.count == 1 {
		s.byOwner, s.byMode = map[string][]string{}, map[string][]string{}
	}
	for _, d := range found {
		fmt.Fprintf(&s.before, "%s: %s %s\n", info.Path, d.name, d.before)
		fmt.Fprintf(&s.after, "%s: %s %s\n", info.Path, d.name, d.after)
	}
	vars := a.vars(info.Path, perm)
	if found[len(found)-1].name != "mode" {
		s.byOwner[vars["owner"]] = append(s.byOwner[vars["owner"]], info.Path)
	}
	if a.Mode != "" && info.Kind != Symlink {
		s.byMode[vars["mode"]] = append(s.byMode[vars["mode"]], info.Path)
	}
	return nil
}

// Changes is empty if all paths are as wanted. They are in the folder.
func (s *Access) Changes(folder string) []runner.Change {
	if s.count == 0 {
		return nil
	}
	change := runner.Change{Summary: fmt.Sprintf("set the mode or owner of %d paths in %s", s.count, folder), Path: folder}
	if s.before.Len() <= DiffLimit {
		change.Before, change.After = s.before.String(), s.after.String()
	}
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		var all steps
		for _, owner := range slices.Sorted(maps.Keys(s.byOwner)) {
			all.add([]string{"chown", "-h", "--", owner}, s.byOwner[owner])
		}
		for _, mode := range slices.Sorted(maps.Keys(s.byMode)) {
			all.add([]string{"chmod", "--", mode}, s.byMode[mode])
		}
		return all.run(ctx, h, "")
	}
	return []runner.Change{change}
}
