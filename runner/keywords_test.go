package runner_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"example.com/runner/internal/testing/sshtest"
	"example.com/runner/runner"
)

func TestPromptsAreAskedOnceAndPrivateAnswersAreMasked(t *testing.T) {
	site := play("c", "tasks: [note: first]") + play(`"{{ where }}"`, `
serial: 1
vars_prompt: [{name: where, prompt: Where, default: web, private: false}, {name: pass, confirm: true}]
tasks: [note: "{{ pass }}"]`)
	p, j := newProject(t)
	p.Run(site).WantFailed("no terminal to ask for pass", "give it with -e")
	j.want(t, "")

	var questions []string
	answers := []string{"", "one", "other", "{{ hunter2 }}", "{{ hunter2 }}"}
	p.Options.Ask = func(_ context.Context, question string, secret bool) (string, error) {
		questions = append(questions, fmt.Sprint(question, " ", secret))
		return answers[len(questions)-1], nil
	}
	if log := p.Run(site).WantOK().String(); strings.Contains(log, "hunter2") {
		t.Errorf("the answer shows:\n%s", log)
	}
	j.want(t, "c first; a {{ hunter2 }}; b {{ hunter2 }}")
	if got := strings.Join(questions, "|"); got != "Where [web]: false|pass: true|The same again: true|The two answers differ. pass: true|The same again: true" {
		t.Errorf("asked %s", got)
	}
}

func TestModuleDefaults(t *testing.T) {
	type packageArgs struct {
		Name    string `yaml:"name" aliases:"pkg" required:"true"`
		Refresh bool   `yaml:"update_cache"`
	}
	echo := func(name string) runner.Module {
		return runner.NewModule(name, "", func(_ context.Context, _ runner.Reader, a packageArgs) (runner.Plan, error) {
			return runner.Plan{Values: a}, nil
		})
	}
	p, _ := newProject(t, echo("package"), echo("apt"), echo("dnf"))
	const defaults = "module_defaults: {apt: {update_cache: true, pkg: other}}\n"
	for manager, want := range map[string]bool{"apt": true, "dnf": false} {
		o := p.Run(play("a", defaults+"tasks: [set_fact: {pkg_mgr: "+manager+", cacheable: true}, package: {name: vim}]")).WantOK()
		if o.Value("update_cache") != want || o.Value("name") != "vim" {
			t.Errorf("with %s: %v", manager, o.Last().Values)
		}
	}
	p.Run(play("a", defaults+"tasks: [package: {name: vim}]")).WantFailed("depend on the fact pkg_mgr")
	p.Run(play("a", "module_defaults: {ntoe: {}, note: {txet: x}}")).WantFailed(`did you mean "note"`, `did you mean "text"`)
	p.Run(play("a", "module_defaults: {group/aws: {region: x}}")).WantOK("runner has no group/aws")
}

func TestTagsUnderApplyMayUseTheItem(t *testing.T) {
	p, j := newProject(t)
	p.Write("more.yaml", `- note: "{{ item }}"`)
	p.Options.Tags = []string{"two"}
	p.Run(play("a", `tasks: [{include_tasks: {file: more.yaml, apply: {tags: ["{{ item }}"]}}, loop: [one, two], tags: always}]`)).WantOK()
	j.want(t, "a two")
}

func TestHostKeyCheckingOffAcceptsOnlyNewKeys(t *testing.T) {
	server, impostor := sshtest.New(t, sshtest.Config{}), sshtest.New(t, sshtest.Config{})
	p, _ := newProject(t, hook("touch", func(context.Context, runner.Writer) error { return nil }))
	p.Options.Config.SSHCommonArgs = "-F none -o HostKeyAlias=box -o UserKnownHostsFile=" + p.Write("known", "")
	site := func(s *sshtest.Server, more string) string {
		return play("a", fmt.Sprintf("vars: {ansible_connection: ssh, ansible_host: %s, ansible_port: %d, ansible_ssh_extra_args: %q%s}\ntasks: [touch: ]",
			s.Host, s.Port, "-o IdentitiesOnly=yes -i "+s.KeyFile, more))
	}
	p.Run(site(server, "")).WantFailed("unreachable")
	p.Options.Config.AcceptNewHostKeys = true
	p.Run(site(server, ", ansible_host_key_checking: true")).WantFailed("unreachable")
	p.Run(site(server, "")).WantOK()
	p.Run(site(impostor, "")).WantFailed("unreachable", "changed")
	if o := p.Run(site(impostor, "") + "  ignore_unreachable: true\n").WantOK(); o.Totals[0].Ignored != 1 {
		t.Errorf("with ignore_unreachable: %+v", o.Totals)
	}
}

func TestSmartGatheringGathersOnce(t *testing.T) {
	gathered := 0
	p, _ := newProject(t, runner.NewModule("setup", "", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
		gathered++
		return runner.Plan{Facts: map[string]int{"n": 1}}, nil
	}))
	p.Options.Config.Gathering = "smart"
	if p.Run("[{hosts: a}, {hosts: web, tasks: [meta: clear_facts]}, {hosts: a}]").WantOK(); gathered != 3 {
		t.Errorf("gathered %d times, want 3", gathered)
	}
}

func TestAGeneratedPasswordIsSharedPrivateAndMasked(t *testing.T) {
	p, j := newProject(t)
	p.Options.Forks = 4
	site := play("all", `tasks: [{set_fact: {own: "{{ lookup('password', 'keys/db') }}"}}, {assert: {that: own == hostvars.a.own}}, note: "{{ own }}"]`)
	p.Check(site).WantChanged()
	if _, err := os.Stat(p.Dir + "/keys"); err == nil {
		t.Error("check mode saved the password")
	}
	log := p.Run(site).WantOK().String()
	password := strings.TrimSpace(p.Read("keys/db"))
	if info, _ := os.Stat(p.Dir + "/keys/db"); info.Mode() != 0o600 || len(password) != 20 || strings.Contains(log, password) {
		t.Errorf("mode %v, password %q, log:\n%s", info.Mode(), password, log)
	}
	j.byHost().want(t, strings.ReplaceAll("a #; b #; c #; d #", "#", password))
}

func TestURLLookup(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, "one\n%s\n", r.Header.Get("X"))
	}))
	defer server.Close()
	p, j := newProject(t)
	site := func(options string) string {
		return play("a", `tasks: [note: "{{ lookup('url', '`+server.URL+`/keys?token=hunter3'`+options+`) }}"]`)
	}
	p.Run(site(", validate_certs=false, username='u', password='hunter2', headers={'X': 'two'}")).WantOK()
	j.want(t, "a one,two")
	p.Run(site("")).WantFailed("certificate")
	if log := p.Run(site(", validate_certs=false")).WantFailed("/keys: 401 Unauthorized").String(); strings.Contains(log, "hunter3") {
		t.Errorf("the query shows:\n%s", log)
	}
}
