// Package filedump reads many of a host's text files with one command.
package filedump

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// Functions begins a script. "dump KIND FILE..." prints files, and "exists KIND PATH" only notes one. A missing file is left out,
// and one that cannot be read is an error. Each field ends with a NUL, so a NUL in a damaged file is sent as \001.
const Functions = hostcmd.NeedRoot + `dump() {
	kind=$1; shift
	for file; do
		[ -f "$file" ] || continue
		printf '%s\0%s\0' "$kind" "$file"; tr '\000' '\001' <"$file" || exit; printf '\0'
	done
}
exists() { if [ -e "$2" ]; then printf '%s\0%s\0\0' "$1" "$2"; fi; }
`

// Files are what a script printed, in its order, by its label for them.
type Files map[string][]units.File

// Read runs a script that begins with Functions.
func Read(ctx context.Context, h runner.Reader, script string, args ...string) (Files, error) {
	return batch.One(ctx, h, runner.Command{Script: script, Args: args}, Parse)
}

// Parse is Read for a script that ran in a batch.
func Parse(result runner.Result) (Files, error) {
	files := Files{}
	for fields := range slices.Chunk(strings.Split(result.Stdout, "\x00"), 3) {
		if len(fields) == 3 {
			files[fields[0]] = append(files[fields[0]], units.File{Path: fields[1], Content: fields[2]})
		}
	}
	return files, runner.ExitError(runner.Command{Script: Functions}, result)
}

// Has reports whether there is a file of the kind.
func (all Files) Has(kind string) bool { return len(all[kind]) > 0 }

// Text is the content of the first file of the kind, or "".
func (all Files) Text(kind string) string { return cmp.Or(all[kind]...).Content }

// CheckText refuses files that a crash has filled with NULs.
func CheckText(files []units.File) error {
	for _, f := range files {
		if strings.Contains(f.Content, "\x01") {
			return runner.Hint(fmt.Errorf("%s should be text, and holds a NUL byte", f.Path), "restore or remove that file")
		}
	}
	return nil
}

var special = regexp.MustCompile(`[][*?\\]`)

// Literal is a shell pattern that matches only this path.
func Literal(path string) string { return special.ReplaceAllString(path, `\$0`) }
