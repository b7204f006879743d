package lifecycle

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/rancher"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// The names of an archive's entries, beside the snapshot and kubeadmKeys.
const (
	tokenEntry      = "token"
	authorityEntry  = "pki/ca.crt"
	recordEntry     = "runner.json"
	encryptionEntry = "encryption-config.yaml"
	// secretKeysEntry is the file in which k3s and RKE2 keep their keys for Secrets. The snapshot has a copy only if they made it when
	// the cluster was founded, or rotated it since.
	secretKeysEntry = "cred/encryption-config.json"
)

// kubeadmKeys are what all servers share. kubeadm makes the rest from them.
var kubeadmKeys = []string{"ca.crt", "ca.key", "sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key"}

type backupArgs struct {
	Snapshot   string   `yaml:"snapshot" doc:"The snapshot's path on this server, as etcd_snapshot returns it."`
	Dir        string   `yaml:"dir" default:"backups" doc:"The folder on the operator's machine. The archive is named after the distribution and the time."`
	Recipients []string `yaml:"recipients" doc:"Public keys of age, such as age1..., to encrypt the archive for."`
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
	recipients, err := a.recipients()
	if err != nil {
		return runner.Plan{}, err
	}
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
		if err := n.proveRestorable(ctx, h, archive, a.Snapshot); err != nil {
			return fmt.Errorf("%s is saved, but restore.yaml could not restore it: %w", values.Path, err)
		}
		return nil
	}})
	if a.Snapshot == "" {
		plan.Deferred = runner.Hint(errors.New("there is no snapshot yet"), "give the path that etcd_snapshot returns")
	}
	return plan, nil
}

// proveRestorable tries what a restore needs beside the archive, or what could be wrong in a whole one.
func (n node) proveRestorable(ctx context.Context, h runner.Writer, archive backup.Archive, snapshot string) error {
	if n.isKubeadm() {
		if _, err := archivedEtcdFolders(h.Reader, archive); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
		defer cancel()
		tool, err := findEtcdTool(ctx, h, archive.EtcdImage)
		if err != nil || strings.HasSuffix(snapshot, ".zip") {
			return err
		}
		return tool.checkSnapshot(ctx, h, snapshot)
	}
	traces, err := backup.ReadTraces(archive.Snapshot)
	if err != nil {
		return err
	}
	return checkTokenOpens(archive.Files[tokenEntry], traces)
}

// checkTokenOpens refuses a token from before or after a rotation, which servers take up one by one.
func checkTokenOpens(token string, traces backup.Traces) error {
	if len(traces.BootstrapKeys) == 0 || slices.Contains(traces.BootstrapKeys, hostfs.SHA256.Sum(password(token))[:12]) {
		return nil
	}
	return runner.Hint(errors.New("the server's token is not the one that the snapshot's keys are encrypted with"),
		"after a rotation, restart every server with the new token, and back up again")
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

func (n node) authorityFile() string {
	if n.isKubeadm() {
		return kubeadmPKI + "/ca.crt"
	}
	return n.dataDir + "/server/tls/server-ca.crt"
}

func (n node) tokenFile() string { return n.dataDir + "/server/token" }

func (n node) secretKeysFile() string { return n.dataDir + "/server/" + secretKeysEntry }

// version is that of the program on the disk.
func (n node) version(ctx context.Context, h runner.Reader) (versions.Version, error) {
	printed, err := h.Output(ctx, n.Binary, "--version")
	if err != nil {
		return versions.Version{}, err
	}
	return versions.Find(printed)
}

var (
	imageLine      = regexp.MustCompile(`(?m)^[ -]*image: *"?([^\s"]+)`)
	encryptionFlag = regexp.MustCompile(`(?m)--encryption-provider-config=([^\n"']+)`)
)

// describe reads all of an archive but the snapshot.
func (n node) describe(ctx context.Context, h runner.Reader) (backup.Archive, error) {
	version, err := n.version(ctx, h)
	a := backup.Archive{Files: map[string]string{}, Manifest: backup.Manifest{Distribution: string(n.Distribution), Version: version.String(),
		Created: time.Now().UTC().Truncate(time.Second), Server: h.Name()}}
	if err != nil {
		return a, err
	}
	if a.Cluster, err = readIdentity(ctx, h); err != nil {
		return a, err
	}
	paths := map[string]string{tokenEntry: n.tokenFile(), authorityEntry: n.authorityFile(), secretKeysEntry: n.secretKeysFile()}
	if n.isKubeadm() {
		paths, err = describeKubeadm(ctx, h, &a.Manifest)
	} else {
		err = rancher.DescribeServer(ctx, h, &a.Manifest)
	}
	if err != nil {
		return a, err
	}
	if a.EncryptionConfig != "" {
		paths[encryptionEntry] = a.EncryptionConfig
	}
	var entries []string
	var queries []hostfs.Query
	for entry, path := range paths {
		entries, queries = append(entries, entry), append(queries, hostfs.Read(path))
	}
	files, err := hostfs.Inspect(ctx, h, queries...)
	for i, file := range files {
		if file.Content == "" && entries[i] == secretKeysEntry {
			continue
		} else if file.Content == "" {
			err = errors.Join(err, fmt.Errorf("%s is missing or empty, and the snapshot is of no use without it", queries[i].Path))
		}
		a.Files[entries[i]] = file.Content
	}
	return a, err
}

func describeKubeadm(ctx context.Context, h runner.Reader, m *backup.Manifest) (paths map[string]string, err error) {
	pods, err := hostfs.Inspect(ctx, h, hostfs.Read("/etc/kubernetes/manifests/etcd.yaml"), hostfs.Read("/etc/kubernetes/manifests/kube-apiserver.yaml"))
	if err != nil {
		return nil, err
	}
	image := imageLine.FindStringSubmatch(pods[0].Content)
	if image == nil {
		return nil, fmt.Errorf("%s names no image", pods[0].Path)
	}
	m.EtcdImage, paths = image[1], map[string]string{recordEntry: kubeadmRecord}
	for _, key := range kubeadmKeys {
		paths["pki/"+key] = kubeadmPKI + "/" + key
	}
	if flag := encryptionFlag.FindStringSubmatch(pods[1].Content); flag != nil {
		m.EncryptionConfig = flag[1]
	}
	return paths, nil
}
