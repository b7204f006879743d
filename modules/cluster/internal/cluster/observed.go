package cluster

import (
	"context"
	"errors"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Node is what a distribution found on one host, which may be nothing, and the work on that host that differs between distributions.
// It shows the host as it was when it was observed.
type Node interface {
	Info() Info

	// Snapshots is a running server's. dataDir is empty unless the user names another data folder than the observed one.
	Snapshots(ctx context.Context, h runner.Reader, dataDir string) (SnapshotStore, error)
	// DescribeBackup adds a server's settings to the manifest, and lists the files that its snapshot needs.
	DescribeBackup(m *backup.Manifest) ([]BackupFile, error)
	// CheckBackup tries what a restore needs besides a whole archive. snapshot is the archive's, on this server.
	CheckBackup(ctx context.Context, h runner.Writer, archive backup.Archive, snapshot string) error
	// Restorer refuses a server, or an inventory, that could not run the archive's data.
	Restorer(ctx context.Context, h runner.Reader, r RestoreRequest) (Restorer, error)
	// PlanRejoin points an agent at another endpoint from its next start on, if the one that it has is stale.
	PlanRejoin(ctx context.Context, h runner.Reader, to Endpoint, stale func(Endpoint) bool) ([]runner.Change, error)

	// Renewal renews the certificates and restarts what uses them. It is not needed if they all renew themselves.
	Renewal() (change runner.Change, needed bool)
	// Footprint is what an uninstall removes.
	Footprint(h runner.Reader) (Footprint, error)
}

// SnapshotStore is a server's way of keeping snapshots of etcd.
type SnapshotStore interface {
	// List fails unless a snapshot could be saved now. Each path ends in the Unix time of its making.
	List(ctx context.Context, h runner.Reader) ([]string, error)
	Save(ctx context.Context, h runner.Writer, name string) error
	// NodeName is what follows the name in this server's files.
	NodeName() string
	// Shared reports whether other tools save there too, under any name.
	Shared() bool
	// Functions gives the timer's script list, save and $node.
	Functions() (string, error)
}

// ErrNoEtcd is what List gives for a server that has no snapshots to make.
var ErrNoEtcd = errors.New("it keeps its data elsewhere than in an etcd of its own")

// BackupFile is a file of the host's, and its entry in an archive.
type BackupFile struct {
	Entry, Path string
	Optional    bool
}

// RestoreRequest is an archive, and the server that is to take its data.
type RestoreRequest struct {
	backup.Archive
	Traces backup.Traces
	// First marks the server that loads the snapshot. The others join it.
	First bool
	// HasCA means that the server has the archive's CA, and Installed that it has the binary and the unit too.
	HasCA, Installed bool
	// Endpoint is where the inventory's nodes reach the API.
	Endpoint Endpoint
	// SnapshotFile is where the first server gets the snapshot.
	SnapshotFile string
	// ChecksInstall has the variables refused that the installer would refuse once the archive is loaded.
	ChecksInstall bool
}

// Restorer does the part of a restore that differs between distributions, on one server.
type Restorer struct {
	// Trial tries what Load needs, while the cluster still runs.
	Trial []runner.Change
	// Config is what the server needs before it starts on the archive's data.
	Config []hostfs.Want
	// Load makes a new etcd of one member from the snapshot.
	Load func(ctx context.Context, h runner.Writer, self NodeIdentity) error
	// Token and Settings are what the installer needs for a blank server.
	Token    string
	Settings backup.Settings
	// EtcdDataDir gets the snapshot.
	EtcdDataDir string
	// AsidePrefix and the time name the folder that the old data is moved to.
	AsidePrefix string
	// SetAside runs before the node is stopped. It defines set_aside, which calls "move FILE..." for the old data afterwards.
	SetAside Script
	// Startable means that the unit can start once the snapshot is loaded. Otherwise the installer finishes the server.
	Startable bool
}

// Footprint is what a node has on its host.
type Footprint struct {
	// Data names the data that is lost with the node, for the confirmation.
	Data string
	// Script defines the functions that lifecycle/scripts/uninstall.sh lists.
	Script Script
}

// Script is shell text with its variables.
type Script struct {
	Text string
	Vars hostfs.Vars
}
