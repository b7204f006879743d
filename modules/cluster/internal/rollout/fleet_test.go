package rollout_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/internal/event"
	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/modules"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/rollout"
	"example.com/runner/playbooks"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

const oldVersion, newVersion = "v1.33.4", "v1.34.3"

// fleet shows the order of work in the shipped playbooks. The engine, the playbooks, the turn's modules and the
// API server are real. Every other module is a stand-in. The hosts sN and aN are servers and agents at the old version.
type fleet struct {
	*playtest.Project
	api *apiserver.Server
	t   *testing.T
	// failing is the step that fails, such as "a1:upgrade".
	failing string

	mu sync.Mutex
	// versions has the hosts that do not run the old version. A blank one has "".
	versions map[string]string
	// outdated has the hosts with newer packages, each with whether those ask for a reboot.
	outdated map[string]bool
	// after runs when a step, such as "a1:upgrade", is done.
	after map[string]func()
}

func newFleet(t *testing.T, distribution string, servers, agents int, upgraded ...string) *fleet {
	f := &fleet{api: apiserver.Get(t), t: t, versions: map[string]string{}}
	for _, host := range upgraded {
		f.versions[host] = newVersion
	}
	for i := range servers {
		f.api.AddNode(t, fmt.Sprint("s", i+1), func(node *corev1.Node) { node.Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""} })
	}
	for i := range agents {
		f.api.AddNode(t, fmt.Sprint("a", i+1))
	}
	var all []runner.Module
	for _, module := range modules.All() {
		all = append(all, runner.NewModule(module.Name(), "", func(_ context.Context, h runner.Reader, a anyArgs) (runner.Plan, error) {
			if module.Name() == distribution+"_install" {
				return f.install(h, a)
			}
			return f.plan(module.Name(), h.Name(), a), nil
		}))
	}
	f.Project = playtest.New(t, fmt.Sprintf(`all:
  vars: {ansible_connection: local, ansible_become: false, runner_state_dir: %q, distribution: %s}
  children: {servers: {hosts: {"s[1:%d]": }}, agents: {hosts: {"a[1:%d]": }}}`, t.TempDir(), distribution, servers, agents),
		append(all, rollout.TurnModules(f.api.Kubeconfig)...)...)
	f.Options.BuiltInRoles = playbooks.Roles
	return f
}

type anyArgs struct {
	Restart  bool         `yaml:"restart" default:"true"`
	Only     string       `yaml:"only"`
	Download bool         `yaml:"download_only"`
	Version  string       `yaml:"version"`
	Step     string       `yaml:"cmd" freeform:"true"`
	Others   *runner.Dict `yaml:",inline"`
}

func (f *fleet) step(host, name string, effect func()) []runner.Change {
	return []runner.Change{{Summary: name, Apply: func(context.Context, runner.Writer) error {
		if f.failing == host+":"+name {
			return errors.New("it fails")
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		effect()
		if then := f.after[host+":"+name]; then != nil {
			then()
		}
		return nil
	}}}
}

func (f *fleet) install(h runner.Reader, a anyArgs) (plan runner.Plan, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var inventorys string
	if _, err := h.Var("version", &inventorys); err != nil {
		return plan, err
	}
	wanted := cmp.Or(a.Version, inventorys, newVersion)
	previous, known := f.versions[h.Name()]
	if !known {
		previous = oldVersion
	}
	behind, done := previous != "" && previous != wanted && a.Only == "", func() { f.versions[h.Name()] = wanted }
	plan.Values = map[string]any{"version": wanted, "previous_version": previous, "restart_needed": behind && !a.Restart, "drain_needed": behind}
	if previous == "" {
		plan.Changes = f.step(h.Name(), "join", done)
	} else if behind && a.Restart {
		plan.Changes = f.step(h.Name(), "upgrade", done)
	}
	role := map[byte]cluster.Role{'s': cluster.Server, 'a': cluster.Agent}[h.Name()[0]]
	return plan, cluster.Install{Role: role, Restarts: behind, Upgrades: behind}.RequireSafeguards(h)
}

func (f *fleet) plan(module, host string, a anyArgs) (plan runner.Plan) {
	switch module {
	case "command":
		plan.Changes = f.step(host, a.Step, func() {})
	case "certificate_renew":
		if plan.Values = map[string]string{"summary": ""}; host != "a2" {
			plan.Changes = f.step(host, "renew", func() {})
		}
	case "os_patch":
		f.mu.Lock()
		defer f.mu.Unlock()
		reboots, outdated := f.outdated[host]
		if plan.Values = map[string]bool{"reboot_needed": reboots}; outdated && !a.Download {
			plan.Changes = f.step(host, "patch", func() { delete(f.outdated, host) })
		}
	case "upgrade_plan":
		plan.Values, plan.Changes = map[string]bool{"unfinished": f.failing == "waiting"}, f.step(host, module, func() {})
	case "etcd_snapshot", "server_wait", "reboot", "cilium_install":
		plan.Changes = f.step(host, module, func() {})
	}
	return plan
}

func (f *fleet) patch(node, patch string) {
	if _, err := f.api.CoreV1().Nodes().Patch(f.t.Context(), node, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "runner"}); err != nil {
		f.t.Fatal(err)
	}
}

// run takes a shipped playbook's name or a playbook's text, and gives a line for each batch, with each host's steps.
// vars are as for -e.
func (f *fleet) run(playbook, vars string) (string, playtest.Outcome) {
	f.t.Helper()
	if text, err := fs.ReadFile(playbooks.Files, playbook); err == nil {
		playbook = string(text)
	}
	if f.Options.ExtraVars = nil; vars != "" {
		f.Options.ExtraVars = []string{vars}
	}
	outcome := f.Run(playbook)
	var batches []map[string]string
	for _, e := range outcome.Events {
		switch {
		case e.Kind == event.PlayStart:
			batches = append(batches, map[string]string{})
		case e.Kind != event.HostResult:
		case e.Status == event.Failed:
			batches[len(batches)-1][e.Host] += " FAILED"
		case len(e.Changes) > 0:
			batches[len(batches)-1][e.Host] += " " + strings.Fields(e.Changes[0].Summary)[0]
		}
	}
	var lines []string
	for _, batch := range batches {
		var turns []string
		for host, steps := range batch {
			turns = append(turns, host+":"+steps)
		}
		if slices.Sort(turns); len(turns) > 0 {
			lines = append(lines, strings.Join(turns, " | "))
		}
	}
	return strings.Join(lines, "\n"), outcome
}

func (f *fleet) want(playbook, vars string, lines ...string) playtest.Outcome {
	f.t.Helper()
	got, outcome := f.run(playbook, vars)
	if want := strings.Join(lines, "\n"); got != want || strings.Contains(outcome.String(), "is no host or group") {
		f.t.Fatalf("%s %s: got\n%s\nwant\n%s\n\n%s", playbook, vars, got, want, outcome)
	}
	return outcome
}
