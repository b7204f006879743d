package artifact

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Bytes returns a small file, such as a chart or a manifest, on the operator's machine. One for which
// no digest is published is taken as it comes, if check (which may be nil) accepts it, and is then
// cached for its version.
func (a Args) Bytes(ctx context.Context, h runner.Reader, f File, check func([]byte) error) ([]byte, error) {
	l, err := a.locate(ctx, h, f)
	if err != nil {
		return nil, err
	}
	l.onNode = false
	accept := func(data []byte) error {
		if check == nil {
			return nil
		}
		if err := check(data); err != nil {
			return fmt.Errorf("%s: %w", l, err)
		}
		return nil
	}
	name := l.address
	switch {
	case l.bundle != nil || l.SHA256 != "" || l.Checksums != "":
		var digest string
		if digest, err = l.digest(ctx, h); err == nil {
			name, err = l.localCopy(ctx, h, digest)
		}
	case !l.folder:
		name, err = once(ctx, h, "unverified "+l.String()+" "+l.address, func() (string, error) { return l.unverifiedCopy(ctx, accept) })
	}
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, explain(err)
	}
	if err := accept(data); err != nil {
		return nil, err
	}
	a.Keep(f, data)
	return data, nil
}

func (l location) unverifiedCopy(ctx context.Context, accept func([]byte) error) (string, error) {
	store, err := openCache()
	if err != nil {
		return "", err
	}
	if digest := store.recall(l); store.holds(digest) {
		return store.blob(digest), nil
	}
	runner.Progress(ctx, "downloading %s", l)
	data, err := readAll(ctx, httpclient.Local(stall), l.address)
	if err != nil {
		return "", err
	}
	if err := accept(data); err != nil {
		return "", err
	}
	digest := hostfs.SHA256.Sum(string(data))
	if err := store.write(bytes.NewReader(data), func(string) (string, error) { return store.blob(digest), nil }); err != nil {
		return "", err
	}
	return store.blob(digest), store.remember(l, digest)
}
