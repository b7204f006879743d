package files

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// treeEntry is a file, folder or link in a folder that is copied. The first is that folder itself.
type treeEntry struct {
	name   string // relative to the folder
	kind   hostfs.Kind
	file   source
	target string
}

// localTree lists a folder on the operator's machine. A link that leads nowhere, or back up, stays a link.
func localTree(ctx context.Context, h runner.Reader, root string, follow, decrypt bool) ([]treeEntry, error) {
	var entries []treeEntry
	var walk func(name string, above []os.FileInfo) error
	walk = func(name string, above []os.FileInfo) error {
		full := filepath.Join(root, name)
		stat, err := os.Stat(full)
		if target, notLink := os.Readlink(full); notLink == nil && name != "." {
			loops := err == nil && slices.ContainsFunc(above, func(folder os.FileInfo) bool { return os.SameFile(folder, stat) })
			if !follow || err != nil || loops {
				entries = append(entries, treeEntry{name: name, kind: hostfs.Symlink, target: target})
				return nil
			}
		}
		if err != nil {
			return err
		}
		if !stat.IsDir() {
			file, err := localSource(ctx, h, full, stat, decrypt)
			entries = append(entries, treeEntry{name: name, kind: hostfs.Regular, file: file})
			return err
		}
		entries = append(entries, treeEntry{name: name, kind: hostfs.Directory})
		children, err := os.ReadDir(full)
		for _, child := range children {
			if err == nil {
				err = walk(path.Join(name, child.Name()), append(above, stat))
			}
		}
		return err
	}
	err := walk(".", nil)
	return entries, err
}

// remoteTree lists a folder on the host. With follow, links to files count as those files.
func remoteTree(ctx context.Context, h runner.Reader, root string, follow bool) ([]treeEntry, error) {
	names, err := hostfs.List(ctx, h, root)
	if err != nil {
		return nil, err
	}
	names = slices.Insert(names, 0, ".")
	queries := make([]hostfs.Query, len(names))
	for i, name := range names {
		queries[i] = remoteSourceQuery(path.Join(root, name))
		queries[i].Follow = follow || i == 0
	}
	infos, err := hostfs.Inspect(ctx, h, queries...)
	if err != nil {
		return nil, err
	}
	entries := make([]treeEntry, len(names))
	for i, info := range infos {
		if i > 0 && info.Via != nil && info.Kind != hostfs.Regular {
			info = *info.Via
		}
		if !slices.Contains([]hostfs.Kind{hostfs.Regular, hostfs.Directory, hostfs.Symlink}, info.Kind) {
			return nil, fmt.Errorf("%s is a %s, which cannot be copied", info.Path, info.Kind)
		}
		entries[i] = treeEntry{names[i], info.Kind, source{content: hostfs.HostFile(info), perm: info.Perm}, info.Target}
	}
	return entries, nil
}

func (a copyArgs) planTree(ctx context.Context, h runner.Reader, entries []treeEntry) (runner.Plan, error) {
	root, err := expanded(ctx, h, a.Dest)
	if err != nil {
		return runner.Plan{}, err
	}
	values := value.NewDict("dest", root, "src", a.Src)
	contentsOnly := strings.HasSuffix(a.Src, "/")
	if !contentsOnly {
		root = path.Join(root, path.Base(a.Src))
	}
	queries := make([]hostfs.Query, len(entries))
	for i, entry := range entries {
		queries[i] = a.fileQuery(path.Join(root, entry.name))
		if entry.kind != hostfs.Regular {
			queries[i].Follow = entry.kind == hostfs.Directory
		}
	}
	infos, err := hostfs.Inspect(ctx, h, queries...)
	if err != nil {
		return runner.Plan{}, err
	}
	plan := runner.Plan{Values: values}
	for i, entry := range entries {
		var changes []runner.Change
		placing := a.Placing
		if a.RemoteSrc && !infos[i].Exists() {
			// As in Ansible, what is new in a copy on the host has the original's mode.
			placing.Mode = cmp.Or(a.Mode, hostfs.Preserve)
			placing.DirectoryMode = cmp.Or(a.DirectoryMode, hostfs.Octal(entry.file.perm))
		}
		switch info := infos[i]; {
		case i == 0 && contentsOnly && info.Kind == hostfs.Directory: // dest itself is not ours
		case entry.kind == hostfs.Directory:
			folder := placing.folder(info)
			// The original's mode is not for the folders above its copy.
			folder.ParentsToo = folder.Mode == a.DirectoryMode
			changes, err = folder.Changes(info)
		case entry.kind == hostfs.Regular:
			changes, _, err = placing.fileChanges(entry.file, info)
		case a.Force || !info.Exists():
			changes, err = hostfs.Link{Target: entry.target, Force: true}.Changes(info)
		}
		if err != nil {
			return runner.Plan{}, err
		}
		plan.Add(changes...)
		plan.Deferred = cmp.Or(plan.Deferred, a.Unknown(infos[i]))
	}
	return plan, nil
}

// expanded is a path with ~ and $NAME replaced. Only a path that has them costs a round trip.
func expanded(ctx context.Context, h runner.Reader, name string) (string, error) {
	if !hostfs.Expands(name) {
		return name, nil
	}
	command := runner.Command{Script: hostfs.ExpandFunction + `expand "$1"; printf %s "$_expanded"`, Args: []string{name}}
	result, err := h.Read(ctx, command)
	if err != nil {
		return "", err
	}
	return result.Stdout, runner.ExitError(command, result)
}
