package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"example.com/runner/modules/cluster/internal/kubeapi"
)

const (
	recordFormat = 1
	recordName   = "runner-runs"
	recordKey    = "runs.json"
	// keptPerPlaybook keeps nightly backups from pushing the last upgrade out.
	keptRuns, keptPerPlaybook = 20, 5
)

// record is the content of the ConfigMap. Runs has the newest first.
type record struct {
	Format int   `json:"format"`
	Runs   []run `json:"runs"`
}

// run holds no variable's value, and so no secret: only the command line's selection, tasks' names, and what the cluster then ran.
type run struct {
	ID        string    `json:"id"`
	Ended     time.Time `json:"ended"`
	Operator  string    `json:"operator"`
	Runner    string    `json:"runner"`
	Playbooks []string  `json:"playbooks"`
	Limit     string    `json:"limit,omitempty"`
	Tags      []string  `json:"tags,omitempty"`
	SkipTags  []string  `json:"skip_tags,omitempty"`
	// Outcome is finished, failed or interrupted.
	Outcome string   `json:"outcome"`
	Failed  []string `json:"failed,omitempty"`
	// TasksChanged counts them all, and Changes lists the first.
	TasksChanged int      `json:"tasks_changed"`
	Changes      []change `json:"changes"`
	// Kubernetes counts the Nodes at each version. CNI and Addons give each name its version, if that is known.
	Kubernetes map[string]int    `json:"kubernetes,omitempty"`
	CNI        map[string]string `json:"cni,omitempty"`
	Addons     map[string]string `json:"addons,omitempty"`
}

type change struct {
	Task      string   `json:"task"`
	HostCount int      `json:"host_count"`
	Hosts     []string `json:"hosts"`
}

var errForeignRecord = fmt.Errorf("the ConfigMap %s/%s holds no record of format %d", metav1.NamespaceSystem, recordName, recordFormat)

// readRecord gives a nil ConfigMap if there is none. A record of a later format is never overwritten, and a damaged one is.
func readRecord(ctx context.Context, api *kubeapi.Client) (stored *corev1.ConfigMap, r record, err error) {
	stored, err = api.ConfigMap(ctx, recordName)
	if stored == nil {
		return nil, r, err
	}
	if json.Unmarshal([]byte(stored.Data[recordKey]), &r) != nil || r.Format != recordFormat {
		return stored, record{Format: r.Format}, errForeignRecord
	}
	return stored, r, nil
}

func readRuns(ctx context.Context, api *kubeapi.Client) ([]run, error) {
	_, r, err := readRecord(ctx, api)
	return r.Runs, err
}

func addRun(ctx context.Context, api *kubeapi.Client, newest run) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		stored, have, err := readRecord(ctx, api)
		if err != nil && (!errors.Is(err, errForeignRecord) || have.Format > recordFormat) {
			return err
		}
		text, err := json.MarshalIndent(record{recordFormat, keep(append([]run{newest}, have.Runs...))}, "", " ")
		if err != nil {
			return err
		}
		maps, data := api.CoreV1().ConfigMaps(metav1.NamespaceSystem), map[string]string{recordKey: string(text)}
		if stored == nil {
			_, err = maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: recordName}, Data: data}, metav1.CreateOptions{FieldManager: kubeapi.FieldManager})
		} else {
			stored.Data = data
			_, err = maps.Update(ctx, stored, metav1.UpdateOptions{FieldManager: kubeapi.FieldManager})
		}
		return kubeapi.Explain(err, "write the ConfigMap %s", recordName)
	})
}

func keep(runs []run) []run {
	seen := map[string]int{}
	runs = slices.DeleteFunc(runs, func(r run) bool {
		seen[fmt.Sprint(r.Playbooks)]++
		return seen[fmt.Sprint(r.Playbooks)] > keptPerPlaybook
	})
	return firstOf(runs, keptRuns)
}

func firstOf[T any](items []T, n int) []T { return items[:min(len(items), n)] }
