package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Keeping is a source that also hands keep each small file that is read through it, checksum files included.
func (a Args) Keeping(keep func(File, []byte)) Args {
	a.keep = &keep
	return a
}

// Keep hands over a small file that came by other means.
func (a Args) Keep(f File, content []byte) {
	if a.keep != nil {
		(*a.keep)(f, content)
	}
}

// Unkept is the source without its keeper.
func (a Args) Unkept() Args {
	a.keep = nil
	return a
}

// IsMissing reports whether the source has clearly said that it has no such file.
func IsMissing(err error) bool {
	refusal, _ := errors.AsType[httpclient.StatusError](err)
	return refusal.Code == http.StatusNotFound || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnlisted) || errors.Is(err, ErrNotInBundle)
}

// Digest is the SHA-256 that the source publishes for a file.
func (a Args) Digest(ctx context.Context, h runner.Reader, f File) (string, error) {
	l, err := a.locate(ctx, h, f)
	if err != nil {
		return "", err
	}
	if l.onNode = false; l.bundle != nil || l.SHA256 != "" || l.Checksums == "" {
		return l.digest(ctx, h)
	}
	checksums, err := runner.Shared(ctx, h, "checksums "+l.checksums, func() ([]byte, error) { return l.readChecksums(ctx, h) })
	if err != nil {
		return "", err
	}
	a.Keep(File{Component: f.Component, Version: f.Version, Name: f.Checksums}, checksums)
	return l.pick(checksums)
}

// LocalCopy is the path of the verified file on the operator's machine.
func (a Args) LocalCopy(ctx context.Context, h runner.Reader, f File) (string, error) {
	l, err := a.locate(ctx, h, f)
	if err != nil {
		return "", err
	}
	l.onNode = false
	digest, err := l.digest(ctx, h)
	if err != nil {
		return "", err
	}
	return l.localCopy(ctx, h, digest)
}

// Save leaves the whole, verified file at partial. What an earlier try left there is not fetched again.
func (a Args) Save(ctx context.Context, h runner.Reader, f File, digest, partial string) error {
	l, err := a.locate(ctx, h, f)
	if err != nil {
		return err
	}
	runner.Progress(ctx, "downloading %s", l)
	if l.folder {
		return explain(copyVerified(l.address, digest, partial))
	}
	if store, err := openCache(); err == nil && copyVerified(store.blob(digest), digest, partial) == nil {
		return nil
	}
	if err := Resume(ctx, httpclient.Local(stall), l.address, digest, partial); err != nil {
		return explain(fmt.Errorf("download %s: %w", httpclient.Redact(l.address), err))
	}
	return nil
}

func copyVerified(from, digest, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := openPartial(to, os.O_TRUNC)
	if err != nil {
		return err
	}
	defer target.Close()
	sum := hostfs.SHA256.New()
	if _, err := io.Copy(io.MultiWriter(target, sum), source); err != nil {
		return err
	}
	if err := mismatch(digest, hostfs.Hex(sum)); err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return target.Sync()
}
