package lifecycle

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

type backupArgs struct {
	Snapshot   string   `yaml:"snapshot" doc:"The snapshot's path on this server, as etcd_snapshot returns it."`
	Dir        string   `yaml:"dir" var:"backup_dir"`
	Recipients []string `yaml:"recipients" var:"backup_recipients"`
}

func (a backupArgs) Validate() error {
	_, err := a.recipients()
	return err
}

func (a backupArgs) recipients() (all []age.Recipient, err error) {
	for i, text := range a.Recipients {
		parsed, err := age.ParseRecipients(strings.NewReader(text))
		if err != nil { // it may be a secret key, given by mistake, so it is not quoted
			return nil, runner.Hint(fmt.Errorf("recipient %d is no public key of age", i+1), "give what age-keygen -y prints")
		}
		all = append(all, parsed...)
	}
	return all, nil
}

type backupValues struct {
	Path string `yaml:"path"`
}

func planBackup(ctx context.Context, h runner.Reader, a backupArgs) (runner.Plan, error) {
	recipients, _ := a.recipients() // Validate has checked them
	n, err := findNode(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	} else if n.Role != cluster.Server {
		return runner.Plan{}, errors.New("the host is no Kubernetes server")
	}
	archive, err := n.describe(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	name := fmt.Sprintf("%s-%s.tar.gz", n.Distribution, archive.Created.Format("20060102T150405Z"))
	if len(recipients) > 0 {
		name += ".age"
	} else {
		h.Warn("the archive is not encrypted, and gives full control of the cluster; set backup_recipients to encrypt it")
	}
	values := backupValues{filepath.Join(h.PlaybookPath(a.Dir), name)}
	plan := runner.Plan{Values: values}
	plan.Add(runner.Change{Summary: "save the backup as " + values.Path, Apply: func(ctx context.Context, h runner.Writer) error {
		spool, err := hostfs.Spool()
		if err != nil {
			return err
		}
		defer spool.Close()
		if archive.Snapshot, err = fetchSnapshot(ctx, h, a.Snapshot, spool); err != nil {
			return fmt.Errorf("fetch %s: %w", a.Snapshot, err)
		}
		// Saved first: a backup that takes some work to restore is better than none.
		if err := archive.Save(values.Path, recipients); err != nil {
			return err
		}
		if err := n.observed.CheckBackup(ctx, h, archive, a.Snapshot); err != nil {
			return fmt.Errorf("%s is saved, but restore.yaml could not restore it: %w", values.Path, err)
		}
		return nil
	}})
	if a.Snapshot == "" {
		plan.Deferred = runner.Hint(errors.New("there is no snapshot yet"), "give the path that etcd_snapshot returns")
	}
	return plan, nil
}

// fetchSnapshot also unpacks what etcd-snapshot-compress makes, behind it in the spool.
func fetchSnapshot(ctx context.Context, h runner.Writer, path string, spool *os.File) (*io.SectionReader, error) {
	if err := h.Do(ctx, runner.Command{Args: []string{"cat", "--", path}, Stdout: spool}); err != nil {
		return nil, err
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err != nil || !strings.HasSuffix(path, ".zip") {
		return io.NewSectionReader(spool, 0, size), err
	}
	zipped, err := zip.NewReader(spool, size)
	if err != nil {
		return nil, err
	} else if len(zipped.File) != 1 {
		return nil, fmt.Errorf("it holds %d files, not one", len(zipped.File))
	}
	content, err := zipped.File[0].Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	unpacked, err := io.Copy(spool, content)
	return io.NewSectionReader(spool, size, unpacked), err
}

// describe reads all of an archive but the snapshot.
func (n node) describe(ctx context.Context, h runner.Reader) (a backup.Archive, err error) {
	version, err := n.version()
	if err != nil {
		return a, err
	}
	a.Files = map[string]string{}
	a.Manifest = backup.Manifest{Distribution: string(n.Distribution), Version: version.String(), Created: time.Now().UTC().Truncate(time.Second), Server: h.Name()}
	if a.Cluster, err = readIdentity(ctx, h); err != nil {
		return a, err
	}
	wanted, err := n.observed.DescribeBackup(&a.Manifest)
	if err != nil {
		return a, err
	}
	if a.EncryptionConfig != "" {
		wanted = append(wanted, cluster.BackupFile{Entry: backup.EncryptionEntry, Path: a.EncryptionConfig})
	}
	files, err := hostfs.ReadAll(ctx, h, lists.Map(wanted, func(file cluster.BackupFile) string { return file.Path })...)
	for i, file := range files {
		if file.Content != "" {
			a.Files[wanted[i].Entry] = file.Content
		} else if !wanted[i].Optional {
			err = errors.Join(err, fmt.Errorf("%s is missing or empty, and the snapshot is of no use without it", wanted[i].Path))
		}
	}
	return a, err
}

// version is that of the binary on the disk.
func (n node) version() (versions.Version, error) {
	if n.BinaryVersion == "" {
		return versions.Version{}, fmt.Errorf("%s --version names no release", n.Distribution.Traits().BinaryName)
	}
	return versions.Parse(n.BinaryVersion)
}
