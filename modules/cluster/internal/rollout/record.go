package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

const (
	// recordPrefix and a job's name make that of a ConfigMap in kube-system.
	recordPrefix = "runner-rollout-"
	recordKey    = "rollout.json"
	recordFormat = 1
	// recordLife is how long a turn counts as done. After that, to pass over its node would leave work undone.
	recordLife = 30 * 24 * time.Hour
)

// record is a rollout that has nodes left, so that a run from any machine can continue it. Nodes go by their names.
type record struct {
	Format int       `json:"format"`
	Began  time.Time `json:"began"`
	// Asked means that the rollout has come to its first approval. To run it again is to give that.
	Asked bool                 `json:"asked"`
	Left  []string             `json:"left"`
	Done  map[string]endedTurn `json:"done"`
}

type endedTurn struct {
	Server  bool    `json:"server"`
	Seconds float64 `json:"seconds"`
}

func (r record) hasDone(node string) bool {
	_, done := r.Done[node]
	return done
}

// continuedBy reports whether a run on these members takes the rollout up. If the survey can see who is
// done, a node that is due for a second time shows that there is new work.
func (r record) continuedBy(members []member, skipped []string, surveySeesDone bool, now time.Time) bool {
	hasWorkLeft := slices.ContainsFunc(skipped, func(node string) bool { return slices.Contains(r.Left, node) }) ||
		slices.ContainsFunc(members, func(m member) bool {
			return m.Due && slices.Contains(r.Left, m.Node) || m.Unfinished && r.hasDone(m.Node)
		})
	hasNewWork := surveySeesDone && slices.ContainsFunc(members, func(m member) bool { return m.Due && !m.Unfinished && r.hasDone(m.Node) })
	return hasWorkLeft && !hasNewWork && !r.expired(now)
}

func (r record) expired(now time.Time) bool { return now.Sub(r.Began) > recordLife }

// open makes the record say what this run is about to do. The nodes that --limit leaves out stay as they are in it.
func (r *record) open(members []member, skipped []string, continues bool, now time.Time) {
	inRun := sets.New(lists.Map(members, func(m member) string { return m.Node })...).Insert(skipped...)
	due := lists.Map(lists.Where(members, func(m member) bool { return m.Due }), func(m member) string { return m.Node })
	if r.Left = slices.DeleteFunc(r.Left, inRun.Has); !continues && len(r.Left) == 0 || r.expired(now) {
		*r = record{Began: now.UTC().Truncate(time.Second)}
	}
	r.Left, r.Asked = lists.Union(r.Left, due, slices.DeleteFunc(slices.Clone(skipped), r.hasDone)), r.Asked && continues
	for _, m := range members {
		if m.Work != noWork {
			delete(r.Done, m.Node)
		}
	}
}

func (r *record) end(turns map[string]endedTurn) {
	if r.Done == nil {
		r.Done = map[string]endedTurn{}
	}
	maps.Copy(r.Done, turns)
	r.Left = slices.DeleteFunc(r.Left, func(node string) bool { _, ended := turns[node]; return ended })
}

// readRecord gives a nil ConfigMap and the zero record if no rollout of the job is unfinished.
func readRecord(ctx context.Context, client *kubeapi.Client, job string) (stored *corev1.ConfigMap, r record, err error) {
	if stored, err = client.ConfigMap(ctx, recordPrefix+job); stored == nil {
		return nil, r, asOutage(err)
	}
	if json.Unmarshal([]byte(stored.Data[recordKey]), &r) != nil || r.Format != recordFormat {
		err = runner.Hint(fmt.Errorf("the ConfigMap %s/%s holds no record of format %d", stored.Namespace, stored.Name, recordFormat),
			"use the release that wrote it, or delete it to begin a new rollout")
	}
	return stored, r, err
}

// editRecord edits what is stored at that moment, since runs with other limits may share it.
func editRecord(ctx context.Context, client *kubeapi.Client, job string, edit func(*record)) (edited record, err error) {
	configMaps := client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	err = runner.Until(ctx, patchPatience, "the Kubernetes API", func(ctx context.Context) error {
		stored, r, err := readRecord(ctx, client, job)
		if err != nil {
			return retryOutage(err, "read the rollout's record")
		}
		edit(&r)
		r.Format, edited = recordFormat, r
		text, _ := json.Marshal(r) // its types always can be
		data := map[string]string{recordKey: string(text)}
		if stored != nil {
			stored.Data = data
			_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{FieldManager: kubeapi.FieldManager})
		} else if _, err = configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: recordPrefix + job}, Data: data},
			metav1.CreateOptions{FieldManager: kubeapi.FieldManager}); apierrors.IsAlreadyExists(err) {
			return err
		}
		return retryOutage(err, "write the rollout's record")
	})
	return edited, err
}
