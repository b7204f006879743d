package kubeadm

import (
	"cmp"
	"context"
	"fmt"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/filedump"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// observed is what a host has to do with Kubernetes.
type observed struct {
	host string
	// unreachable is why a peer could not be asked. Nothing else is known then.
	unreachable error
	// record is nil if there is none, or if badRecord says why it cannot be used.
	record    *record
	badRecord error
	// started means that kubeadm has got as far as starting the kubelet, so the host may hold data.
	started bool
	// foreign describes a Kubernetes that this module did not install.
	foreign string
	ca      string
	// version is that of the kubelet that runner installed, and binaryVersion that of the one that the unit runs.
	version, binaryVersion versions.Version

	// other is a node of another distribution, if the host is one.
	installation, other cluster.Installation
	unit                units.State
	files               filedump.Files
}

func (m observed) established() bool { return m.record != nil && m.record.Finished }

// interrupted means that an init or join must be finished as it began.
func (m observed) interrupted() bool { return m.record != nil && !m.record.Finished && m.started }

const kubeletCertificate = "/var/lib/kubelet/pki/kubelet-client-current.pem"

const observeScript = filedump.Functions + `dump record ` + recordFile + `
dump ca ` + pkiDir + `/ca.crt
exists kubelet-config ` + kubeletConfigFile + `
exists etcd-data ` + defaultEtcdDataDir + `/member
dump etcd ` + etcdManifest + `
dump api ` + manifestDir + `/kube-apiserver.yaml
exists admin ` + adminKubeconfig + `
dump scheduler ` + configDir + `/scheduler.conf
dump kubeconfig ` + configDir + `/bootstrap-kubelet.conf ` + configDir + `/kubelet.conf
dump certificate ` + kubeletCertificate + `
credentials=$(sed -n 's/^ *client-certificate: *//p' ` + configDir + `/kubelet.conf 2>/dev/null)
exists credentials "$credentials"
printf 'version\0\0%s\0' "$(timeout 20 ` + binDir + `/kubelet --version 2>/dev/null)"`

// Observe implements cluster.Distribution.
func (distribution) Observe(ctx context.Context, h runner.Reader, _ cluster.Role) (cluster.Node, error) {
	return readHost(ctx, h)
}

// readWithRecord is readHost for the installer, which cannot do without the record.
func readWithRecord(ctx context.Context, h runner.Reader) (observed, error) {
	m, err := readHost(ctx, h)
	return m, cmp.Or(err, m.badRecord)
}

func readHost(ctx context.Context, h runner.Reader) (observed, error) {
	return runner.Recent(ctx, h, distributionName, func() (observed, error) { return readAfresh(ctx, h) })
}

func readAfresh(ctx context.Context, h runner.Reader) (observed, error) {
	var files filedump.Files
	var installations cluster.Installations
	var reads batch.Reads
	states := map[string]units.State{}
	batch.Ask(&reads, &files, runner.Command{Script: observeScript}, filedump.Parse)
	batch.Ask(&reads, &installations, cluster.DetectCommand(), cluster.ParseDetected)
	reads.Units(states, kubelet)
	if err := reads.Run(ctx, h); err != nil {
		return observed{}, err
	}
	m := observed{host: h.Name(), ca: files.Text("ca"), started: files.Has("kubelet-config") || files.Has("etcd-data"), unit: states[kubelet], files: files}
	m.installation, _ = installations.Of(distributionName)
	m.installation.Distribution = distributionName
	// A kubelet that is gone or damaged has no version, and is installed again.
	m.binaryVersion, _ = versions.Find(files.Text("version"))
	if files.Has("record") {
		m.record, m.badRecord = parseRecord(files.Text("record"))
		m.version = m.binaryVersion
	} else if files.Has("etcd-data") {
		m.foreign = "etcd's data in " + defaultEtcdDataDir
	}
	if binary := m.installation.Binary; binary != "" && binary != binDir+"/kubelet" {
		printed, err := h.Read(ctx, runner.Command{Args: []string{"timeout", "20", binary, "--version"}})
		if err != nil {
			return observed{}, err
		}
		m.binaryVersion, _ = versions.Find(printed.Stdout)
	}
	// A restore leaves etcd's data before the kubelet has a configuration.
	if m.record != nil && !m.started && !m.record.Finished {
		data, err := hostfs.Stat(m.record.Cluster.etcdFolders(nil).Data+"/member").Ask(ctx, h)
		if err != nil {
			return observed{}, err
		}
		m.started = data.Exists()
	}
	if m.other, _ = installations.Node(distributionName); m.other.Role != "" {
		m.foreign = fmt.Sprintf("a %s %s", m.other.Distribution, m.other.Role)
	} else if m.installation.Role != "" && m.record == nil {
		m.foreign = fmt.Sprintf("a kubeadm %s that runner did not install", m.installation.Role)
	}
	if token := m.Info().Token; token.Bootstrap {
		h.Secret(token.Secret[tokenIDLength+1:])
	}
	return m, nil
}
