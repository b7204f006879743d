package artifact

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// cache is a folder that holds downloads under their SHA-256, and the SHA-256 of each address.
type cache string

func openCache() (cache, error) {
	base, err := os.UserCacheDir()
	folder := filepath.Join(base, "runner", "artifacts")
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return "", runner.Hint(fmt.Errorf("open the download cache: %w", err), "set XDG_CACHE_HOME to a folder that you can write")
	}
	return cache(folder), nil
}

func (c cache) blob(digest string) string { return filepath.Join(string(c), "sha256-"+digest) }

func (c cache) note(l location) string {
	return filepath.Join(string(c), "address-"+hostfs.SHA256.Sum(l.String()+" "+httpclient.Redact(l.address)))
}

// holds reads the file again, since a disk can spoil it too.
func (c cache) holds(digest string) bool {
	if digest == "" {
		return false
	}
	found, err := hashFile(c.blob(digest))
	return err == nil && found == digest
}

// recall is the digest that a location last had, or "".
func (c cache) recall(l location) string {
	noted, err := os.ReadFile(c.note(l))
	if err != nil || !isDigest(string(noted), sha256Digits) {
		return ""
	}
	return string(noted)
}

func (c cache) remember(l location, digest string) error {
	return c.write(strings.NewReader(digest), func(string) (string, error) { return c.note(l), nil })
}

// write takes in body, and keeps it only if all of it came and place names a path for its digest.
func (c cache) write(body io.Reader, place func(digest string) (string, error)) error {
	partial, err := os.CreateTemp(string(c), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	digest := hostfs.SHA256.New()
	if _, err := io.Copy(io.MultiWriter(partial, digest), body); err != nil {
		return err
	}
	if err := partial.Close(); err != nil {
		return err
	}
	name, err := place(hostfs.Hex(digest))
	if err != nil {
		return err
	}
	return os.Rename(partial.Name(), name)
}

func hashFile(name string) (string, error) {
	content, err := hostfs.LocalFile(name)
	return content.SHA256, err
}
