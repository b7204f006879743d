package lifecycle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"filippo.io/age"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// verified is an archive that has all that a restore needs. A run reads it once, so every step sees the same.
type verified struct {
	backup.Archive
	version versions.Version
	traces  backup.Traces
	spool   *os.File
}

func (v *verified) Close() error { return v.spool.Close() }

func (v *verified) caDigest() string { return certificateDigest(v.Files[backup.CAEntry]) }

func (a restoreArgs) open(ctx context.Context, h runner.Reader) (*verified, error) {
	file := h.PlaybookPath(a.Archive)
	return runner.Shared(ctx, h, "backup "+file, func() (*verified, error) {
		identities, err := a.identities(h)
		if err != nil {
			return nil, err
		}
		v, err := readArchive(h, file, identities)
		switch {
		case errors.Is(err, backup.ErrLocked):
			return nil, runner.Hint(fmt.Errorf("%s: %w", file, err), "set restore_identity to the file with its age key")
		case errors.Is(err, backup.ErrDamaged):
			return nil, runner.Hint(fmt.Errorf("%s: %w", file, err), "use another copy, or an older backup")
		case err != nil:
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		return v, nil
	})
}

func (a restoreArgs) identities(h runner.Reader) ([]age.Identity, error) {
	if a.Identity == "" {
		return nil, nil
	}
	if strings.Contains(a.Identity, "AGE-SECRET-KEY-") {
		h.Secret(a.Identity)
		return nil, errors.New("identity must be the path of a file, not the key itself")
	}
	text, err := os.ReadFile(h.PlaybookPath(a.Identity))
	if err != nil {
		return nil, err
	}
	identities, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil { // the parser's message may quote a key
		return nil, runner.Hint(fmt.Errorf("%s holds no age key", a.Identity), "name a file that age-keygen wrote")
	}
	return identities, nil
}

func readArchive(h runner.Reader, file string, identities []age.Identity) (*verified, error) {
	source, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	v := &verified{}
	if v.spool, err = hostfs.Spool(); err != nil {
		return nil, err
	}
	if v.Archive, err = backup.Read(source, identities, v.spool); err == nil {
		if err = v.checkComplete(h); err != nil {
			err = fmt.Errorf("%w: %w", backup.ErrDamaged, err)
		}
	}
	if err == nil {
		v.traces, err = backup.ReadTraces(v.Snapshot)
	}
	if err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

func (v *verified) checkComplete(h runner.Reader) (err error) {
	if v.version, err = versions.Parse(v.Version); err != nil {
		return err
	}
	d, err := cluster.DistributionName(v.Distribution).Find()
	if err != nil {
		return err
	}
	if err := d.CheckArchive(h, v.Archive); err != nil || v.EncryptionConfig == "" {
		return err
	}
	if !path.IsAbs(v.EncryptionConfig) {
		return errors.New("its encryption configuration has no absolute path")
	}
	return v.Require(backup.EncryptionEntry)
}
