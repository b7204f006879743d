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
	// onHost describes the original, if that is on the host.
	onHost *hostfs.Info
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
	queries := make([]hostfs.Query, len(names))
	for i, name := range names {
		queries[i] = hostfs.Query{Path: path.Join(root, name), Follow: follow, Hash: hostfs.SHA256}
	}
	top, infos, err := hostfs.InspectTree(ctx, h, hostfs.Stat(root), queries)
	if err != nil {
		return nil, err
	}
	names, infos = slices.Insert(names, 0, "."), slices.Insert(infos, 0, top)
	entries := make([]treeEntry, len(names))
	for i, info := range infos {
		if i > 0 && info.Via != nil && info.Kind != hostfs.Regular {
			info = *info.Via
		}
		if !slices.Contains([]hostfs.Kind{hostfs.Regular, hostfs.Directory, hostfs.Symlink}, info.Kind) {
			return nil, fmt.Errorf("%s is a %s, which cannot be copied", info.Path, info.Kind)
		}
		entries[i] = treeEntry{names[i], info.Kind, source{content: hostfs.HostFile(info), perm: info.Perm}, info.Target, &info}
	}
	return entries, nil
}

func (a copyArgs) planTree(ctx context.Context, h runner.Reader, entries []treeEntry) (runner.Plan, error) {
	root, err := expanded(ctx, h, a.Dest)
	if err != nil {
		return runner.Plan{}, err
	}
	plan := runner.Plan{Values: value.NewDict("dest", root, "src", a.Src)}
	contentsOnly := strings.HasSuffix(a.Src, "/")
	if !contentsOnly {
		root = path.Join(root, path.Base(a.Src))
	}
	below := entries[1:]
	queries := make([]hostfs.Query, len(below))
	for i, entry := range below {
		queries[i] = a.fileQuery(path.Join(root, entry.name))
		if entry.kind != hostfs.Regular {
			queries[i].Follow = entry.kind == hostfs.Directory
		}
	}
	top, infos, err := hostfs.InspectTree(ctx, h, hostfs.Query{Path: root, Follow: true, Attrs: a.Attrs}, queries)
	if err == nil && a.Force {
		err = readDiffering(ctx, h, below, infos)
	}
	if err == nil {
		plan.Changes, err = a.topChanges(entries[0], top, contentsOnly)
	}
	batch := hostfs.NewBatch(root)
	for i := 0; err == nil && i < len(below); i++ {
		err = a.addEntry(batch, below[i], infos[i])
	}
	if err != nil {
		return runner.Plan{}, err
	}
	plan.Add(batch.Changes()...)
	plan.Deferred = a.Unknown(top)
	return plan, nil
}

// mostTreeText bounds what is read of a tree's files for their diffs.
const mostTreeText = 8 << 20

// readDiffering reads the small files that differ: the old for the diff, and an original on the host
// so that it can go with the others.
func readDiffering(ctx context.Context, h runner.Reader, entries []treeEntry, infos []hostfs.Info) error {
	var files []*hostfs.Info
	var size int64
	for i, entry := range entries {
		if entry.kind != hostfs.Regular || entry.file.content.SHA256 == infos[i].Digest {
			continue
		}
		for _, file := range []*hostfs.Info{&infos[i], entry.onHost} {
			if file != nil && file.Size <= hostfs.DiffLimit && size+file.Size <= mostTreeText {
				files, size = append(files, file), size+file.Size
			}
		}
	}
	return hostfs.ReadTexts(ctx, h, hostfs.SHA256, files)
}

// topChanges are for the folder that holds the copy. With remote_src, mode is for this folder alone.
func (a copyArgs) topChanges(entry treeEntry, top hostfs.Info, contentsOnly bool) ([]runner.Change, error) {
	folder := a.copiedFolder(entry, top)
	if contentsOnly && top.Kind == hostfs.Directory {
		folder.Attrs = hostfs.Attrs{} // dest itself is not ours
	}
	if a.RemoteSrc && a.Mode != "" && a.Mode != hostfs.Preserve && a.DirectoryMode == "" {
		perm := entry.file.perm
		if top.Exists() {
			perm = top.Perm
		}
		perm, err := a.Mode.Apply(perm, true, top.Umask)
		if err != nil {
			return nil, err
		}
		folder.Mode = hostfs.Octal(perm | perm&0o444>>2) // who may list it may enter it
	}
	// Only directory_mode is for the folders above the copy too.
	folder.ParentsToo = folder.Mode == "" || folder.Mode == a.DirectoryMode
	return folder.Changes(top)
}

// copiedFolder has, if it is new and copied on the host, the original's mode.
func (a copyArgs) copiedFolder(entry treeEntry, info hostfs.Info) hostfs.Dir {
	if a.RemoteSrc {
		a.DirectoryMode = cmp.Or(a.DirectoryMode, hostfs.Octal(entry.file.perm))
	}
	return a.folder(info)
}

func (a copyArgs) addEntry(batch *hostfs.Batch, entry treeEntry, info hostfs.Info) error {
	switch {
	case entry.kind == hostfs.Directory:
		return batch.AddFolder(a.copiedFolder(entry, info), info)
	case info.Exists() && !a.Force:
		return nil
	case entry.kind == hostfs.Symlink:
		changes, err := hostfs.Link{Target: entry.target, Force: true}.Changes(info)
		batch.Add(changes...)
		return err
	}
	if entry.onHost != nil {
		entry.file.content, a.Mode = hostfs.HostFile(*entry.onHost), a.modeOfCopy(*entry.onHost, info)
	}
	file, err := a.fileFrom(entry.file, info)
	if err != nil {
		return err
	}
	return batch.AddFile(file, info)
}

// modeOfCopy opens a file that is copied on the host to nobody to whom the original, or the old copy, is closed.
func (a copyArgs) modeOfCopy(original, old hostfs.Info) hostfs.Mode {
	switch {
	case a.Mode == hostfs.Preserve || old.Kind != hostfs.Regular:
		return hostfs.Preserve
	case old.Digest == original.Digest:
		return ""
	}
	return hostfs.Octal(old.Perm &^ (0o077 &^ original.Perm))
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
