package addons

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

const (
	recordFormat = 1
	recordLabel  = "runner/addon"
	recordPrefix = "runner-addon-"
	recordKey    = "record.json"
)

// record is what an addon may have in the cluster. It grows before objects are written and shrinks
// after they are deleted, so an interrupted run loses track of nothing.
type record struct {
	Format int `json:"format"`
	// Listed is false for an addon that only a role asked for.
	Listed bool `json:"listed"`
	// ReleaseNamespace is where its Helm release is, if it has one.
	ReleaseNamespace string          `json:"releaseNamespace,omitempty"`
	Objects          []manifests.Ref `json:"objects"`
}

func (r record) exists() bool { return r.Format != 0 }

// having is the record with exactly these objects.
func (r record) having(lists ...[]manifests.Ref) record {
	r.Format, r.Objects = recordFormat, slices.Concat(lists...)
	slices.SortFunc(r.Objects, func(a, b manifests.Ref) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.String(), b.String()))
	})
	r.Objects = slices.Compact(r.Objects)
	return r
}

func readRecords(ctx context.Context, client *kubeapi.Client) (map[string]record, error) {
	list, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: recordLabel})
	if err != nil {
		return nil, kubeapi.Explain(err, "read the addons' records")
	}
	records := map[string]record{}
	for _, stored := range list.Items {
		var r record
		if err := json.Unmarshal([]byte(stored.Data[recordKey]), &r); err != nil || r.Format != recordFormat {
			return nil, runner.Hint(fmt.Errorf("the ConfigMap %s/%s holds no record of format %d", stored.Namespace, stored.Name, recordFormat),
				"use the release that wrote it; deleting it only forgets what could be pruned")
		}
		records[stored.Labels[recordLabel]] = r
	}
	return records, nil
}

// writeRecord is no change if the record is as wanted. The zero record is deleted.
func writeRecord(client *kubeapi.Client, name string, have, want record) []runner.Change {
	if equality.Semantic.DeepEqual(have, want) {
		return nil
	}
	summary, data := "delete its record", map[string]string(nil)
	if want.exists() {
		text, _ := json.Marshal(want) // its types always can be
		summary, data = fmt.Sprintf("record its objects (%d)", len(want.Objects)), map[string]string{recordKey: string(text)}
	}
	return []runner.Change{{Summary: summary, Apply: func(ctx context.Context, _ runner.Writer) error {
		return client.SetConfigMap(ctx, recordPrefix+name, map[string]string{recordLabel: name}, data)
	}}}
}
