package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/joining"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/cluster/internal/snapshots"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// host is one of the inventory. A reading that does not apply to it stays zero.
type host struct {
	name   string
	role   cluster.Role
	reader runner.Reader // as root
	spec   cluster.Spec
	// These follow from spec. pinned is zero unless version is an exact release.
	desiredName string
	pinned      versions.Version
	endpoint    cluster.Endpoint
	// sshHost is where SSH goes, which is known without a login.
	sshHost string

	// machine is zero if unread is set.
	machine
	unread       error
	certificates reading[certs.Report]
	api          reading[*kubeapi.Client]
	members      reading[[]etcd.Member]
	snapshot     reading[*snapshotState]
	evidence     joining.Evidence
}

type machine struct {
	cluster.Info
	hostname, bootID string
	// addresses is empty on a host without the ip command.
	addresses []string
}

func (h *host) readSpec() (err error) {
	h.spec, err = cluster.SpecOf(h.reader, "distribution", "node_name", "server_role", "version", "hold_running",
		"api_endpoint", "api_vip", "certificate_warn_days", "cni", "cilium_version", "calico_version")
	if err != nil {
		return err
	} else if h.spec.Distribution == "" {
		return runner.Hint(errors.New("distribution is not set"), "set it in the inventory to one of: %s", strings.Join(h.spec.Distribution.Choices(), ", "))
	}
	var versionErr, nameErr error
	h.pinned, versionErr = versions.ParseRequest(h.spec.Distribution, h.spec.Version)
	h.desiredName, nameErr = cluster.NodeName(h.spec.NodeName, h.name)
	h.endpoint, err = cluster.APIEndpoint(h.spec.APIEndpoint, h.spec.APIVIP)
	return cmp.Or(versionErr, nameErr, err)
}

func (h *host) read(ctx context.Context) {
	h.sshHost, _, _ = h.reader.Endpoint(ctx) // the login reports the same mistake
	r := within(ctx, func() (machine, error) { return readMachine(ctx, h.reader, h.spec.Distribution, h.role) })
	if h.unread = r.err; r.err == nil {
		h.machine = r.value
	}
}

func readMachine(ctx context.Context, h runner.Reader, d cluster.DistributionName, role cluster.Role) (m machine, err error) {
	var names string
	var reads batch.Reads
	reads.Text(&names, runner.Command{Script: `uname -n; cat /proc/sys/kernel/random/boot_id || :`})
	reads.Add(cluster.NetworkCommand(), func(result runner.Result) error {
		network, _ := cluster.ParseNetwork(result) // the addresses only help to recognize its Node
		m.addresses = network.HostAddresses()
		return nil
	})
	if err := reads.Run(ctx, h); err != nil {
		return m, err
	}
	m.hostname, m.bootID, _ = strings.Cut(strings.ToLower(strings.TrimSpace(names)), "\n")
	node, err := d.Observe(ctx, h, role)
	if err != nil {
		return m, err
	}
	m.Info = node.Info()
	return m, cmp.Or(m.Defect, m.Unreadable)
}

// nodeName is the name that the host registers under, or will once it is installed.
func (h *host) nodeName() string {
	switch {
	case !h.Installed:
		return h.desiredName
	case h.NodeName != "":
		return strings.ToLower(h.NodeName)
	}
	return h.hostname
}

func (h *host) readCertificates(ctx context.Context) {
	if h.Installed {
		h.certificates = within(ctx, func() (certs.Report, error) { return certs.Read(ctx, h.reader, h.CertificateFiles) })
	}
}

// serverRole goes by the host's settings, and by the inventory only where it has none to show.
func (h *host) serverRole() cluster.ServerRole {
	if h.Installed {
		return h.ServerRole
	}
	return h.spec.ServerRole
}

func (h *host) hasAPI() bool { return h.HoldsCluster && h.serverRole().RunsAPI() }

// serves means that the server is seen to do its part.
func (h *host) serves() bool {
	return h.api.value != nil || h.HoldsCluster && !h.hasAPI() && h.Unit.Active()
}

// readyTimeout is how long an API may take to say that it is ready before that counts as a no.
const readyTimeout = 8 * time.Second

var errNotServing = errors.New("its API is not ready")

func (h *host) openAPI(ctx context.Context) {
	if !h.hasAPI() {
		return
	}
	h.api = within(ctx, func() (*kubeapi.Client, error) {
		api, err := kubeapi.Through(ctx, h.reader)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, readyTimeout)
		defer cancel()
		switch err = api.CheckReady(ctx, h.name); {
		case err == nil:
			return api, nil
		case errors.Is(err, runner.ErrForwardingDenied):
			return nil, runner.Hint(errors.New("its sshd forbids forwarding"), "set AllowTcpForwarding yes there")
		}
		return nil, fmt.Errorf("%w: %s", errNotServing, lastCause(err))
	})
}

// lastCause is the checks that failed, or the end of a failed connection's story.
func lastCause(err error) string {
	parts := strings.Split(err.Error(), ": ")
	return parts[len(parts)-1]
}

func (h *host) readEtcd(ctx context.Context) {
	if h.HoldsCluster && h.serverRole().RunsEtcd() {
		h.members = within(ctx, func() ([]etcd.Member, error) {
			membership, err := quorum.ReadMembership(ctx, h.reader)
			if errors.Is(err, etcd.ErrNoMember) {
				return nil, nil
			}
			return membership.Members, err
		})
	}
}

func (h *host) readSnapshot(ctx context.Context) {
	if h.HoldsCluster {
		h.snapshot = within(ctx, func() (*snapshotState, error) {
			path, made, err := snapshots.Newest(ctx, h.reader, h.SnapshotDir)
			if path == "" {
				return nil, err
			}
			return &snapshotState{Host: h.name, Path: path, Made: made.UTC()}, nil
		})
	}
}
