package hostfs

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/runner/runner"
)

// Batch plans many paths below one folder, each as it would be planned alone, and makes their changes
// with a few round trips, and a process or two for each folder.
type Batch struct {
	root string
	// folders are those that are reached from the root through no link.
	folders map[string]bool

	making, writing, alone []runner.Change
	newFolders             []newFolder
	files                  []stagedFile
	access                 Access
}

type newFolder struct{ path, mode, owner string }

type stagedFile struct {
	File
	info Info
	perm uint32
}

// NewBatch is for a folder that exists by the time that the changes are made.
func NewBatch(root string) *Batch {
	return &Batch{root: path.Clean(root), folders: map[string]bool{path.Clean(root): true}}
}

// AddFolder must be called for a folder before what it holds.
func (b *Batch) AddFolder(d Dir, info Info) error {
	changes, err := d.Changes(info)
	if err != nil {
		return err
	}
	if info.Via == nil && b.folders[path.Dir(info.Path)] {
		b.folders[info.Path] = true
	}
	switch {
	case info.Exists() && !d.hasMarks():
		return b.access.Add(info, d.Attrs)
	case info.Exists():
		b.alone = append(b.alone, changes...)
		return nil
	}
	vars, err := d.newVars(info)
	b.making, b.newFolders = append(b.making, changes...), append(b.newFolders, newFolder{info.Path, vars["mode"], vars["owner"]})
	return err
}

// AddFile plans a file.
func (b *Batch) AddFile(f File, info Info) error {
	if f.Holds(info) && !f.hasMarks() {
		return b.access.Add(info, f.Attrs)
	}
	changes, err := f.Changes(info)
	if err != nil {
		return err
	}
	perm, err := f.permFor(info)
	plain := !f.hasMarks() && len(f.Validate) == 0 && f.Backup == "" && !f.UnsafeWrites && f.Begins == "" && perm&0o7000 == 0
	keepsAccess := !info.Exists() || info.Kind == Regular && perm == info.Perm && f.ownersHold(info)
	if plain && keepsAccess && (f.Content.hasText || f.Content.size > 0) && info.Via == nil && b.folders[path.Dir(info.Path)] {
		b.writing, b.files = append(b.writing, changes...), append(b.files, stagedFile{f, info, perm})
	} else {
		b.alone = append(b.alone, changes...)
	}
	return err
}

// Add takes changes that are made one by one, when the folders are there.
func (b *Batch) Add(changes ...runner.Change) { b.alone = append(b.alone, changes...) }

// Changes has an entry for each path, but for those that lack only their mode or owner.
func (b *Batch) Changes() []runner.Change {
	return slices.Concat(together(b.making, b.makeFolders), together(b.writing, b.writeFiles), b.alone, b.access.Changes(b.root))
}

// together has the first change do the work of all. Where the host cannot, as without tar or GNU's cp,
// each is made alone after all, which also tells best why one fails.
func together(changes []runner.Change, all func(context.Context, runner.Writer) error) []runner.Change {
	if len(changes) < 2 {
		return changes
	}
	merged, done := slices.Clone(changes), false
	for i, change := range changes {
		merged[i].Brief = false
		merged[i].Apply = func(ctx context.Context, h runner.Writer) error {
			if i == 0 {
				err := all(ctx, h)
				if done = err == nil; !done && (ctx.Err() != nil || errors.Is(err, runner.ErrUnreachable)) {
					return err
				}
			}
			if done {
				return nil
			}
			return change.Apply(ctx, h)
		}
	}
	return merged
}

func (b *Batch) makeFolders(ctx context.Context, h runner.Writer) error {
	var all steps
	for rest := b.newFolders; len(rest) > 0; {
		first := rest[0]
		var paths []string
		for ; len(rest) > 0 && rest[0].mode == first.mode && rest[0].owner == first.owner; rest = rest[1:] {
			paths = append(paths, rest[0].path)
		}
		if first.mode == "" {
			all.add([]string{"mkdir", "-p", "--"}, paths)
		} else {
			all.add([]string{"mkdir", "-p", "-m", first.mode, "--"}, paths)
			all.add([]string{"chmod", "--", first.mode}, paths) // mkdir leaves an inherited setgid bit
		}
		if first.owner != "" {
			all.add([]string{"chown", "-h", "--", first.owner}, paths)
		}
	}
	return all.run(ctx, h, "")
}

const stagePrefix = ".runner-tree-"

// cp says nothing if a user cannot keep a file's owner, so such files are refused first.
const stageFunctions = `label=; [ ! -e /sys/fs/selinux/enforce ] || label=,context
mine() { [ -O / ] || for file; do [ -O "$file" ] && [ -G "$file" ] || return; done; }
copy_attributes() { cp --attributes-only "--preserve=mode,ownership,xattr$label" -- "$@"; }
relabel() { [ -z "$label" ] || restorecon -- "$@" 2>/dev/null || :; }
`

// This also takes what an interrupted run has left.
const sweepFunction = `sweep() { for folder; do shift; set -- "$@" "$folder"/` + stagePrefix + `*; done; rm -rf -- "$@"; }
`

// writeFiles unpacks the files into a private folder within each one's own, from which they inherit
// what they would in their place, and then renames them.
func (b *Batch) writeFiles(ctx context.Context, h runner.Writer) error {
	stage, byFolder := stagePrefix+rand.Text()[:8], map[string][]stagedFile{}
	for _, file := range b.files {
		byFolder[path.Dir(file.info.Path)] = append(byFolder[path.Dir(file.info.Path)], file)
	}
	folders := slices.Sorted(maps.Keys(byFolder))
	packed, packing := io.Pipe()
	defer packed.Close()
	go func() { packing.CloseWithError(b.pack(ctx, h, stage, byFolder, packing)) }()
	err := h.Do(ctx, runner.Command{Script: `unset TAR_OPTIONS; exec tar -xpomf - -C "$1"`, Args: []string{b.root}, Stdin: packed, Contained: true})
	if err == nil {
		all := placingSteps(stage, byFolder)
		all.add([]string{"sweep"}, folders)
		err = all.run(ctx, h, stageFunctions+sweepFunction)
	}
	if err != nil && !errors.Is(err, runner.ErrUnreachable) {
		sweeping, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		var sweep steps
		sweep.add([]string{"sweep"}, folders)
		_ = sweep.run(sweeping, h, sweepFunction) // a later run sweeps what this misses
	}
	return err
}

// placingSteps rename no file until all have their attributes.
func placingSteps(stage string, byFolder map[string][]stagedFile) *steps {
	var preparing, renaming steps
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		var old, fresh []string
		byOwner, byOption := map[string][]string{}, map[string][]string{}
		for _, file := range byFolder[folder] {
			staged, option := path.Join(folder, stage, path.Base(file.info.Path)), "-f"
			if file.info.Exists() {
				old = append(old, file.info.Path)
			} else {
				fresh = append(fresh, file.info.Path)
				if owner := file.vars("", 0)["owner"]; owner != "" {
					byOwner[owner] = append(byOwner[owner], staged)
				}
				if file.OnlyNew {
					option = "-n"
				}
			}
			byOption[option] = append(byOption[option], staged)
		}
		preparing.add([]string{"mine"}, old)
		preparing.add([]string{"copy_attributes"}, old, path.Join(folder, stage)+"/")
		for owner, paths := range byOwner {
			preparing.add([]string{"chown", "-h", "--", owner}, paths)
		}
		for option, paths := range byOption {
			renaming.add([]string{"mv", option, "--"}, paths, folder+"/")
		}
		renaming.add([]string{"relabel"}, fresh)
	}
	var all steps
	all.script.WriteString(preparing.script.String() + renaming.script.String())
	return &all
}

func (b *Batch) pack(ctx context.Context, h runner.Writer, stage string, byFolder map[string][]stagedFile, out io.Writer) error {
	packed := tar.NewWriter(out)
	for folder, files := range byFolder {
		name := stage
		if folder != b.root {
			name = path.Join(strings.TrimPrefix(folder, strings.TrimSuffix(b.root, "/")+"/"), stage)
		}
		// With the setgid bit, the files get the group that the folder above would give them.
		if err := packed.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o2700, Format: tar.FormatGNU}); err != nil {
			return err
		}
		for _, file := range files {
			if err := file.pack(ctx, h, path.Join(name, path.Base(file.info.Path)), packed); err != nil {
				return err
			}
		}
	}
	return packed.Close()
}

func (f stagedFile) pack(ctx context.Context, h runner.Writer, name string, packed *tar.Writer) error {
	content, size := io.NopCloser(strings.NewReader(f.Content.text)), int64(len(f.Content.text))
	if !f.Content.hasText {
		stream, err := f.Content.Open(ctx, h)
		if err != nil {
			return err
		}
		content, size = stream.Reader, f.Content.size
	}
	defer content.Close()
	if err := packed.WriteHeader(&tar.Header{Name: name, Mode: int64(f.perm), Size: size, Format: tar.FormatGNU}); err != nil {
		return err
	}
	digest := SHA256.New()
	if _, err := io.Copy(io.MultiWriter(packed, digest), content); err != nil {
		return err
	}
	if Hex(digest) != f.Content.SHA256 {
		return fmt.Errorf("the source of %s: %w", f.info.Path, ErrCorrupt)
	}
	return nil
}
