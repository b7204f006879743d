package manifests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// A Goal says what an object, nil if it is not there, still lacks. It may be runner.Permanent.
type Goal func(o *Object) error

var errAbsent = errors.New("it does not exist")

// Ready is the goal that kstatus calls current. A Job must also have finished.
func Ready(o *Object) error {
	if o == nil {
		return errAbsent
	}
	if ref := RefOf(o); ref.Group == "batch" && ref.Kind == "Job" {
		if failed := ConditionOf(o, "Failed"); failed.Status == "True" {
			return runner.Permanent(fmt.Errorf("it failed: %s", cmp.Or(failed.Message, failed.Reason)))
		}
		return Condition{Type: "Complete", Status: "True"}.Met(o)
	}
	result, err := status.Compute(o)
	if err == nil && result.Status != status.CurrentStatus {
		return errors.New(cmp.Or(result.Message, "not ready"))
	}
	return err
}

// Gone is the goal of a deletion.
func Gone(o *Object) error {
	switch {
	case o == nil:
		return nil
	case len(o.GetFinalizers()) > 0:
		return fmt.Errorf("it still exists, with the finalizers %s", strings.Join(o.GetFinalizers(), ", "))
	}
	return errors.New("it still exists")
}

// Condition is an entry of status.conditions.
type Condition struct {
	Type, Status, Reason, Message string
	// Stale means that it speaks of an earlier generation of the object.
	Stale bool
}

// ConditionOf returns an object's condition of one type. Its status is empty if there is none.
func ConditionOf(o *Object, kind string) Condition {
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions") // none until a controller has looked at it
	for _, item := range conditions {
		fields, _ := item.(map[string]any)
		text := func(key string) string { s, _ := fields[key].(string); return s }
		if strings.EqualFold(text("type"), kind) {
			seen, _, _ := unstructured.NestedInt64(o.Object, "status", "observedGeneration")
			own, _ := fields["observedGeneration"].(int64)
			seen = cmp.Or(own, seen)
			return Condition{text("type"), text("status"), text("reason"), text("message"), seen != 0 && seen < o.GetGeneration()}
		}
	}
	return Condition{Type: kind}
}

// Met is the goal of having this type and status, and this reason if it has one.
func (c Condition) Met(o *Object) error {
	if o == nil {
		return errAbsent
	}
	switch have := ConditionOf(o, c.Type); {
	case have.Status == "":
		return fmt.Errorf("it has no condition %s", c.Type)
	case have.Stale:
		return errors.New("its controller has not seen the latest change")
	case !strings.EqualFold(have.Status, c.Status) || c.Reason != "" && have.Reason != c.Reason:
		return errors.New(strings.TrimRight(fmt.Sprintf("%s is %s: %s %s", have.Type, have.Status, have.Reason, have.Message), ": "))
	}
	return nil
}

// WaitReady is a passive change that waits until the objects are Ready. what completes "wait for".
func WaitReady(client *kubeapi.Client, timeout time.Duration, what string, refs []Ref) runner.Change {
	return Wait(client, timeout, what, refs, Ready)
}

// WaitGone is WaitReady for deleted objects.
func WaitGone(client *kubeapi.Client, timeout time.Duration, what string, refs []Ref) runner.Change {
	return Wait(client, timeout, what, refs, Gone)
}

// Wait is a passive change that waits until each object has met the goal once.
func Wait(client *kubeapi.Client, timeout time.Duration, what string, refs []Ref, goal Goal) runner.Change {
	return Passive("wait for "+what, func(ctx context.Context) error {
		catalog, pending := client.Catalog(), refs
		return runner.Until(ctx, timeout, what, func(ctx context.Context) error {
			var behind []Ref
			var states []error
			for _, ref := range pending {
				live, err := ref.Get(ctx, catalog)
				if err != nil {
					meta.MaybeResetRESTMapper(catalog.Mapper)
					return kubeapi.WhileWaiting(err, "read %s", ref)
				}
				if err := goal(live); err != nil {
					behind, states = append(behind, ref), append(states, fmt.Errorf("%s: %w", ref, err))
				}
			}
			if pending = behind; errors.Is(errors.Join(states...), errAbsent) {
				meta.MaybeResetRESTMapper(catalog.Mapper) // its kind may be new
			}
			return Summarize(states)
		})
	})
}

// Passive makes a change of something that only waits.
func Passive(summary string, wait func(ctx context.Context) error) runner.Change {
	return runner.Change{Summary: summary, Passive: true, Apply: func(ctx context.Context, _ runner.Writer) error {
		return cmp.Or(wait(ctx), runner.ErrUnchanged)
	}}
}

// Summarize puts the first few states on one line, and keeps all of them in the chain.
func Summarize(states []error) error {
	if len(states) == 0 {
		return nil
	}
	const shownStates = 4
	var texts []string
	for _, state := range states[:min(len(states), shownStates)] {
		texts = append(texts, state.Error())
	}
	if len(states) > shownStates {
		texts = append(texts, fmt.Sprintf("and %d more", len(states)-shownStates))
	}
	return summary{strings.Join(texts, "; "), errors.Join(states...)}
}

type summary struct {
	text   string
	states error
}

func (s summary) Error() string { return s.text }

// As finds a permanent state. Unwrap would have each state reported by itself.
func (s summary) As(target any) bool { return errors.As(s.states, target) }
