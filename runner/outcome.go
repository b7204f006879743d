package runner

import (
	"errors"
	"fmt"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// outcome is how a task, or one item of it, ended on a host.
type outcome struct {
	status event.Status
	// changed is apart from status because a task can fail, or be deferred, after changing something.
	changed bool
	// err is set exactly when the status is failed or unreachable.
	err error
	// unjudged marks a failure from before the module ran, which failed_when cannot pardon.
	unjudged bool
	ignored  bool
	hidden   bool // no_log
	delegate string
	message  string
	values   *value.Dict
	// unreported are values for register alone, since they would repeat much in every event.
	unreported *value.Dict
	arguments  *value.Dict // as evaluated, if it failed
	changes    []event.Change
	// notifies are the handlers that are due if it changed. couldNotify are those that it names at
	// all: this is where an earlier run would have notified them.
	notifies, couldNotify []*handler
	interrupted           bool
}

func failure(err error) *outcome {
	o := &outcome{unjudged: true}
	o.fail(err)
	return o
}

func (o *outcome) fail(err error) {
	o.status, o.err = event.Failed, err
	switch peer, isPeers := errors.AsType[unreachablePeer](err); {
	case isPeers && !strings.Contains(err.Error(), peer.host+": "):
		o.err = prefixed(peer.host, err)
	case !isPeers && errors.Is(err, ErrUnreachable):
		o.status = event.Unreachable
	}
}

func (o *outcome) succeed() {
	if o.status, o.err = event.OK, nil; o.changed {
		o.status = event.Changed
	}
}

func (o *outcome) set(name string, v any) {
	if o.values == nil {
		o.values = &value.Dict{}
	}
	o.values.Set(name, v)
}

func (o *outcome) finished() bool { return o.err == nil && !o.interrupted }

func (o *outcome) stopsHost() bool { return o.err != nil && !o.ignored }

func (o *outcome) setUnreported(name string, v any) {
	if o.unreported == nil {
		o.unreported = &value.Dict{}
	}
	o.unreported.Set(name, v)
}

// registered is the outcome as a playbook sees it.
func (o *outcome) registered() *value.Dict {
	result := o.reported()
	result.Update(o.unreported)
	return result
}

// reported is the outcome as its event has it.
func (o *outcome) reported() *value.Dict {
	result := value.NewDict("changed", o.changed)
	result.Update(o.values)
	result.Set("changed", o.changed)
	switch o.status {
	case event.Skipped:
		result.Set("skipped", true)
	case event.Deferred:
		result.Set("deferred", true)
	case event.Unreachable:
		result.Set("unreachable", true)
	}
	if o.status != event.Unreachable {
		result.Set("failed", o.status == event.Failed)
	}
	if message, _ := result.Get("msg"); o.err != nil && (message == nil || message == "") {
		result.Set("msg", o.err.Error())
	}
	return result
}

// prefixed says what an error is about, unless its position already does.
func prefixed(subject string, err error) error {
	if _, located := diag.PosOf(err); located {
		return err
	}
	return fmt.Errorf("%s: %w", subject, err)
}
