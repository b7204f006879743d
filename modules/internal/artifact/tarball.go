package artifact

import (
	"context"
	"fmt"
	"path"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Unpack says what to take from a gzipped tar archive, and where to put it.
type Unpack struct {
	// Into is the prefix, such as /usr/local. It is made if it is missing.
	Into string
	// From is the archive's folder that becomes Into; by default its top.
	From string
	// Only lists the files and folders to take, below From; by default all.
	Only []string
}

// A line of sha256sum's that starts with a backslash has escapes in its file name.
const intactScript = hostfs.SHA256Function + `[ -f "$receipt" ] && cd "$into" 2>/dev/null || exit 1
{
	IFS= read -r first && [ "$first" = "$heading" ] || exit 1
	while IFS= read -r line; do
		file=${line#*  }
		case $line in \\*) line=${line#?} file=$(printf %b "$file") ;; esac
		[ -f "$file" ] && sum=$(sha256_of "$file" 2>/dev/null) && [ "${sum%% *}" = "${line%% *}" ] || exit 1
	done
} <"$receipt"
`

// Each file is renamed into place, so a running program keeps its old one. Existing folders keep
// their mode and owner. The receipt comes last, so an interrupted run is repeated.
const unpackScript = `umask 022
mkdir -p -- "$into" "${receipt%/*}" && scratch=$(mktemp -d "$stem.XXXXXX") && mkdir "$scratch/tree" || exit
receive "$scratch/archive"
tar -xzof "$scratch/archive" -C "$scratch/tree" && cd "$scratch/tree/$from" || exit
eval "set -- $only"
{ printf '%s\n' "$heading" && find "$@" -type f -exec sha256sum {} +; } >"$scratch/receipt" || exit
find "$@" ! -type d >"$scratch/files" || exit
[ -s "$scratch/files" ] || { echo 'the archive holds no files' >&2; exit 1; }
rm -f -- "$receipt"
while IFS= read -r file; do
	[ -d "$into/${file%/*}" ] || mkdir -p -- "$into/${file%/*}" || exit
	[ -L "$into/$file" ] && [ -d "$into/$file" ] && rm -f -- "$into/$file"
	[ -d "$into/$file" ] && { printf '%s is a directory\n' "$into/${file#./}" >&2; exit 1; }
	mv -f -- "$file" "$into/$file" || exit
	[ -e /sys/fs/selinux/enforce ] && restorecon -- "$into/$file" 2>/dev/null
done <"$scratch/files"
cat <"$scratch/receipt" >"$receipt.new" && mv -f -- "$receipt.new" "$receipt"
`

// Tarball plans an archive's files under a prefix. It takes one round trip, and no network if every file
// is as it was unpacked, so leave out with Only what something else edits or replaces.
func (a Args) Tarball(ctx context.Context, h runner.Reader, f File, unpack Unpack) ([]runner.Change, error) {
	if !path.IsAbs(unpack.Into) {
		return nil, fmt.Errorf("unpack %s: %q is not an absolute path", f, unpack.Into)
	}
	l, err := a.locate(ctx, h, f)
	if err != nil {
		return nil, err
	}
	only := []string{"."}
	if len(unpack.Only) > 0 {
		only = nil
		for _, name := range unpack.Only {
			only = append(only, "./"+name)
		}
	}
	record, err := newReceipt(h, l, unpack.Into, only...)
	if err != nil {
		return nil, err
	}
	vars := hostfs.Vars{"into": unpack.Into, "from": unpack.From, "only": transport.Quote(only...),
		"receipt": record.path, "heading": record.heading}
	intact, err := h.Read(ctx, hostfs.Script(intactScript, vars))
	if err != nil || intact.Exit == 0 {
		return nil, err
	}
	if problem := strings.TrimSpace(intact.Stderr); problem != "" {
		return nil, fmt.Errorf("read %s: %s", record.path, problem)
	}
	content, err := l.content(ctx, h)
	if err != nil {
		return nil, err
	}
	summary := "unpack " + l.String() + " into " + unpack.Into
	return []runner.Change{{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error {
		if _, err := content.Deliver(ctx, h, path.Join(unpack.Into, path.Base(l.Component)), unpackScript, vars); err != nil {
			return fmt.Errorf("%s: %w", summary, err)
		}
		return nil
	}}}, nil
}
