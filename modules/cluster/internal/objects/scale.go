package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type scaleArgs struct {
	queryArgs
	Replicas        uint16        `yaml:"replicas" required:"true" doc:"How many pods there should be."`
	CurrentReplicas *int64        `yaml:"current_replicas" doc:"Scale only what has this many now."`
	ResourceVersion string        `yaml:"resource_version" doc:"Scale only an object of this version."`
	Wait            bool          `yaml:"wait" default:"true" doc:"Wait until just that many pods are ready. Jobs are not waited for."`
	WaitTimeout     time.Duration `yaml:"wait_timeout" default:"20" doc:"How many seconds to wait."`
	WaitSleep       time.Duration `yaml:"wait_sleep" doc:"Accepted for Ansible's sake. runner has its own pauses."`
}

func (a scaleArgs) Validate() error {
	if a.Name == "" && len(a.LabelSelectors)+len(a.FieldSelectors) == 0 {
		return errors.New("give name or label_selectors")
	}
	return a.check()
}

// workload is an object that can be scaled.
type workload struct {
	*manifests.Object
	resource dynamic.ResourceInterface
}

// size says where its number of pods is. The scale subresource also serves custom kinds.
func (w workload) size() (field string, subresources []string) {
	if w.GroupVersionKind().GroupKind().String() == "Job.batch" {
		return "parallelism", nil
	}
	return "replicas", []string{"scale"}
}

func (w workload) replicas(ctx context.Context) (wanted, running int64, err error) {
	field, subresources := w.size()
	scale, err := w.resource.Get(ctx, w.GetName(), metav1.GetOptions{}, subresources...)
	if err != nil {
		return 0, 0, err
	}
	return manifests.Field[int64](scale, "spec."+field), manifests.Field[int64](scale, "status.replicas"), nil // a zero is left out
}

// reread updates the object in place, so that the task returns it as it was last seen.
func (w workload) reread(ctx context.Context) error {
	now, err := w.resource.Get(ctx, w.GetName(), metav1.GetOptions{})
	if err == nil {
		*w.Object = *now
	}
	return err
}

func planScale(ctx context.Context, h runner.Reader, a scaleArgs, client *kubeapi.Client) (runner.Plan, error) {
	if a.Namespace == "" && a.Name != "" {
		a.Namespace = "default" // and not whatever has this name in any namespace
	}
	catalog := client.Catalog()
	objects, err := a.find(ctx, client, catalog)
	if err != nil && !errors.Is(err, errNotServed) {
		return runner.Plan{}, kubeapi.Explain(err, "read %s", a.subject())
	}
	if len(objects) == 0 && err == nil && a.Name == "" {
		h.Warn("the selectors match no %s", a.Kind)
		return runner.Plan{}, nil
	} else if len(objects) == 0 {
		return runner.Plan{Deferred: cmp.Or(err, fmt.Errorf("there is no %s to scale", a.subject()))}, nil
	}

	var plan runner.Plan
	var waits []runner.Change
	var results []map[string]any
	for _, o := range objects {
		resource, err := catalog.Resource(o)
		if err != nil {
			return runner.Plan{}, err
		}
		w := workload{o, resource}
		now, _, err := w.replicas(ctx)
		switch {
		case apierrors.IsNotFound(err):
			return runner.Plan{}, fmt.Errorf("%s has no replicas to set", manifests.RefOf(o))
		case err != nil:
			return runner.Plan{}, kubeapi.Explain(err, "read the scale of %s", manifests.RefOf(o))
		case now == int64(a.Replicas):
		case a.CurrentReplicas != nil && *a.CurrentReplicas != now, a.ResourceVersion != "" && a.ResourceVersion != o.GetResourceVersion():
			h.Warn("%s is left at %d, since it is not as current_replicas and resource_version say", manifests.RefOf(o), now)
			continue
		default:
			plan.Add(a.scale(w, now))
		}
		results = append(results, map[string]any{"result": &o.Object})
		if field, _ := w.size(); a.Wait && field == "replicas" {
			waits = append(waits, a.awaitPods(w))
		}
	}
	plan.Add(waits...)
	if len(objects) > 1 {
		plan.Values = map[string]any{"results": results}
	} else if len(results) == 1 {
		plan.Values = results[0]
	}
	return plan, nil
}

func (a scaleArgs) scale(w workload, from int64) runner.Change {
	summary := fmt.Sprintf("scale %s from %d to %d", manifests.RefOf(w.Object), from, a.Replicas)
	return runner.Change{Summary: summary, Apply: func(ctx context.Context, _ runner.Writer) error {
		field, subresources := w.size()
		patch := fmt.Sprintf(`{"spec": {%q: %d}}`, field, a.Replicas)
		if a.ResourceVersion != "" {
			patch = fmt.Sprintf(`{"metadata": {"resourceVersion": %q}, %s`, w.GetResourceVersion(), patch[1:])
		}
		options := metav1.PatchOptions{FieldManager: kubeapi.FieldManager}
		_, err := w.resource.Patch(ctx, w.GetName(), types.MergePatchType, []byte(patch), options, subresources...)
		if err == nil {
			err = w.reread(ctx)
		}
		return kubeapi.Explain(err, "%s", summary)
	}}
}

func (a scaleArgs) awaitPods(w workload) runner.Change {
	what := manifests.RefOf(w.Object).String()
	return steps.Until(a.WaitTimeout, what, func(ctx context.Context) error {
		_, running, err := w.replicas(ctx)
		if err == nil {
			err = w.reread(ctx)
		}
		if err != nil {
			return kubeapi.WhileWaiting(err, "read %s", what)
		}
		ready := manifests.Field[int64](w.Object, "status.readyReplicas")
		if ready != int64(a.Replicas) || a.Replicas == 0 && running > 0 {
			return fmt.Errorf("%d of %d pods are ready, and %d are wanted", ready, running, a.Replicas)
		}
		return nil
	})
}
