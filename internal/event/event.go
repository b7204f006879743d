// Package event is the one stream that every report of a run reads. Secrets are already masked in it.
package event

import (
	"time"

	"example.com/runner/internal/value"
)

// Kind says what happened.
type Kind string

// The kinds of event. Host is set from HostStart to HostResult, and on a Warning about one host.
const (
	PlayStart  Kind = "play"     // a play, or a serial batch of it, begins on Hosts; none if it matched nothing
	TaskStart  Kind = "task"     // a task or handler begins on Hosts
	HostStart  Kind = "start"    // one host begins the task
	Progress   Kind = "progress" // Message says what the host is doing or waiting for
	Retry      Kind = "retry"    // an attempt of an until loop failed
	ItemResult Kind = "item"     // one item of a loop ended; a HostResult follows the last
	HostResult Kind = "result"   // one host ended the task
	Warning    Kind = "warning"
	Notice     Kind = "notice" // something about the run as a whole, such as why it stops
	Recap      Kind = "recap"  // the last event
)

// Status is how a task ended on a host.
type Status string

// The ways a task ends.
const (
	OK          Status = "ok"
	Changed     Status = "changed" // in check mode: would change
	Skipped     Status = "skipped"
	Deferred    Status = "deferred" // check mode cannot tell before an earlier change is made
	Failed      Status = "failed"
	Unreachable Status = "unreachable"
)

// Event is one thing that happened. Its JSON form is what --output json prints.
type Event struct {
	Kind     Kind      `json:"event"`
	Time     time.Time `json:"time"`
	Check    bool      `json:"check,omitempty"`
	Quiet    bool      `json:"-"` // of a play, for text output
	Play     string    `json:"play,omitempty"`
	Task     string    `json:"task,omitempty"`
	Module   string    `json:"module,omitempty" mask:"-"`
	Source   string    `json:"source,omitempty"` // the task's file:line:column
	Handler  bool      `json:"handler,omitempty"`
	Hosts    []string  `json:"hosts,omitempty" mask:"name"`
	Host     string    `json:"host,omitempty" mask:"name"`
	Delegate string    `json:"delegate,omitempty" mask:"name"`
	Item     string    `json:"item,omitempty"`
	Status   Status    `json:"status,omitempty"`
	Ignored  bool      `json:"ignored,omitempty"` // failed, and the host goes on
	Seconds  float64   `json:"seconds,omitempty"`
	// Message is for people: what debug prints, a warning, or why a task was skipped or deferred.
	Message string    `json:"message,omitempty"`
	Errors  []Problem `json:"errors,omitempty"`
	Changes []Change  `json:"changes,omitempty"`
	// Values is what register would hold.
	Values *value.Dict `json:"values,omitempty" mask:"-"`
	Totals []Totals    `json:"totals,omitempty"`
	// Pending are the handlers that are still owed when the run ends.
	Pending []Pending `json:"pending,omitempty"`
}

// Pending is a handler that a change called for and that has not run yet. A record that this
// version cannot read has only Machine and Clear.
type Pending struct {
	Host    string `json:"host,omitempty" mask:"name"`
	Role    string `json:"role,omitempty"`
	Handler string `json:"handler,omitempty"`
	// Claimed means that a play of this run defines the handler, so running it again finishes the job.
	Claimed bool `json:"claimed"`
	// Reason says why this run did not run it, if it came up.
	Reason string `json:"reason,omitempty"`
	// Clear is the command that removes the record from Machine.
	Machine string `json:"machine" mask:"name"`
	Clear   string `json:"clear"`
}

// Problem is a cause of failure and its remedy.
type Problem struct {
	Source string `json:"source,omitempty"` // file:line:column
	Cause  string `json:"cause"`
	Hint   string `json:"hint,omitempty"`
}

// Change is something that a task did, or in check mode would do.
type Change struct {
	Summary  string `json:"summary"`
	Disrupts string `json:"disrupts,omitempty"` // such as "restart k3s"
	Diff     string `json:"diff,omitempty"`     // unified; only with --diff
	// Opaque marks a step, such as a command, whose effect only a run can show.
	Opaque bool `json:"opaque,omitempty"`
}

// Totals counts one host's tasks. As in Ansible, OK includes the changed and the ignored.
type Totals struct {
	Host        string `json:"host" mask:"name"`
	OK          int    `json:"ok"`
	Changed     int    `json:"changed"`
	Unreachable int    `json:"unreachable"`
	Failed      int    `json:"failed"`
	Skipped     int    `json:"skipped"`
	Rescued     int    `json:"rescued"`
	Ignored     int    `json:"ignored"`
	Deferred    int    `json:"deferred"`
}
