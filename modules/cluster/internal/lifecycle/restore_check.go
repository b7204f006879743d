package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// checkVersion says whether a release can run the data of an archive.
func checkVersion(d cluster.DistributionName, archived, running versions.Version) error {
	ahead := running.Minor - archived.Minor
	if running.Major == archived.Major && (ahead == 0 || (ahead == 1 && d.Traits().RestoresOlderMinor)) {
		return nil
	}
	return fmt.Errorf("%s cannot run a backup of %s", running, archived)
}

// check refuses a server that the archive does not fit, and finds out whether it has a cluster's files.
func (r *restorer) check(ctx context.Context, h runner.Reader, checksInstall bool) error {
	if r.Role == cluster.Agent {
		return runner.Hint(errors.New("the host is in the group servers, but is an agent"), "check the inventory")
	}
	if role := cluster.ServerRoleOf(h, h.Name()); r.isFirst && role.Dedicated() {
		return role.RefuseRestore()
	}
	holds, err := r.archive.readHolding(ctx, h, r.node)
	if err != nil {
		return err
	}
	r.values.Installed = holds == holdsArchived && r.Role == cluster.Server && r.Binary != ""
	r.Role = cluster.Server // a blank host is to become one
	if err := r.chooseVersion(h); err != nil {
		return err
	}
	r.distro, err = r.observed.Restorer(ctx, h, cluster.RestoreRequest{Archive: r.archive.Archive, Traces: r.archive.traces, First: r.isFirst,
		HasCA: holds == holdsArchived, Installed: r.values.Installed, Endpoint: r.places.endpoint, SnapshotFile: r.snapshotFile(), ChecksInstall: checksInstall})
	r.values.Token, r.values.Startable = r.distro.Token, r.distro.Startable
	return err
}

// chooseVersion keeps what is installed. A blank host gets the inventory's release, or else the archive's.
func (r *restorer) chooseVersion(h runner.Reader) error {
	spec, specErr := cluster.SpecOf(h, "version")
	wanted, err := versions.ParseRequest(r.Distribution, spec.Version)
	if err := cmp.Or(specErr, err); err != nil {
		return err
	}
	chosen := cmp.Or(wanted, r.archive.version)
	if r.values.Installed {
		if chosen, err = r.version(); err != nil {
			return err
		}
	}
	if err := checkVersion(r.Distribution, r.archive.version, chosen); err != nil {
		return runner.Hint(err, "set version to %s; if the hosts have a later one, run reset.yaml first", r.archive.version)
	}
	if !wanted.IsZero() && wanted != chosen {
		return runner.Hint(fmt.Errorf("the host has %s, and version is %s", chosen, wanted), "set version to %s for the restore; %s", chosen, backup.ResetFirst)
	}
	r.values.Version = chosen.String()
	return nil
}
