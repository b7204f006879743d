package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/distro/kubeadm"
	"example.com/runner/modules/cluster/internal/distro/rancher"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const resetFirst = "to give up what the host has, run reset.yaml first"

// checkVersion says whether a release can run the data of an archive. Only k3s and RKE2 may be a minor ahead.
func checkVersion(d cluster.Distribution, archived, running versions.Version) error {
	ahead := running.Minor - archived.Minor
	if running.Major == archived.Major && (ahead == 0 || ahead == 1 && d != cluster.Kubeadm) {
		return nil
	}
	return fmt.Errorf("%s cannot run a backup of %s", running, archived)
}

// check refuses a server that the archive does not fit, and finds out whether it has a cluster's files.
func (r *restorer) check(ctx context.Context, h runner.Reader, install *runner.Dict) error {
	if r.Role == cluster.Agent {
		return runner.Hint(errors.New("the host is in the group servers, but is an agent"), "check the inventory")
	}
	if role := cluster.ServerRoleOf(h, h.Name()); r.isFirst && role.Dedicated() {
		return needsWholeServer(role)
	}
	var err error
	if r.holds, err = r.archive.readHolding(ctx, h, r.node); err != nil {
		return err
	}
	r.values.Installed = r.holds == holdsArchived && r.Role == cluster.Server && r.Binary != ""
	r.Role = cluster.Server // a blank host is to become one
	if err := r.chooseVersion(ctx, h); err != nil {
		return err
	}
	if r.isKubeadm() {
		return r.checkKubeadm(ctx, h, install)
	}
	if r.restoration, err = rancher.NewRestoration(ctx, h, r.archive.Manifest, r.archive.traces, r.values.Installed); err != nil {
		return err
	}
	return errors.Join(r.checkToken(ctx, h), r.checkUnit(ctx, h), r.restoration.Check(install))
}

// archivedEtcdFolders are where kubeadm will start etcd: the static pod is written anew, from the archive's record and etcd_args.
func archivedEtcdFolders(h runner.Reader, archive backup.Archive) (kubeadm.EtcdFolders, error) {
	var flags controlplane.Flags
	if _, err := h.Var("etcd_args", &flags); err != nil {
		return kubeadm.EtcdFolders{}, err
	}
	return kubeadm.ArchivedEtcdFolders(archive.Files[recordEntry], flags)
}

func (r *restorer) checkKubeadm(ctx context.Context, h runner.Reader, install *runner.Dict) (err error) {
	if r.etcd, err = archivedEtcdFolders(h, r.archive.Archive); err != nil {
		return err
	}
	data, err := hostfs.Stat(r.etcd.Data+"/member").Ask(ctx, h)
	if err != nil {
		return err
	} else if data.Exists() && r.holds != holdsArchived {
		return runner.Hint(fmt.Errorf("the host has data in %s, and no certificate authority to tell whose it is", r.etcd.Data),
			"stop what uses it, and move it away")
	}
	if err := r.checkEndpoint(); err != nil || install == nil {
		return err
	}
	return kubeadm.CheckRestore(r.archive.Files[recordEntry], install, r.isFirst)
}

func needsWholeServer(role cluster.ServerRole) error {
	return runner.Hint(fmt.Errorf("a restore starts on a server with both etcd and the API, and the first has the role %s", role),
		"list such a server first, or set server_role to all for this one, which then keeps that role")
}

// chooseVersion keeps what is installed. A blank host gets the inventory's release, or else the archive's.
func (r *restorer) chooseVersion(ctx context.Context, h runner.Reader) error {
	var asked string
	if _, err := h.Var("version", &asked); err != nil {
		return err
	}
	wanted, err := versions.ParseRequest(r.Distribution, asked)
	if err != nil {
		return err
	}
	chosen := cmp.Or(wanted, r.archive.version)
	if r.values.Installed {
		if chosen, err = r.version(ctx, h); err != nil {
			return err
		}
	}
	if err := checkVersion(r.Distribution, r.archive.version, chosen); err != nil {
		return runner.Hint(err, "set version to %s; if the hosts have a later one, run reset.yaml first", r.archive.version)
	}
	if !wanted.IsZero() && wanted != chosen {
		return runner.Hint(fmt.Errorf("the host has %s, and version is %s", chosen, wanted), "set version to %s for the restore; %s", chosen, resetFirst)
	}
	r.values.Version = chosen.String()
	return nil
}

func (r *restorer) checkToken(ctx context.Context, h runner.Reader) error {
	held, err := hostfs.Read(r.tokenFile()).Ask(ctx, h)
	if err != nil {
		return err
	}
	var given string
	if _, err := h.Var("cluster_token", &given); err != nil {
		return err
	}
	r.values.Token = password(r.archive.token())
	switch {
	case given != "" && password(given) != r.values.Token:
		return runner.Hint(errors.New("cluster_token is not the token in the archive"), "leave it out for the restore")
	case held.Content != "" && password(held.Content) != r.values.Token:
		return runner.Hint(errors.New("the cluster's token has changed since the backup"), "use a later backup; %s", resetFirst)
	}
	return checkTokenOpens(r.archive.token(), r.archive.traces)
}

var identityFlag = regexp.MustCompile(` (--node-name|--node-ip|--config|-[ci])[ =]`)

// checkUnit refuses what the reset command would not see, since that gets none of the unit's flags, and a server that would start without an API.
func (r *restorer) checkUnit(ctx context.Context, h runner.Reader) error {
	if !r.isFirst || !r.values.Installed {
		return nil
	}
	state, err := units.Read(ctx, h, r.unit())
	if err != nil {
		return err
	}
	if flag := identityFlag.FindStringSubmatch(state.Properties["ExecStart"]); flag != nil {
		return runner.Hint(fmt.Errorf("the unit %s sets %s, which a restore would miss", r.unit(), flag[1]), "move it to %s/config.yaml", r.Distribution.Layout().ConfigDir)
	}
	withoutAPI, err := quorum.ConfiguredWithoutAPI(ctx, h, r.Distribution, state)
	if withoutAPI && cluster.ServerRoleOf(h, h.Name()) != cluster.WholeServer {
		return needsWholeServer(cluster.EtcdOnly)
	}
	return err
}

// checkEndpoint refuses a first server that the other nodes would not look for the API at.
func (r *restorer) checkEndpoint() error {
	if !r.isFirst {
		return nil
	}
	endpoint, err := record(r.archive.Files[recordEntry]).endpoint()
	if err != nil {
		return err
	}
	have := r.places.entrance
	if have.Host == endpoint.Host {
		return nil
	}
	return runner.Hint(fmt.Errorf("the archive's cluster has its API at %s, and this inventory's at %s", endpoint.Host, have.Host),
		"set api_vip or api_endpoint as it was; without them, the first server needs the address that it had")
}
