package addons

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"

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
	stored := client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	if !want.exists() {
		return []runner.Change{{Summary: "delete its record", Apply: func(ctx context.Context, _ runner.Writer) error {
			if err := stored.Delete(ctx, recordPrefix+name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
				return kubeapi.Explain(err, "delete its record")
			}
			return nil
		}}}
	}
	return []runner.Change{{Summary: fmt.Sprintf("record its objects (%d)", len(want.Objects)), Apply: func(ctx context.Context, _ runner.Writer) error {
		text, err := json.Marshal(want)
		if err == nil {
			_, err = stored.Apply(ctx, coreapply.ConfigMap(recordPrefix+name, metav1.NamespaceSystem).WithLabels(map[string]string{recordLabel: name}).
				WithData(map[string]string{recordKey: string(text)}), metav1.ApplyOptions{FieldManager: kubeapi.FieldManager, Force: true})
		}
		return kubeapi.Explain(err, "write its record")
	}}}
}
