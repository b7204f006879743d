package rancher

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

var (
	//go:embed scripts/environment.sh
	environmentFunction string
	//go:embed scripts/set_aside.sh
	setAsideScript string
)

// restorer is a server that is to take a backup's data, and with it the settings of the backup's cluster.
type restorer struct {
	cluster.RestoreRequest
	host *host
}

// Restorer implements cluster.Node.
func (o *host) Restorer(_ context.Context, h runner.Reader, request cluster.RestoreRequest) (cluster.Restorer, error) {
	r, install := o.restorer(request), (*args)(nil)
	err := o.checkReadable()
	if err == nil && r.ChecksInstall {
		install = &args{}
		err = cluster.Variables.Arguments(h, nil, install)
	}
	if err != nil {
		return cluster.Restorer{}, err
	}
	config, err := r.configFiles()
	vars := hostfs.Vars{"data_dir": o.dataDir, "keeps_keys": hostfs.Flag(r.First && r.HasCA)}
	return cluster.Restorer{
		Config: config, Load: r.load, Token: r.password(), Settings: r.Settings, EtcdDataDir: o.serverFile("db/etcd"), Startable: true,
		AsidePrefix: o.serverFile("before-restore-"), SetAside: cluster.Script{Text: setAsideScript, Vars: vars},
	}, errors.Join(r.checkToken(h), r.checkUnit(h), r.checkSettings(install), err)
}

func (r restorer) password() string { return archivedToken(r.Archive).password() }

func (r restorer) checkToken(h runner.Reader) error {
	spec, err := cluster.SpecOf(h, "cluster_token")
	switch given, held := spec.Rancher.ClusterToken, r.host.data.token; {
	case err != nil:
		return err
	case given != "" && token(strings.TrimSpace(given)).password() != r.password():
		return runner.Hint(errors.New("cluster_token is not the token in the archive"), "leave it out for the restore")
	case held != "" && held.password() != r.password():
		return runner.Hint(errors.New("the cluster's token has changed since the backup"), "use a later backup; %s", backup.ResetFirst)
	}
	return checkTokenOpens(archivedToken(r.Archive), r.Traces)
}

// checkUnit refuses what the reset command would not see, since that gets none of the unit's flags, and a server that would start without an API.
func (r restorer) checkUnit(h runner.Reader) error {
	if !r.First || !r.Installed {
		return nil
	}
	o := r.host
	for _, flag := range o.launch.flags().entries {
		if slices.Contains([]string{"node-name", "node-ip", "config"}, flag.key) {
			return runner.Hint(fmt.Errorf("the unit %s sets --%s, which a restore would miss", o.unit.Name, flag.key), "move it to %s", o.product.defaultConfigFile())
		}
	}
	if role := o.settings.serverRole(); !role.RunsAPI() && cluster.ServerRoleOf(h, h.Name()) != cluster.WholeServer {
		return role.RefuseRestore()
	}
	return nil
}

// load has the server's own binary reset the cluster.
func (r restorer) load(ctx context.Context, h runner.Writer, _ cluster.NodeIdentity) error {
	if err := r.placeSecretKeys(ctx, h); err != nil {
		return err
	}
	if err := r.resetCluster(ctx, h); err != nil {
		return err
	}
	// Without data, a start would bootstrap an empty cluster.
	data, err := hostfs.Stat(r.host.serverFile("db/etcd/member")).Ask(ctx, h.Reader)
	if err == nil && !data.Exists() {
		return fmt.Errorf("%s ended without making %s", r.host.binary, data.Path)
	}
	return err
}

// placeSecretKeys keeps a blank server from making keys of its own. The reset replaces these with the snapshot's, if that has any.
func (r restorer) placeSecretKeys(ctx context.Context, h runner.Writer) error {
	keys := r.Files[secretKeysEntry]
	file := hostfs.SecretFile(r.host.serverFile(secretKeysEntry), keys)
	held, err := file.Query().Ask(ctx, h.Reader)
	if err != nil || held.Exists() || keys == "" {
		return err
	}
	return hostfs.Put(ctx, h, hostfs.Folder(path.Dir(file.Path), "0700"), file)
}

// The reset gets the unit's variables, since RKE2 pulls etcd's image for it, maybe through a proxy.
// The mark lets stop_node end one that an interrupted run left, and children that outlived it.
const resetScript = `export RUNNER_LOADS_SNAPSHOT=yes
# shellcheck disable=SC2046 # a word for each file
export_files $(systemctl show --value -p EnvironmentFiles "$0" | sed 's/ (ignore_errors=.*//')
exec "$@"`

func (r restorer) resetCluster(ctx context.Context, h runner.Writer) error {
	o := r.host
	// The reset refuses a configured server, and would take the path for the name of an object in S3.
	reset := []string{o.binary, "server", "--cluster-reset", "--cluster-reset-restore-path=" + r.SnapshotFile,
		"--data-dir=" + o.dataDir, "--server=", "--etcd-s3=false"}
	// It gets none of the unit's flags, and without this one would not restore the encryption keys.
	if o.product.choosesStore && valueText(encryptionKey, r.Settings[encryptionKey]) == "true" {
		reset = append(reset, "--"+encryptionKey)
	}
	environment := map[string]string{o.product.variable("TOKEN"): r.password()}
	if text := o.settings.text("agent-token"); text != "" {
		environment[o.product.variable("AGENT_TOKEN")] = text
	}
	result, err := h.Exec(ctx, runner.Command{Env: environment,
		Args: append([]string{"sh", "-c", environmentFunction + resetScript, o.unit.Name}, reset...)})
	// Upstream documents the message, and no exit status.
	if err != nil || strings.Contains(result.Stderr+result.Stdout, "membership has been reset") {
		return err
	}
	return runner.ExitError(runner.Command{Args: reset}, result)
}
