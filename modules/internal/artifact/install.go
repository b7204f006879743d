package artifact

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"

	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// receipt is a host's record of what was installed at a place. With it, a later run from any
// machine can tell that nothing changed without asking upstream. Its first line names the
// artifact, and the others are as sha256sum prints them.
type receipt struct{ path, heading string }

func newReceipt(h runner.Reader, l location, place string, selection ...string) (receipt, error) {
	folder, err := hostfs.StateDir(h)
	if err != nil {
		return receipt{}, err
	}
	name := path.Base(l.Component) + "-" + hostfs.SHA256.Sum(fmt.Sprint(place, selection))[:12]
	heading := strings.TrimSpace("runner-artifact 1 " + l.String() + " " + l.SHA256)
	return receipt{path.Join(folder, "artifacts", name), heading}, nil
}

// Binary plans a single file at dest, with mode 0755. It takes one round trip, and no network if the
// file is in place. Otherwise planning gets the checksum, and the change downloads.
func (a Args) Binary(ctx context.Context, h runner.Reader, f File, dest string) ([]runner.Change, error) {
	return a.Install(ctx, h, f, dest, "0755")
}

// Install is Binary for a file with any mode.
func (a Args) Install(ctx context.Context, h runner.Reader, f File, dest string, mode hostfs.Mode) ([]runner.Change, error) {
	l, err := a.locate(ctx, h, f)
	if err != nil {
		return nil, err
	}
	record, err := newReceipt(h, l, dest)
	if err != nil {
		return nil, err
	}
	file := hostfs.File{Path: dest, Attrs: hostfs.Attrs{Mode: mode}}
	infos, err := hostfs.Inspect(ctx, h, file.Query(), hostfs.Read(record.path))
	if err != nil {
		return nil, err
	}
	installed, recorded := infos[0], infos[1]
	receiptFor := func(digest string) string { return record.heading + "\n" + digest + "  " + dest + "\n" }
	if installed.Kind == hostfs.Regular && recorded.Content == receiptFor(installed.Digest) {
		return file.Attrs.Changes(installed)
	}
	if file.Content, err = l.content(ctx, h); err != nil {
		return nil, err
	}
	changes, err := file.Changes(installed)
	if err != nil || file.Holds(installed) {
		return changes, err
	}
	recording, err := hostfs.TextFile(record.path, receiptFor(file.Content.SHA256), "0644").Changes(recorded)
	if err != nil {
		return nil, err
	}
	return []runner.Change{{Summary: "install " + l.String() + " as " + dest, Apply: func(ctx context.Context, h runner.Writer) error {
		return steps.Apply(ctx, h, append(changes, recording...)...)
	}}}, nil
}

// Content is a file on its way to the host.
func (a Args) Content(ctx context.Context, h runner.Reader, f File) (hostfs.Content, error) {
	l, err := a.locate(ctx, h, f)
	if err != nil {
		return hostfs.Content{}, err
	}
	return l.content(ctx, h)
}

// content settles the file's digest, which also proves that the release exists.
func (l location) content(ctx context.Context, h runner.Reader) (hostfs.Content, error) {
	if l.folder && l.onNode {
		return hostfs.Content{}, runner.Hint(errors.New("a node cannot download from a folder on the operator's machine"),
			"give artifact_source a URL, or leave artifact_download at controller")
	}
	digest, err := l.digest(ctx, h)
	if err == nil && l.folder {
		_, err = l.localCopy(ctx, h, digest)
	}
	return hostfs.Content{SHA256: digest, Open: func(ctx context.Context, h runner.Writer) (hostfs.Stream, error) {
		if l.onNode {
			return l.openOnNode(ctx, h.Reader)
		}
		name, err := l.localCopy(ctx, h.Reader, digest)
		if err != nil {
			return hostfs.Stream{}, err
		}
		runner.Progress(ctx, "sending %s", l)
		file, err := os.Open(name)
		return hostfs.Stream{Reader: file}, err
	}}, err
}

// openOnNode prefers the node's own curl or GNU wget; BusyBox's may lack time-outs and TLS. Without
// them, or with credentials that must stay off a command line, the node still makes the connection,
// but the bytes pass through runner.
func (l location) openOnNode(ctx context.Context, h runner.Reader) (hostfs.Stream, error) {
	runner.Progress(ctx, "downloading %s", l)
	settings, err := egress.Read(ctx, h)
	if err != nil {
		return hostfs.Stream{}, err
	}
	found, err := h.Read(ctx, runner.Command{Script: "command -v curl || { wget --version >/dev/null 2>&1 && command -v wget; }"})
	if err != nil {
		return hostfs.Stream{}, err
	}
	seconds := strconv.Itoa(int(stall.Seconds()))
	if address, err := url.Parse(l.address); err == nil && address.User == nil {
		switch path.Base(strings.TrimSpace(found.Stdout)) {
		case "curl":
			return hostfs.Stream{Env: settings.Environment(), Program: []string{"curl", "-gfsSL", "--connect-timeout", seconds, "--speed-limit", "1", "--speed-time", seconds, "--url", l.address}}, nil
		case "wget":
			return hostfs.Stream{Env: settings.Environment(), Program: []string{"wget", "-nv", "-t", "1", "-T", seconds, "-O", "-", "--", l.address}}, nil
		}
	}
	body, err := httpclient.Get(ctx, nodeClient(h, settings), l.address)
	if err != nil {
		return hostfs.Stream{}, explain(fmt.Errorf("download %s: %w", httpclient.Redact(l.address), err))
	}
	return hostfs.Stream{Reader: body}, nil
}
