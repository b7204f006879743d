package backup

import (
	"context"
	"encoding/json"
	"fmt"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	// UnfinishedNote is in the first server's StagingDir from before a restore stops anything until the snapshot is loaded.
	UnfinishedNote = "unfinished"
	// StagedSnapshot lies beside it.
	StagedSnapshot = "snapshot.db"

	// ResetFirst is the remedy for a host that holds something else than the archive needs.
	ResetFirst = "to give up what the host has, run reset.yaml first"

	stagedName   = "cluster.json"
	stagedFormat = 1
)

// StagingDir is where a restore keeps its files on a server.
func StagingDir(h runner.Reader) (string, error) {
	folder, err := hostfs.StateDir(h)
	return folder + "/restore", err
}

// Staged says which cluster an unfinished restore is bringing back.
type Staged struct {
	Format int `json:"format"`
	// CADigest is the SHA-256 of the cluster's CA certificate.
	CADigest string `json:"authority"`
	// Settings are what k3s or RKE2 is installed with, in place of the defaults for a new cluster.
	Settings Settings `json:"settings,omitempty"`
}

// File is the record in the first server's StagingDir.
func (s Staged) File(dir string) (hostfs.File, error) {
	s.Format = stagedFormat
	text, err := json.MarshalIndent(s, "", "  ")
	return hostfs.SecretFile(dir+"/"+stagedName, string(text)+"\n"), err
}

// ReadStaged gives the zero Staged unless a restore is unfinished and has left that record.
func ReadStaged(ctx context.Context, h runner.Reader) (s Staged, unfinished bool, err error) {
	dir, err := StagingDir(h)
	if err != nil {
		return s, false, err
	}
	files, err := hostfs.Inspect(ctx, h, hostfs.Stat(dir+"/"+UnfinishedNote), hostfs.Read(dir+"/"+stagedName))
	if err != nil || !files[0].Exists() {
		return s, false, err
	} else if !files[1].Exists() {
		return s, true, nil
	}
	if err := json.Unmarshal([]byte(files[1].Content), &s); err != nil {
		return s, true, fmt.Errorf("read %s: %w", files[1].Path, err)
	} else if s.Format != stagedFormat {
		return s, true, runner.Hint(fmt.Errorf("%s has format %d, not %d", files[1].Path, s.Format, stagedFormat),
			"use the newer runner that wrote it")
	}
	return s, true, nil
}
