package kubeadm

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	// "kubeadm reset" empties this folder, so a host that was reset has no record.
	recordFile   = "/var/lib/kubelet/runner.json"
	recordFormat = 1
)

// record is how a node was set up. It is written when kubeadm's checks have passed, before kubeadm changes anything.
type record struct {
	Format int `json:"format"`
	// Finished is false while a later run has to finish the init or join.
	Finished bool `json:"finished"`
	Founder  bool `json:"founder"`

	Role             cluster.Role `json:"role"`
	NodeName         string       `json:"node_name"`
	NodeIP           string       `json:"node_ip"`
	ContainerdSource string       `json:"containerd_source"`
	Cluster          settings     `json:"cluster"`
}

func parseRecord(text string) (*record, error) {
	var r record
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&r); err != nil {
		return nil, runner.Hint(fmt.Errorf("%s is damaged: %w", recordFile, err), "mend it, or run kubeadm reset on the host")
	}
	if r.Format != recordFormat {
		return nil, runner.Hint(fmt.Errorf("%s has format %d, not %d", recordFile, r.Format, recordFormat), "use the newer runner that wrote it")
	}
	return &r, nil
}

func (r record) write(ctx context.Context, h runner.Writer) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return ensure(ctx, h, hostfs.SecretFile(recordFile, string(text)+"\n"))
}

func (r record) nodeDifferences(have record) []difference {
	return differing(
		difference{"role", string(have.Role), string(r.Role)},
		difference{"node_name", have.NodeName, r.NodeName},
		difference{"node_ip", have.NodeIP, r.NodeIP},
		difference{"containerd_source", have.ContainerdSource, r.ContainerdSource},
	)
}

// membership is what a host has to do with Kubernetes.
type membership struct {
	host string
	// unreachable is why a peer could not be asked. Nothing else is known then.
	unreachable error
	record      *record
	// started means that kubeadm has got as far as starting the kubelet, so the host may hold data.
	started bool
	// foreign describes a Kubernetes that this module did not install.
	foreign string
	ca      string
	version versions.Version
}

func (m membership) established() bool { return m.record != nil && m.record.Finished }

// interrupted means that an init or join must be finished as it began.
func (m membership) interrupted() bool { return m.record != nil && !m.record.Finished && m.started }

func readMembership(ctx context.Context, h runner.Reader) (membership, error) {
	queries := []hostfs.Query{hostfs.Read(recordFile), hostfs.Read(pkiDir + "/ca.crt"), hostfs.Stat(kubeletConfigFile), hostfs.Stat("/var/lib/etcd/member")}
	commands := []runner.Command{cluster.DetectCommand(), {Args: []string{binDir + "/kubelet", "--version"}}}
	for _, query := range queries {
		commands = append(commands, query.Command())
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return membership{}, err
	}
	installations, err := cluster.ParseDetected(results[0])
	if err != nil {
		return membership{}, err
	}
	infos := make([]hostfs.Info, len(queries))
	for i, query := range queries {
		if infos[i], err = query.Parse(results[2+i]); err != nil {
			return membership{}, err
		}
	}
	recorded, ca, kubeletConfig, etcdData := infos[0], infos[1], infos[2], infos[3]

	m := membership{host: h.Name(), ca: ca.Content, started: kubeletConfig.Exists() || etcdData.Exists()}
	if recorded.Exists() {
		if m.record, err = parseRecord(recorded.Content); err != nil {
			return membership{}, err
		}
		// A restore leaves etcd's data before the kubelet has a configuration.
		if !m.started && !m.record.Finished {
			if etcdData, err = hostfs.Stat(m.record.Cluster.etcdFolders(nil).Data+"/member").Ask(ctx, h); err != nil {
				return membership{}, err
			}
			m.started = etcdData.Exists()
		}
		// A kubelet that is gone or spoilt has no version, and is installed again.
		m.version, _ = versions.Find(results[1].Stdout)
	} else if etcdData.Exists() {
		m.foreign = "etcd's data in /var/lib/etcd"
	}
	for _, in := range installations {
		switch {
		case in.Role == "":
		case in.Distribution != cluster.Kubeadm:
			m.foreign = fmt.Sprintf("a %s %s", in.Distribution, in.Role)
		case m.record == nil:
			m.foreign = fmt.Sprintf("a kubeadm %s that runner did not install", in.Role)
		}
	}
	return m, nil
}
