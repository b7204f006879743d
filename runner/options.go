// Package runner runs Ansible-style playbooks, and defines what a module is.
package runner

import (
	"context"
	"io/fs"
	"time"

	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/internal/event"
	"example.com/runner/internal/vault"
	"example.com/runner/inventory"
)

// Event is one thing that happened in a run.
type Event = event.Event

// Totals counts one host's tasks.
type Totals = event.Totals

// Options say what to run and how. Only Playbooks, Inventory and Modules are required.
type Options struct {
	Playbooks []string
	Inventory *inventory.Inventory
	Modules   []Module
	// BuiltInRoles has a folder for each role that playbooks can use without a copy, such as playbooks.Roles.
	BuiltInRoles fs.FS

	Limit       string   // a host pattern, or @FILE
	ExtraVars   []string // each "a=1 b=2", a YAML or JSON mapping, or @FILE
	Tags        []string
	SkipTags    []string
	StartAtTask string
	Step        bool // ask before each task; it needs Ask
	Check, Diff bool
	// ReadOnly is Check that also holds for tasks with "check_mode: false", unless they have "changed_when: false".
	ReadOnly  bool
	Forks     int // hosts at a time; 0 means DefaultForks
	Verbosity int
	// ForceHandlers runs notified handlers even on a host that failed.
	ForceHandlers bool

	User, Password, PrivateKey string
	SSHArgs                    string
	ConnectTimeout             time.Duration
	AcceptNewHostKeys          bool
	Become                     bool
	BecomeUser, BecomePassword string

	// Config has those settings of ansible.cfg that no other field does, such as where roles are.
	Config ansiblecfg.Config
	// Vault decrypts files and values. Use the one that the inventory was loaded with.
	Vault *vault.Keyring

	// Guard, if set, is asked before a host is disrupted.
	Guard Guard
	// Interrupt, when closed, makes the run start nothing new and end with ErrInterrupted. Changes
	// that are under way finish, whereas the end of Run's context kills them.
	Interrupt <-chan struct{}

	// Command is the command line that began the run, for the advice on how to continue it.
	Command []string

	// Ask puts a question to the operator; leave it nil without a terminal. Calls never overlap.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
	// Events receives what happens, one call at a time.
	Events func(Event)
	// OnlyFailedValues leaves Values out of the other results, which saves looking through them for secrets.
	OnlyFailedValues bool
	// Unlisted, if set, is told of each key that a module returns and its Returning does not list. Calls may overlap.
	Unlisted func(module, key string)

	adHoc *adHoc
}

// DefaultForks is how many hosts work at a time unless Options says otherwise.
const DefaultForks = 50

// Summary is how a run ended.
type Summary struct {
	Totals []Totals
	// ExitStatus is 0 done, 2 a host failed, 3 work was left on purpose, or 4 a host was unreachable.
	ExitStatus int
}
