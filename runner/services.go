package runner

import (
	"context"
	"fmt"
	"slices"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
)

// TemplateOptions change how a template file is read. The zero value is Ansible's default.
type TemplateOptions = template.FileOptions

// Group lists a group's hosts in inventory order, whatever --limit says.
func (h Reader) Group(name string) []string {
	return slices.Clone(h.call.vars.run.Inventory.Hosts(name))
}

// WithinLimit leaves out the hosts that --limit does.
func (h Reader) WithinLimit(hosts []string) []string { return h.call.vars.run.withinLimit(hosts) }

// Peer is another inventory host, reached with its own connection variables and this task's become.
// A Reader stays usable after its task, so a Shared value may keep one.
func (h Reader) Peer(name string) (Reader, error) {
	vars := h.call.vars
	if !vars.run.Inventory.Has(name) {
		return Reader{}, diag.Suggest(fmt.Errorf("%q is not in the inventory", name), name, vars.run.Inventory.Hosts("all"))
	}
	return Reader{h.call.attempt.callOn(vars.on(vars.run.host(name)), false)}, nil
}

// AsRoot is the same host through sudo, whatever the task's become says.
func (h Reader) AsRoot() Reader {
	root := h.call.attempt.callOn(h.call.vars, true)
	root.visit = h.call.visit
	return Reader{root}
}

// Var reads the host's variable, as this task sees it, into a pointer to any type that an
// argument can have. It reports false for one that is not set or is null.
func (h Reader) Var(name string, into any) (bool, error) {
	var v any
	if found, err := h.call.vars.variable(&v, name); !found {
		return false, err
	}
	if err := args.ForModule(value.Copy(v), into); err != nil {
		return false, prefixed(name, err)
	}
	return true, nil
}

// FindFile finds a file on the operator's machine as Ansible does: in the role, then beside the
// task's file, then beside the playbook; each first under folder ("files" or "templates").
func (h Reader) FindFile(folder, name string) (string, error) {
	return h.call.vars.findFile(folder, name)
}

// Decrypt returns the content of a file on the operator's machine if it is a vault, and masks it in
// all later output. Any other file is left for the caller to read.
func (h Reader) Decrypt(path string) (content []byte, encrypted bool, err error) {
	return h.call.vars.run.Vault.DecryptFile(path)
}

// ReadFile reads a file on the operator's machine, and decrypts it if it is a vault.
func (h Reader) ReadFile(path string) ([]byte, error) { return h.call.vars.run.Vault.ReadFile(path) }

// PlaybookPath makes a path on the operator's machine absolute: "~" is expanded, and a relative
// path starts at the playbook's folder.
func (h Reader) PlaybookPath(path string) string { return h.call.playbookPath(path) }

// Render renders a template file on the operator's machine with the task's variables.
func (h Reader) Render(path string, options TemplateOptions) (string, error) {
	own := h.call.attempt.scope.with(value.NewDict("template_destpath", h.call.destination))
	text, err := own.renderFile(own.env(), path, options)
	if own.item.isEarly() {
		own.item.line.bytes += len(text)
	}
	return text, err
}

// Warn tells the operator something without failing the task.
func (h Reader) Warn(format string, args ...any) { h.call.warn(fmt.Sprintf(format, args...)) }

// Secret masks texts in all later output of the run. Variables keep them.
func (h Reader) Secret(texts ...string) {
	for _, text := range texts {
		h.call.vars.run.secrets.Add(text)
	}
}

// RunID identifies this run.
func (h Reader) RunID() string { return h.call.vars.run.id }

// Shared returns the run's one value for key, making it on first use while other callers wait.
// As with a context, give each kind of key a type of its own, so that no other code can use it.
// A failure is not remembered. A value that is an io.Closer is closed when the run ends.
func Shared[K comparable, T any](ctx context.Context, h Reader, key K, create func() (T, error)) (T, error) {
	if err := h.call.vars.item.stray(); err != nil {
		var none T
		return none, err
	}
	made, err := h.call.vars.run.shared.get(ctx, sharedKey[K, T]{key}, func() (any, error) { return create() })
	typed, _ := made.(T)
	return typed, err
}

// State returns the run's one T, which starts as the zero value. Its users do their own locking.
func State[T any](h Reader) *T {
	state, _ := h.call.vars.run.shared.states.LoadOrStore((*T)(nil), new(T))
	return state.(*T)
}
