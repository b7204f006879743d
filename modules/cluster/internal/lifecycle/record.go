package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// record is the text of kubeadm_install's record of a node. It is empty on other hosts.
type record []byte

func readRecord(ctx context.Context, h runner.Reader) (record, error) {
	info, err := hostfs.Read(kubeadmRecord).Ask(ctx, h)
	return record(info.Content), err
}

func (r record) endpoint() (cluster.Endpoint, error) {
	var fields struct {
		Cluster struct {
			Endpoint string `json:"api_endpoint"`
		}
	}
	if err := json.Unmarshal(r, &fields); err != nil {
		return cluster.Endpoint{}, fmt.Errorf("kubeadm's record: %w", err)
	}
	return cluster.ParseEndpoint(fields.Cluster.Endpoint)
}

// unfinishedFor makes kubeadm_install take up the founding of this cluster on a node, around the keys and data that it finds.
func (r record) unfinishedFor(self cluster.Node) (string, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(r, &fields); err != nil || fields == nil {
		return "", errors.New("kubeadm's record is no JSON object")
	}
	fields["finished"], fields["founder"] = json.RawMessage("false"), json.RawMessage("true")
	// Neither a node's name nor an address needs escaping.
	fields["node_name"], fields["node_ip"] = json.RawMessage(`"`+self.Name+`"`), json.RawMessage(`"`+self.NodeIP()+`"`)
	text, err := json.MarshalIndent(fields, "", "  ")
	return string(text) + "\n", err
}
