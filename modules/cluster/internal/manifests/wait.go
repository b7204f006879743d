package manifests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/api/meta"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// A Goal says what an object, nil if it is not there, still lacks. It may be runner.Permanent.
type Goal func(o *Object) error

var (
	errAbsent = errors.New("it does not exist")
	errUnseen = errors.New("its controller has not seen the latest change")
)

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
	for _, item := range Field[[]any](o, "status.conditions") {
		fields, _ := item.(map[string]any)
		text := func(key string) string { s, _ := fields[key].(string); return s }
		if strings.EqualFold(text("type"), kind) {
			own, _ := fields["observedGeneration"].(int64)
			seen := cmp.Or(own, Field[int64](o, "status.observedGeneration"))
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
		return errUnseen
	case !strings.EqualFold(have.Status, c.Status) || c.Reason != "" && have.Reason != c.Reason:
		return errors.New(strings.TrimRight(fmt.Sprintf("%s is %s: %s %s", have.Type, have.Status, have.Reason, have.Message), ": "))
	}
	return nil
}

// Wait is Await as a passive change. Plan it for unchanged objects too, which an earlier run may have left rolling.
func Wait(client *kubeapi.Client, timeout time.Duration, what string, goal Goal, refs ...Ref) runner.Change {
	return steps.Passive("wait for "+what, func(ctx context.Context) error { return Await(ctx, client, timeout, what, goal, refs...) })
}

// Await waits until each object has met the goal once. what completes "wait for". If it gives up,
// the error has the objects' state, and that of the pods which hold them back.
func Await(ctx context.Context, client *kubeapi.Client, timeout time.Duration, what string, goal Goal, refs ...Ref) error {
	catalog := client.Catalog()
	var lagging []*Object
	err := runner.Until(ctx, timeout, what, func(ctx context.Context) error {
		var pending []Ref
		var behind []*Object
		var states []error
		for _, ref := range refs {
			live, err := ref.Get(ctx, catalog)
			if err != nil {
				meta.MaybeResetRESTMapper(catalog.Mapper)
				return kubeapi.WhileWaiting(err, "read %s", ref)
			}
			if err := goal(live); err != nil {
				pending, behind, states = append(pending, ref), append(behind, live), append(states, fmt.Errorf("%s: %w", ref, err))
			}
		}
		if refs, lagging = pending, behind; slices.Contains(behind, nil) {
			meta.MaybeResetRESTMapper(catalog.Mapper) // its kind may be new
		}
		return Summarize(states)
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	if pods := troubledPods(ctx, client, lagging); len(pods) > 0 {
		return fmt.Errorf("%w; %s", err, diag.FirstFew(pods, 3, "; "))
	}
	return err
}

// Summarize puts the first few states on one line, and keeps all of them in the chain.
func Summarize(states []error) error {
	if len(states) == 0 {
		return nil
	}
	return summary{diag.FirstFew(lists.Strings(states), 4, "; "), errors.Join(states...)}
}

type summary struct {
	text   string
	states error
}

func (s summary) Error() string { return s.text }

// As finds a permanent state. Unwrap would have each state reported by itself.
func (s summary) As(target any) bool { return errors.As(s.states, target) }
