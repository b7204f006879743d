package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"filippo.io/age"

	"example.com/runner/modules/internal/hostfs"
)

var (
	// ErrDamaged is in the chain of the error for an archive that is not as it was written.
	ErrDamaged = errors.New("the archive is damaged")
	// ErrLocked means that the archive is encrypted, and no identity opens it.
	ErrLocked = errors.New("the archive is encrypted, and no key that was given opens it")
)

// Scratch is an empty file that takes the snapshot.
type Scratch interface {
	io.Writer
	io.ReaderAt
}

// Read unpacks an archive and verifies all of it.
func Read(source io.Reader, identities []age.Identity, scratch Scratch) (Archive, error) {
	plain, err := decrypt(bufio.NewReader(source), identities)
	if err != nil {
		return Archive{}, err
	}
	a, err := unpack(plain, scratch)
	if _, local := errors.AsType[*fs.PathError](err); err != nil && !local && a.Format <= Format {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return a, err
}

func decrypt(source *bufio.Reader, identities []age.Identity) (io.Reader, error) {
	const magic = "age-encryption.org/"
	if start, _ := source.Peek(len(magic)); string(start) != magic { // a failure shows in the next read
		return source, nil
	}
	if len(identities) == 0 {
		return nil, ErrLocked
	}
	plain, err := age.Decrypt(source, identities...)
	if _, locked := errors.AsType[*age.NoIdentityMatchError](err); locked {
		return nil, ErrLocked
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return plain, nil
}

func unpack(source io.Reader, scratch Scratch) (a Archive, err error) {
	zipped, err := gzip.NewReader(source)
	if err != nil {
		return a, err
	}
	packed := tar.NewReader(zipped)
	if a.Manifest, err = readManifest(packed); err != nil {
		return a, err
	}
	a.Files = map[string]string{}
	for missing := maps.Clone(a.SHA256); ; {
		header, err := packed.Next()
		if errors.Is(err, io.EOF) && len(missing) == 0 {
			break
		} else if errors.Is(err, io.EOF) {
			return a, fmt.Errorf("it lacks %s", strings.Join(slices.Sorted(maps.Keys(missing)), ", "))
		} else if err != nil {
			return a, err
		}
		want, listed := missing[header.Name]
		if !listed || header.Name != snapshotName && header.Size > largestFile {
			return a, fmt.Errorf("its entry %q is not one that the manifest lists", header.Name)
		}
		delete(missing, header.Name)
		if got, err := a.take(header, packed, scratch); err != nil {
			return a, err
		} else if got != want {
			return a, fmt.Errorf("%s does not have its checksum", header.Name)
		}
	}
	// gzip and age each verify their last part only when it is read.
	if _, err := io.Copy(io.Discard, zipped); err != nil {
		return a, err
	}
	if a.Snapshot.Size() <= sha256.Size {
		return a, errors.New("the snapshot is empty")
	}
	return a, CopySnapshot(io.Discard, a.OpenSnapshot())
}

func (a *Archive) take(header *tar.Header, content io.Reader, scratch Scratch) (sum string, err error) {
	var text strings.Builder
	if header.Name == snapshotName {
		a.Snapshot = io.NewSectionReader(scratch, 0, header.Size)
		sum, _, err = hostfs.SHA256.SumOf(io.TeeReader(content, scratch))
		return sum, err
	}
	sum, _, err = hostfs.SHA256.SumOf(io.TeeReader(content, &text))
	a.Files[header.Name] = text.String()
	return sum, err
}

func readManifest(packed *tar.Reader) (m Manifest, err error) {
	header, err := packed.Next()
	if err != nil {
		return m, err
	}
	if header.Name != manifestName {
		return m, errors.New("it does not start with " + manifestName)
	}
	err = json.NewDecoder(io.LimitReader(packed, largestFile)).Decode(&m)
	switch {
	case m.Format > Format:
		return m, fmt.Errorf("the archive has format %d, and this runner reads up to %d; use the newer runner that wrote it", m.Format, Format)
	case err != nil:
		return m, fmt.Errorf("%s: %w", manifestName, err)
	case m.Format < 1 || m.SHA256[snapshotName] == "" || len(m.SHA256) > mostFiles:
		return m, errors.New(manifestName + " is not that of a backup")
	}
	return m, nil
}

// CopySnapshot fails unless the stream ends with the SHA-256 of all before it, which is how etcd ends a snapshot.
func CopySnapshot(w io.Writer, stream io.Reader) error {
	digest := sha256.New()
	var tail bytes.Buffer
	for {
		_, err := io.CopyN(io.MultiWriter(w, &tail), stream, 1<<20)
		digest.Write(tail.Next(max(0, tail.Len()-sha256.Size)))
		switch {
		case errors.Is(err, io.EOF) && bytes.Equal(tail.Bytes(), digest.Sum(nil)):
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("the snapshot does not end with etcd's checksum")
		case err != nil:
			return err
		}
	}
}
