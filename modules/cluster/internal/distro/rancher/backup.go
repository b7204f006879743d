package rancher

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// An archive's entries.
const (
	tokenEntry = "token"
	// secretKeysEntry has the keys for Secrets. The snapshot has a copy only if they were made at the bootstrap, or rotated since.
	secretKeysEntry = "cred/encryption-config.json"
)

func archivedToken(a backup.Archive) token { return token(strings.TrimSpace(a.Files[tokenEntry])) }

// DescribeBackup implements cluster.Node.
func (o *host) DescribeBackup(m *backup.Manifest) ([]cluster.BackupFile, error) {
	o.describe(m)
	return []cluster.BackupFile{
		{Entry: tokenEntry, Path: o.serverFile("token")},
		{Entry: backup.CAEntry, Path: o.serverFile("tls/server-ca.crt")},
		{Entry: secretKeysEntry, Path: o.serverFile(secretKeysEntry), Optional: true},
	}, o.checkReadable()
}

func (o *host) describe(m *backup.Manifest) {
	m.Settings, m.AdoptedSettings = backup.Settings{}, backup.Settings{}
	for _, key := range append(o.product.fixedKeys(), "disable-kube-proxy") {
		m.Settings[key] = []string{meaning(key, o.settings.text(key))}
	}
	theirs := o.settingsWith(o.foreignConfigs())
	for _, key := range clusterWideKeys {
		switch {
		case theirs[key].source == "" || len(theirs[key].values) == 0:
		case isList(key):
			m.AdoptedSettings[key] = theirs[key].values
		default: // our file may have overridden it since
			m.AdoptedSettings[key] = o.settings[key].values
		}
	}
	if o.settings.text("agent-token-file") != "" {
		m.AdoptedSettings["agent-token"] = []string{o.data.agentToken.password()}
	}
	if flag := lastArg(o.settings.items(apiServerKey), encryptionFlag); flag != "" {
		m.EncryptionConfig = controlplane.ParseFlag(flag).Value
	}
	if flag := lastArg(theirs.items(apiServerKey), encryptionFlag); flag != "" {
		m.AdoptedSettings[apiServerKey] = []string{flag}
	}
}

// CheckBackup implements cluster.Node.
func (*host) CheckBackup(_ context.Context, _ runner.Writer, archive backup.Archive, _ string) error {
	traces, err := backup.ReadTraces(archive.Snapshot)
	if err != nil {
		return err
	}
	return checkTokenOpens(archivedToken(archive), traces)
}

// checkTokenOpens refuses a token from before or after a rotation, which servers take up one by one.
func checkTokenOpens(t token, traces backup.Traces) error {
	if len(traces.BootstrapKeys) == 0 || slices.Contains(traces.BootstrapKeys, hostfs.SHA256.Sum(t.password())[:12]) {
		return nil
	}
	return runner.Hint(errors.New("the server's token is not the one that the snapshot's keys are encrypted with"),
		"after a rotation, restart every server with the new token, and back up again")
}

// CheckArchive implements cluster.Distribution.
func (product) CheckArchive(h runner.Reader, archive backup.Archive) error {
	h.Secret(archivedToken(archive).password(), token(valueText("agent-token", archive.AdoptedSettings["agent-token"])).password())
	return archive.Require(backup.CAEntry, tokenEntry)
}
