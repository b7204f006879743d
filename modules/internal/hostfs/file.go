package hostfs

import (
	"context"
	"fmt"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/runner"
)

// File is a regular file as it should be. It is written beside its place, verified and renamed,
// so a running program or a reader never sees part of it. Missing folders above it are made.
// An existing file keeps its ACL and extended attributes, and all that Attrs does not name.
// Text that is made from the file's old text is written by an Edit.
type File struct {
	Path    string
	Content Content
	Attrs
	// Secret content is in no diff.
	Secret bool
	// Follow writes to where a link at Path leads. Otherwise the file replaces the link.
	Follow bool
	// Validate is a program that must accept the new file first; %s in a word is its path.
	Validate []string
	// Backup is where to keep the old file, if there is one.
	Backup string
	// UnsafeWrites writes in place where renaming fails, as onto a bind-mounted file.
	UnsafeWrites bool
	// OnlyNew is for a file that was found missing: if one has appeared since, the change is stale.
	OnlyNew bool
	// Begins is marked just before the file takes its place.
	Begins Unfinished
}

// TextFile is a file with this text and mode.
func TextFile(path, text string, mode Mode) File {
	return File{Path: path, Content: Text(text), Attrs: Attrs{Mode: mode}}
}

// SecretFile is a file with mode 0600 whose text is in no diff.
func SecretFile(path, text string) File {
	return File{Path: path, Content: Text(text), Attrs: Attrs{Mode: "0600"}, Secret: true}
}

// Query asks for what Changes needs.
func (f File) Query() Query {
	query := Query{Path: f.Path, Follow: f.Follow, Hash: SHA256, Attrs: f.Attrs}
	if f.Content.hasText {
		query.ReadUpTo = DiffLimit
	}
	return query
}

// Holds reports whether the path already has the content, whatever its attributes.
func (f File) Holds(info Info) bool { return info.Kind == Regular && info.Digest == f.Content.SHA256 }

// Changes makes the file so.
func (f File) Changes(info Info) ([]runner.Change, error) { return f.changes(info, Vars{}) }

// changes takes the inputs of guardFunctions, if the file must still be as it was read.
func (f File) changes(info Info, guard Vars) ([]runner.Change, error) {
	if f.Holds(info) {
		return f.Attrs.Changes(info)
	}
	perm, err := f.permFor(info)
	if err != nil {
		return nil, err
	}
	var keep string
	if info.Kind == Regular {
		keep = fmt.Sprintf("%d:%d", info.UID, info.GID)
	}
	vars := f.vars(info.Path, perm)
	vars["keep"], vars["backup"], vars["unsafe"] = keep, f.Backup, Flag(f.UnsafeWrites)
	vars["validate"], vars["unfinished"] = withScratchPath(f.Validate), string(f.Begins)
	vars["was"], vars["size"], vars["growing"] = guard["was"], guard["size"], guard["growing"]
	vars["new"], vars["asked"] = Flag(f.OnlyNew && !info.Exists()), Flag(f.Mode != "")
	// The group's bits may be an ACL's mask. Without the ACL it is safe to give the group only what all have.
	vars["cautious"] = fiveDigits(perm &^ (0o070 &^ (perm << 3)))
	vars["private"] = Flag(info.Kind == Regular && (perm != info.Perm || !f.ownersHold(info)))
	change := runner.Change{Summary: "write " + info.Path, Path: info.Path,
		Brief: f.Content.hasText && len(f.Validate) == 0 && !f.UnsafeWrites,
		Apply: func(ctx context.Context, h runner.Writer) error { return f.write(ctx, h, info.Path, vars) }}
	if info.Kind == Regular && perm != info.Perm {
		change.Summary += " with mode " + string(Octal(perm))
	}
	oldKnown := info.HasContent || info.Kind != Regular
	if !f.Secret && oldKnown && f.Content.hasText && showable(info.Content) && showable(f.Content.text) {
		change.Before, change.After = info.Content, f.Content.text
	}
	return []runner.Change{change}, nil
}

// permFor is the permissions that the file gets when it is written.
func (f File) permFor(info Info) (uint32, error) {
	perm := 0o666 &^ info.Umask
	if f.Secret {
		perm &= 0o600
	}
	switch info.Kind {
	case Regular:
		perm = info.Perm
	case Missing, Symlink:
	default:
		return 0, fmt.Errorf("%s is a %s, not a file", info.Path, info.Kind)
	}
	return f.Mode.Apply(perm, false, info.Umask)
}

// withScratchPath quotes a program for eval, with each %s as the scratch file.
func withScratchPath(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		pieces := strings.Split(word, "%s")
		for j, piece := range pieces {
			pieces[j] = transport.Quote(piece)
		}
		quoted[i] = strings.Join(pieces, `"$scratch"`)
	}
	return strings.Join(quoted, " ")
}
