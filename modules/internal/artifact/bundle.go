package artifact

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// FromInventory is the source that the host's variables name, for a module without the argument.
func FromInventory(h runner.Reader) (a Args, err error) {
	_, err = h.Var("artifact_source", &a.ArtifactSource)
	return a, err
}

// Bundle is the manifest of the source, or nil if that is no bundle. A server is asked only if the
// source names the manifest, since an unchanged run must work while a plain mirror is down.
func (a Args) Bundle(ctx context.Context, h runner.Reader) (*Manifest, error) {
	source, err := a.source(h)
	if err != nil || !source.folder && !source.namesManifest {
		return nil, err
	}
	return runner.Shared(ctx, h, fmt.Sprint("bundle ", source), func() (m *Manifest, err error) {
		if source.folder {
			m, err = ReadManifest(source.root)
		} else {
			m, err = fetchManifest(ctx, source.root+"/"+ManifestName)
		}
		switch {
		case err != nil:
			return nil, err
		case m != nil:
			return m, m.CheckFinished()
		case source.namesManifest:
			return nil, fmt.Errorf("%s has no %s", source.root, ManifestName)
		}
		return nil, nil
	})
}

// ReadManifest is nil for a folder that has none.
func ReadManifest(folder string) (*Manifest, error) {
	name := filepath.Join(folder, ManifestName)
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m, err := parseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return m, nil
}

func fetchManifest(ctx context.Context, address string) (*Manifest, error) {
	text, err := readAll(ctx, httpclient.Local(stall), address)
	if err != nil {
		return nil, err
	}
	m, err := parseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", httpclient.Redact(address), err)
	}
	return m, nil
}

// HidesBundle reports whether the source is a server that has a manifest and does not name it.
func (a Args) HidesBundle(ctx context.Context, h runner.Reader) bool {
	source, err := a.source(h)
	if err != nil || source.root == "" || source.folder || source.namesManifest {
		return false
	}
	found, _ := runner.Shared(ctx, h, "hidden bundle "+source.root, func() (bool, error) {
		_, err := sizeAt(ctx, httpclient.Local(3*time.Second), source.root+"/"+ManifestName)
		return err == nil, nil
	})
	return found
}

// sizeAt is -1 if the server does not say.
func sizeAt(ctx context.Context, client *http.Client, address string) (int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address, nil)
	if err != nil {
		return 0, httpclient.Cause(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, httpclient.Cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, httpclient.Refusal(response)
	}
	return response.ContentLength, nil
}

// listed is the file's entry in the bundle.
func (l location) listed() (Entry, error) {
	entry, found := l.bundle.Files[l.String()]
	if !found || l.SHA256 != "" && l.SHA256 != entry.SHA256 {
		return entry, NotInBundle(strings.TrimSpace(l.String() + " " + l.SHA256))
	}
	return entry, nil
}

// CheckBundled proves that a bundle has a file: a folder by the file's digest, and a server by its size.
func (a Args) CheckBundled(ctx context.Context, h runner.Reader, f File) error {
	l, err := a.locate(ctx, h, f)
	if err != nil {
		return err
	}
	entry, err := l.listed()
	if err != nil {
		return err
	}
	if l.folder {
		_, err = l.localCopy(ctx, h, entry.SHA256)
		return err
	}
	size, err := sizeAt(ctx, httpclient.Retrying(httpclient.Local(stall)), l.address)
	if err == nil && size >= 0 && size != entry.Size {
		err = fmt.Errorf("it has %d bytes, not %d", size, entry.Size)
	}
	if err != nil {
		return l.explain(fmt.Errorf("%s: %w", httpclient.Redact(l.address), err))
	}
	return nil
}

// explain blames the copy of a bundle for a file that its manifest lists.
func (l location) explain(err error) error {
	if l.bundle != nil && (IsMissing(err) || errors.Is(err, hostfs.ErrCorrupt)) {
		return runner.Hint(err, "this copy of the bundle is damaged; runner bundle --verify lists the files to copy again")
	}
	return explain(err)
}

// HostArchitecture asks the host once a run.
func HostArchitecture(ctx context.Context, h runner.Reader) (string, error) {
	return runner.Shared(ctx, h, "architecture of "+h.Name(), func() (string, error) {
		machine, err := h.Output(ctx, "uname", "-m")
		if err != nil {
			return "", err
		}
		return Architecture(machine)
	})
}

// ArchivesFor lists the bundle's image archives that belong on the host.
func (m *Manifest) ArchivesFor(ctx context.Context, h runner.Reader, server bool) ([]Archive, error) {
	architecture, err := HostArchitecture(ctx, h)
	if err == nil {
		err = m.CheckArchitecture(architecture)
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(m.Archives), func(a Archive) bool { return !a.suits(architecture, server) }), nil
}

// CheckArchitecture refuses one that the bundle was not made for.
func (m *Manifest) CheckArchitecture(architecture string) error {
	if slices.Contains(m.Architectures, architecture) {
		return nil
	}
	return runner.Hint(fmt.Errorf("%w the architecture %s: it was made for %s", ErrNotInBundle, architecture, strings.Join(m.Architectures, ", ")),
		"add it to bundle_architectures, or give --arch, and run runner bundle again")
}
