package files

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// archive is one that runner has read, or one that stays on the host.
type archive interface {
	list() []member
	namesOwners() bool
	// compare describes the members' places, and says which hold their member, whatever its attributes.
	compare(ctx context.Context, h runner.Reader, u unpacking, members []member) (infos []hostfs.Info, inPlace []bool, err error)
	extract(ctx context.Context, h runner.Writer, u unpacking, members []member) error
}

// unpacking is one run of unarchive.
type unpacking struct {
	unarchiveArgs
	dest        hostfs.Info
	chosen      selection
	interrupted bool
}

func (u unpacking) user() string { return strings.TrimSpace(u.dest.Extra["user"]) }

// keepsOwners reports whether members get the owners that the archive names.
func (u unpacking) keepsOwners() bool { return u.user() == "0" && !u.chosen.ownUser }

func (u unpacking) paths(members []member) []string {
	paths := make([]string, len(members))
	for i, m := range members {
		paths[i] = path.Join(u.dest.Path, m.name)
	}
	return paths
}

func (u unpacking) changes(ctx context.Context, h runner.Reader, values *runner.Dict) (changes []runner.Change, err error) {
	if u.chosen, err = u.selection(); err != nil {
		return nil, err
	}
	source, err := u.open(ctx, h)
	if err != nil {
		return nil, err
	}
	members, err := u.chosen.choose(source.list())
	if err != nil {
		return nil, err
	}
	if u.ListFiles {
		values.Set("files", u.listed(members))
	}
	if err := u.decideAccess(ctx, h, members, u.keepsOwners() && source.namesOwners()); err != nil {
		return nil, err
	}
	infos, inPlace, err := source.compare(ctx, h, u, members)
	if err != nil {
		return nil, err
	}
	var missing []member
	for i, m := range members {
		newer := u.KeepNewer && m.header.Typeflag != tar.TypeDir && infos[i].Exists() && infos[i].Modified.After(m.header.ModTime)
		if members[i].kept = newer; !inPlace[i] && !newer {
			missing = append(missing, m)
		}
	}
	if len(missing) == 0 && !u.interrupted {
		return u.accessChanges(ctx, h, members, infos)
	}
	change := runner.Change{Summary: fmt.Sprintf("unpack %d of %d members into %s", len(missing), len(members), u.dest.Path), Path: u.dest.Path,
		Apply: func(ctx context.Context, h runner.Writer) error { return u.apply(ctx, h, source, members, missing) }}
	if len(missing) <= 1000 {
		for _, m := range missing {
			change.After += m.name + "\n"
		}
	}
	return []runner.Change{change}, nil
}

// listed has the names as they are stored, or as they are written if they are renamed.
func (u unpacking) listed(members []member) []any {
	names := make([]any, len(members))
	for i, m := range members {
		switch {
		case u.chosen.strip == 0 && len(u.chosen.transforms) == 0:
			names[i] = m.header.Name
		case m.header.Typeflag == tar.TypeDir:
			names[i] = m.name + "/"
		default:
			names[i] = m.name
		}
	}
	return names
}

func (u unpacking) apply(ctx context.Context, h runner.Writer, source archive, members, missing []member) error {
	unfinished := u.unfinishedIn(u.dest.Path)
	if u.Creates != "" {
		if err := h.Do(ctx, unfinished.Begin()); err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		if err := source.extract(ctx, h, u, missing); err != nil {
			return err
		}
	}
	infos, err := hostfs.Survey(ctx, h.Reader, u.paths(members), "")
	if err != nil {
		return err
	}
	changes, err := u.accessChanges(ctx, h.Reader, members, infos)
	if err == nil {
		err = steps.Apply(ctx, h, changes...)
	}
	if err != nil || u.Creates == "" {
		return err
	}
	return h.Do(ctx, unfinished.Finish())
}

// decideAccess gives each member the mode, owner and group that it should have. As tar does, it goes
// by the name of an owner in the archive, and by the number if the host has no such name.
func (u unpacking) decideAccess(ctx context.Context, h runner.Reader, members []member, keepsOwners bool) error {
	owners := make([]hostfs.Attrs, len(members))
	for i, m := range members {
		owners[i] = hostfs.Attrs{Owner: u.Owner, Group: u.Group}
		if keepsOwners {
			owners[i] = hostfs.Attrs{Owner: cmp.Or(u.Owner, m.header.Uname), Group: cmp.Or(u.Group, m.header.Gname)}
		}
	}
	ids, err := u.lookUp(ctx, h, owners)
	if err != nil {
		return err
	}
	idText := func(id, stored int) string {
		switch {
		case id >= 0:
			return strconv.Itoa(id)
		case keepsOwners:
			return strconv.Itoa(stored)
		}
		return ""
	}
	for i, m := range members {
		uid, gid := owners[i].IDs(ids[owners[i]])
		members[i].owner, members[i].group = idText(uid, m.header.Uid), idText(gid, m.header.Gid)
		if members[i].perm, err = u.permOf(m); err != nil {
			return err
		}
	}
	return nil
}

func (u unpacking) permOf(m member) (uint32, error) {
	perm := uint32(m.header.Mode & 0o7777)
	if u.user() != "0" {
		perm &= 0o777 &^ u.dest.Umask
	}
	return u.Mode.Apply(perm, m.header.Typeflag == tar.TypeDir, u.dest.Umask)
}

// lookUp has, for each pair of owner and group, an answer that knows their ids. Often that about dest does.
func (u unpacking) lookUp(ctx context.Context, h runner.Reader, owners []hostfs.Attrs) (map[hostfs.Attrs]hostfs.Info, error) {
	var queries []hostfs.Query
	known := map[hostfs.Attrs]hostfs.Info{}
	for _, pair := range owners {
		if _, seen := known[pair]; !seen && pair.Unknown(u.dest) != nil {
			queries = append(queries, hostfs.Query{Path: u.dest.Path, Attrs: pair})
		}
		known[pair] = u.dest
	}
	answers, err := hostfs.Inspect(ctx, h, queries...)
	for i, answer := range answers {
		known[queries[i].Attrs] = answer
	}
	return known, err
}

func (u unpacking) accessChanges(ctx context.Context, h runner.Reader, members []member, infos []hostfs.Info) ([]runner.Change, error) {
	var access hostfs.Access
	names := make([]string, len(members))
	for i, m := range members {
		names[i], infos[i].Umask = m.name, u.dest.Umask
		if err := access.Add(infos[i], u.accessOf(m, infos[i])); err != nil {
			return nil, err
		}
	}
	changes, marks := access.Changes(u.dest.Path), u.Attrs
	if marks.Mode, marks.Owner, marks.Group = "", "", ""; marks == (hostfs.Attrs{}) {
		return changes, nil
	}
	marking, err := marks.ChangesBelow(ctx, h, u.dest, names)
	return append(changes, marking...), err
}

// accessOf is only what the task names for a path that the member does not decide: a newer file that
// is kept, a link that stands for a folder, or another user's folder.
func (u unpacking) accessOf(m member, info hostfs.Info) hostfs.Attrs {
	isFolder := m.header.Typeflag == tar.TypeDir
	if m.kept || isFolder && (info.Kind != hostfs.Directory || u.user() != "0" && u.user() != strconv.Itoa(info.UID)) {
		attrs := hostfs.Attrs{Mode: u.Mode}
		if u.Owner != "" {
			attrs.Owner = m.owner
		}
		if u.Group != "" {
			attrs.Group = m.group
		}
		return attrs
	}
	if isFolder && u.Mode == "" {
		m.perm |= info.Perm & 0o2000 // which it inherits
	}
	return hostfs.Attrs{Mode: hostfs.Octal(m.perm), Owner: m.owner, Group: m.group}
}
