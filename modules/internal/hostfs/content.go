package hostfs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/transport"
	"example.com/runner/runner"
)

// DiffLimit is the size of the largest file that a diff shows.
const DiffLimit = 100 << 10

// Content is what a file should hold.
type Content struct {
	SHA256 string
	// Open is called when the change is applied, so planning moves no bytes.
	Open func(ctx context.Context, h runner.Writer) (Stream, error)

	text    string
	hasText bool
	// size is set for a file on the operator's machine that is too large to keep as text.
	size int64
}

// Stream is bytes on their way to a host: from Reader, or else printed by Program on the host.
type Stream struct {
	Reader  io.ReadCloser
	Program []string
	// Env is added to the environment of Program.
	Env map[string]string
}

// Text is content that is at hand. It may be binary.
func Text(text string) Content {
	return Content{SHA256: SHA256.Sum(text), text: text, hasText: true,
		Open: func(context.Context, runner.Writer) (Stream, error) {
			return Stream{Reader: io.NopCloser(strings.NewReader(text))}, nil
		}}
}

// LocalFile is the content of a file on the operator's machine. A large one is streamed.
// Other digests are fed with it too.
func LocalFile(name string, others ...io.Writer) (Content, error) {
	file, err := os.Open(name)
	if err != nil {
		return Content{}, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.TeeReader(io.LimitReader(file, DiffLimit+1), io.MultiWriter(others...)))
	if err != nil || len(start) <= DiffLimit {
		return Text(string(start)), err
	}
	stat, err := file.Stat()
	if err != nil {
		return Content{}, err
	}
	digest := SHA256.New()
	digest.Write(start)
	var hashing errgroup.Group
	for _, each := range append([]io.Writer{digest}, others...) {
		hashing.Go(func() error {
			_, err := io.Copy(each, io.NewSectionReader(file, int64(len(start)), math.MaxInt64-int64(len(start))))
			return err
		})
	}
	err = hashing.Wait()
	return Content{SHA256: Hex(digest), size: stat.Size(), Open: func(context.Context, runner.Writer) (Stream, error) {
		file, err := os.Open(name)
		return Stream{Reader: file}, err
	}}, err
}

// Spool makes a private file on the operator's machine that has no name, so nothing is left of it.
func Spool() (*os.File, error) {
	file, err := os.CreateTemp("", "runner-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// HostFile is the content of a file on the host. info answers a query for its SHA-256.
func HostFile(info Info) Content {
	return Content{SHA256: info.Digest, text: info.Content, hasText: info.HasContent,
		Open: func(context.Context, runner.Writer) (Stream, error) {
			return Stream{Program: []string{"cat", "--", info.Path}}, nil
		}}
}

func showable(text string) bool {
	return len(text) <= DiffLimit && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

// ErrCorrupt is in the chain of the error for content that did not arrive with its SHA-256.
var ErrCorrupt = errors.New("the SHA-256 does not match")

const exitCorrupt = 91

// A killed shell runs no trap, so what an earlier write to the same place left is swept here.
const receiveFunctions = SHA256Function + readText + `export LC_ALL=C
at_hand=${RUNNER_TEXT+yes} wanted=$RUNNER_TEXT; unset RUNNER_TEXT
trap 'for left in "$stem".??????; do [ ! -e "$left" ] || rm -rf -- "$left"; done' EXIT
trap 'exit 1' HUP INT TERM PIPE
for stale in "${stem%-*}"-*.??????; do
	[ -e "$stale" ] && find "$stale" -prune -mmin +60 -exec rm -rf -- {} +
done
receive() {
	if [ "$at_hand" ]; then
		printf %s "$wanted" >"$1" 2>/dev/null && read_text "$1" && [ "$text" = "$wanted" ] && return
		program='printf %s "$wanted" | cat' # which says what went wrong
	fi
	eval "$program" >"$1" || exit
	if [ "$short" ]; then got=$(sha256sum <"$1"); else got=$(sha256_of "$1"); fi || exit
	[ "${got%% *}" = "$sha256" ] || { printf %s "${got%% *}"; exit 91; }
}
`

// Deliver runs a script that takes the content in. The script makes its scratch file or folder with
// mktemp "$stem.XXXXXX", which is beside the path near and is removed however the script ends,
// and calls the function receive with a file to fill and verify.
func (c Content) Deliver(ctx context.Context, h runner.Writer, near, script string, vars Vars) (runner.Result, error) {
	stream, err := c.Open(ctx, h)
	if err != nil {
		return runner.Result{}, err
	}
	folder, name := path.Split(near)
	if !path.IsAbs(folder) {
		folder = "./" + folder
	}
	stem := folder + ".runner-" + SHA256.Sum(name)[:8] + "-" + rand.Text()[:8]
	all := Vars{"stem": stem, "sha256": c.SHA256, "program": transport.Quote(stream.Program...), "short": Flag(c.hasText)}
	maps.Copy(all, vars)
	if stream.Reader != nil {
		defer stream.Reader.Close()
		all["program"] = "cat"
	}
	command := Script(receiveFunctions+script, all)
	command.Env = stream.Env
	// A user's validator may leave anything running, and a write in place must outlast a hang-up.
	command.Contained = c.hasText && vars["validate"] == "" && vars["unsafe"] == ""
	if command.Contained && len(c.text) <= smallText && !strings.Contains(c.text, "\x00") && stream.Reader != nil {
		command.Env = map[string]string{"RUNNER_TEXT": c.text}
	} else if stream.Reader != nil {
		command.Stdin = stream.Reader
	}
	result, err := h.Exec(ctx, command)
	switch {
	case err != nil:
		if !errors.Is(err, runner.ErrUnreachable) {
			sweeping, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			// The first error is the one to report; a later write sweeps what this misses.
			_ = h.Do(sweeping, Script(`rm -rf -- "$stem".??????`, Vars{"stem": stem}))
		}
		return result, err
	case result.Exit == exitCorrupt:
		return result, fmt.Errorf("%w: want %s, got %s", ErrCorrupt, c.SHA256, result.Stdout)
	}
	return result, withRemedy(runner.ExitError(command, result))
}

// LocalFiles is a file on the operator's machine, or those in a folder whose names have one of the endings.
func LocalFiles(name string, endings ...string) (files []string, err error) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return []string{name}, err
	}
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		if slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(entry.Name(), ending) }) {
			files = append(files, filepath.Join(name, entry.Name()))
		}
	}
	return files, err
}
