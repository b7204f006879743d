package artifact

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/singleflight"

	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

const (
	stall = 30 * time.Second
	// A checksum file, a chart or a manifest is far smaller.
	memoryLimit = 64 << 20
)

// once is runner.Shared, except that the hosts that wait for a download also share its failure.
func once(ctx context.Context, h runner.Reader, key string, create func() (string, error)) (string, error) {
	flights, err := runner.Shared(ctx, h, "artifact flights", func() (*singleflight.Group, error) { return &singleflight.Group{}, nil })
	if err != nil {
		return "", err
	}
	for {
		flight := flights.DoChan(key, func() (any, error) {
			made, err := runner.Shared(ctx, h, "artifact "+key, create)
			if err != nil && ctx.Err() != nil {
				return "", errAbandoned
			}
			return made, err
		})
		select {
		case result := <-flight:
			if !errors.Is(result.Err, errAbandoned) {
				return result.Val.(string), result.Err
			}
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
	}
}

// errAbandoned means that the task that was downloading has ended, so another must take over.
var errAbandoned = errors.New("abandoned")

// get hands an address's body to take, and tries again after a fault that may pass.
func get(ctx context.Context, client *http.Client, address string, take func(io.Reader) error) error {
	err := httpclient.Download{Send: client.Do, Address: address, Retryable: retryable, Take: func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return httpclient.Refusal(response)
		}
		return take(response.Body)
	}}.Run(ctx)
	if err != nil {
		return explain(fmt.Errorf("download %s: %w", httpclient.Redact(address), err))
	}
	return nil
}

func retryable(err error) bool {
	if refusal, ok := errors.AsType[httpclient.StatusError](err); ok {
		return refusal.Code >= 500 || refusal.Code == http.StatusTooManyRequests
	}
	return !errors.Is(err, hostfs.ErrCorrupt) && !errors.Is(err, runner.ErrUnreachable)
}

func explain(err error) error {
	refusal, _ := errors.AsType[httpclient.StatusError](err)
	_, distrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, local := errors.AsType[*fs.PathError](err)
	switch {
	case distrusted:
		return runner.Hint(err, "name a private certificate authority in SSL_CERT_FILE for this machine, and in node_ca_files for the nodes")
	case refusal.Code == http.StatusNotFound || errors.Is(err, fs.ErrNotExist):
		return runner.Hint(err, "check the version; an artifact_source must hold COMPONENT/VERSION/FILE")
	case errors.Is(err, hostfs.ErrCorrupt):
		return runner.Hint(err, "nothing was installed; the source, or a proxy on the way, serves a file other than the published one")
	case retryable(err) && !local:
		return runner.Hint(err, "set https_proxy if there is a proxy, or artifact_source to use a mirror or a folder")
	}
	return err
}

func readAll(ctx context.Context, client *http.Client, address string) (data []byte, err error) {
	err = get(ctx, client, address, func(body io.Reader) (err error) {
		data, err = io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), memoryLimit))
		return err
	})
	return data, err
}

// nodeClient trusts the node's authorities even before they are installed there, as in a preflight.
func nodeClient(h runner.Reader, s egress.Settings) *http.Client {
	return httpclient.OnHost(h, httpclient.HostOptions{Stall: stall, Environment: s.Environment(), Authorities: s.Authorities})
}

func (l location) readChecksums(ctx context.Context, h runner.Reader) ([]byte, error) {
	switch {
	case l.folder:
		checksums, err := os.ReadFile(l.checksums)
		return checksums, explain(err)
	case l.onNode:
		settings, err := egress.Read(ctx, h)
		if err != nil {
			return nil, err
		}
		return readAll(ctx, nodeClient(h, settings), l.checksums)
	}
	return readAll(ctx, httpclient.Local(stall), l.checksums)
}

// digest is the SHA-256 that the file must have.
func (l location) digest(ctx context.Context, h runner.Reader) (string, error) {
	switch {
	case l.bundle != nil:
		entry, err := l.listed()
		return entry.SHA256, err
	case l.SHA256 != "":
		return l.SHA256, nil
	case l.Checksums == "":
		return "", fmt.Errorf("%s has no published checksum to verify it with", l)
	case l.folder || l.onNode:
		checksums, err := l.readChecksums(ctx, h)
		if err != nil {
			return "", err
		}
		return l.pick(checksums)
	}
	return once(ctx, h, "digest "+l.address, func() (string, error) {
		store, err := openCache()
		if err != nil {
			return "", err
		}
		checksums, err := l.readChecksums(ctx, h)
		if err != nil {
			if known := store.recall(l); known != "" && retryable(err) && ctx.Err() == nil {
				return known, nil
			}
			return "", err
		}
		digest, err := l.pick(checksums)
		if err != nil {
			return "", err
		}
		return digest, store.remember(l, digest)
	})
}

func (l location) pick(checksums []byte) (string, error) {
	digest, err := FindDigest(string(checksums), l.name(), sha256Digits)
	if err != nil {
		return "", fmt.Errorf("%s/%s/%s: %w", l.Component, l.Version, l.Checksums, err)
	}
	return digest, nil
}

func mismatch(want, got string) error {
	if want == got {
		return nil
	}
	return fmt.Errorf("%w: want %s, got %s", hostfs.ErrCorrupt, want, got)
}

// localCopy is the path of the verified file on the operator's machine.
func (l location) localCopy(ctx context.Context, h runner.Reader, digest string) (string, error) {
	return once(ctx, h, "file "+l.address+" "+digest, func() (string, error) {
		if l.folder {
			found, err := hashFile(l.address)
			if err != nil {
				return "", l.explain(err)
			}
			if err := mismatch(digest, found); err != nil {
				return "", l.explain(fmt.Errorf("%s: %w", l.address, err))
			}
			return l.address, nil
		}
		store, err := openCache()
		if err != nil || store.holds(digest) {
			return store.blob(digest), err
		}
		runner.Progress(ctx, "downloading %s", l)
		return store.blob(digest), get(ctx, httpclient.Local(stall), l.address, func(body io.Reader) error {
			return store.write(body, func(found string) (string, error) { return store.blob(digest), mismatch(digest, found) })
		})
	})
}
