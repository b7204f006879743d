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
// An existing file keeps the mode, owner and SELinux label that Attrs does not name.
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
func (f File) Changes(info Info) ([]runner.Change, error) {
	if f.Holds(info) {
		return f.Attrs.Changes(info)
	}
	perm, keep := 0o666&^info.Umask, ""
	if f.Secret {
		perm &= 0o600
	}
	switch info.Kind {
	case Regular:
		perm, keep = info.Perm, fmt.Sprintf("%d:%d", info.UID, info.GID)
	case Missing, Symlink:
	default:
		return nil, fmt.Errorf("%s is a %s, not a file", info.Path, info.Kind)
	}
	perm, err := f.Mode.Apply(perm, false, info.Umask)
	if err != nil {
		return nil, err
	}
	vars := f.vars(info.Path, perm)
	vars["keep"], vars["backup"], vars["unsafe"] = keep, f.Backup, Flag(f.UnsafeWrites)
	vars["validate"] = withScratchPath(f.Validate)
	change := runner.Change{Summary: "write " + info.Path, Path: info.Path,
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

// Keeping the old owner is best effort: a user may replace a file that they cannot give away.
const writeScript = attrFunctions + `[ -d "${stem%/*}/" ] || mkdir -p -- "${stem%/*}" || exit
[ "$unsafe" ] && [ ! -w "${stem%/*}/" ] && stem=${TMPDIR:-/tmp}/${stem##*/}
scratch=$(mktemp "$stem.XXXXXX") || exit
receive "$scratch"
[ -z "$keep" ] || { [ -O "$path" ] && [ -G "$path" ] && [ -O "$scratch" ] && [ -G "$scratch" ]; } ||
	chown -- "$keep" "$scratch" 2>/dev/null || chown -- ":${keep#*:}" "$scratch" 2>/dev/null
[ -z "$owner" ] && [ "$mode" = 00600 ] || set_access "$scratch"
if [ "$validate" ]; then
	said=$(eval "$validate" 2>&1 </dev/null) || { printf 'validation failed with status %s: %s\n' "$?" "$said" >&2; exit 1; }
fi
[ -z "$backup" ] || [ ! -f "$path" ] || cp -pL -- "$path" "$backup" || exit
labelled=
[ -e /sys/fs/selinux/enforce ] && labelled=yes
[ "$labelled" ] && [ "$keep" ] && chcon --reference="$path" -- "$scratch" 2>/dev/null && labelled=
[ -L "$path" ] && [ -d "$path" ] && rm -f -- "$path"
[ -d "$path" ] && { echo 'it is a directory' >&2; exit 1; }
if [ -z "$unsafe" ]; then
	mv -f -- "$scratch" "$path" || exit
elif [ ! -w "$(dirname -- "$path")" ] || ! mv -f -- "$scratch" "$path" 2>/dev/null; then
	cat <"$scratch" >"$path" || exit
	[ "$(stat -c %a -- "$path")" -eq "$(stat -c %a -- "$scratch")" ] && mode=
	set_access "$path"
fi
[ "$labelled" ] && restorecon -- "$path" 2>/dev/null
set_marks "$path"
`

func (f File) write(ctx context.Context, h runner.Writer, path string, vars Vars) error {
	result, err := f.Content.Deliver(ctx, h, path, writeScript, vars)
	switch {
	case err == nil:
		return nil
	case strings.Contains(strings.ToLower(result.Stderr), "resource busy"):
		return runner.Hint(fmt.Errorf("write %s: it is a mount point, so it cannot be replaced in one step", path),
			"set unsafe_writes: true to write it in place")
	}
	return fmt.Errorf("write %s: %w", path, err)
}
