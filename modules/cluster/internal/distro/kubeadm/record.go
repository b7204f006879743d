package kubeadm

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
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
	// Bootstraps marks the server that runs kubeadm init.
	Bootstraps bool `json:"founder"`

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
		return nil, runner.Hint(fmt.Errorf("%s is damaged: %w", recordFile, err), "fix it, or run kubeadm reset on the host")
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
	return hostfs.Put(ctx, h, hostfs.SecretFile(recordFile, string(text)+"\n"))
}

func (r record) nodeDifferences(have record) []difference {
	return differing(
		difference{"role", string(have.Role), string(r.Role)},
		difference{"node_name", have.NodeName, r.NodeName},
		difference{"node_ip", have.NodeIP, r.NodeIP},
		difference{"containerd_source", have.ContainerdSource, r.ContainerdSource},
	)
}
