// Package backup is the format of a cluster's backup: a gzipped tar, optionally encrypted with age.
package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/internal/hostfs"
)

// Format is the version that this release writes. It reads every earlier one too.
const Format = 2

const (
	manifestName = "manifest.json"
	snapshotName = "snapshot.db"
	// largestFile bounds the entries that are held in memory, and mostFiles their number.
	largestFile = 1 << 20
	mostFiles   = 64
)

// The entries that an archive of any distribution may have.
const (
	CAEntry         = "pki/ca.crt"
	EncryptionEntry = "encryption-config.yaml"
)

// Settings are keys of config.yaml, with their values.
type Settings map[string][]string

// Manifest is the archive's first entry.
type Manifest struct {
	Format       int       `json:"format"`
	Distribution string    `json:"distribution"`
	Version      string    `json:"version"`
	Created      time.Time `json:"created"`
	Server       string    `json:"server"`
	// Cluster is zero in format 1.
	Cluster Identity `json:"cluster"`
	// Settings are those that a cluster of k3s or RKE2 cannot change, and AdoptedSettings the cluster-wide ones that the inventory
	// did not give. Format 1 has neither. kubeadm's are in its record.
	Settings        Settings `json:"settings,omitempty"`
	AdoptedSettings Settings `json:"adopted_settings,omitempty"`
	// EtcdImage is kubeadm's.
	EtcdImage string `json:"etcd_image,omitempty"`
	// EncryptionConfig is the path of a file of the user's with the API server's encryption keys.
	EncryptionConfig string `json:"encryption_config,omitempty"`
	// SHA256 has every other entry.
	SHA256 map[string]string `json:"sha256"`
}

// Archive is a backup's content.
type Archive struct {
	Manifest
	// Files are the token or keys that the snapshot needs.
	Files    map[string]string
	Snapshot *io.SectionReader
}

// SnapshotSHA256 is known for an archive that was read.
func (a Archive) SnapshotSHA256() string { return a.SHA256[snapshotName] }

// Require refuses an archive in which one of the entries is missing or empty.
func (a Archive) Require(entries ...string) error {
	for _, entry := range entries {
		if a.Files[entry] == "" {
			return errors.New("it lacks " + entry)
		}
	}
	return nil
}

// OpenSnapshot reads the snapshot from its start.
func (a Archive) OpenSnapshot() io.Reader {
	return io.NewSectionReader(a.Snapshot, 0, a.Snapshot.Size())
}

// Write packs the archive, without encryption. It fills in the format and the checksums.
func (a Archive) Write(w io.Writer) (err error) {
	a.Format, a.SHA256 = Format, map[string]string{}
	for name, content := range a.Files {
		a.SHA256[name] = hostfs.SHA256.Sum(content)
	}
	if a.SHA256[snapshotName], _, err = hostfs.SHA256.SumOf(a.OpenSnapshot()); err != nil {
		return err
	}
	manifest, err := json.MarshalIndent(a.Manifest, "", "  ")
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(w)
	packed := tar.NewWriter(zipped)
	add := func(name string, size int64, content io.Reader) {
		if err == nil {
			err = packed.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: size, ModTime: a.Created})
		}
		if err == nil {
			_, err = io.Copy(packed, content)
		}
	}
	add(manifestName, int64(len(manifest)), bytes.NewReader(manifest))
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		add(name, int64(len(a.Files[name])), strings.NewReader(a.Files[name]))
	}
	add(snapshotName, a.Snapshot.Size(), a.OpenSnapshot())
	return errors.Join(err, packed.Close(), zipped.Close())
}
