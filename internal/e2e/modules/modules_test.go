// Package modules compares the generic modules with what Ansible's did on a twin host: their return
// values and the host's state, in check mode, on the first run and on the second.
//
// To record a case, put ansible-playbook on the PATH, with ansible.posix and community.general:
//
//	go test ./internal/e2e/modules -run Modules/.*/CASE -record
package modules

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	hostmodules "example.com/runner/modules/host"
	"example.com/runner/runner/playtest"
)

var record = flag.Bool("record", false, "run the cases with ansible-playbook and rewrite their recordings")

// The second of the hosts has no Python; both of their twins have.
var hosts, twins = lab.Share(2), lab.Share(2, lab.WithoutPython())

func TestMain(m *testing.M) { lab.Main(m) }

func TestModulesDoWhatAnsiblesDid(t *testing.T) {
	l := map[bool]*lab.Shared{false: hosts, true: twins}[*record].Get(t)
	web := l.Serve(t, site(t, l.Hosts[0]))
	for i, host := range l.Hosts {
		t.Run(host.Name, func(t *testing.T) {
			t.Parallel()
			for _, c := range loadCases(t) {
				if c.Python == (i == 0) {
					t.Run(c.name, func(t *testing.T) { c.run(t, l, host, web) })
				}
			}
		})
	}
}

// site serves a text, and a signing key that every Debian host has, in both of its forms.
func site(t *testing.T, host *lab.Host) http.Handler {
	pages := http.NewServeMux()
	for name, content := range map[string]string{
		"/text":    "hello\n",
		"/key.asc": host.Read(t, "/etc/apt/trusted.gpg.d/debian-archive-bookworm-automatic.asc"),
		"/key.gpg": host.Read(t, "/usr/share/keyrings/debian-archive-bookworm-automatic.gpg"),
	} {
		pages.HandleFunc(name, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) })
	}
	pages.HandleFunc("/json", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"method": %q}`, r.Method)
	})
	return pages
}

func (c moduleCase) run(t *testing.T, l *lab.Lab, host *lab.Host, web string) {
	needs := c.Install
	if *record {
		needs = slices.Concat(needs, c.OracleNeeds)
	} else if c.Long {
		lab.Full(t)
	}
	if len(needs) > 0 {
		host.Install(t, needs...)
	}
	p := playtest.New(t, l.Inventory("root", host), hostmodules.Modules()...)
	p.Write("group_vars/all.yaml", "ansible_python_interpreter: "+cmp.Or(c.OraclePython, "/usr/bin/python3")+"\nweb: "+web+"\n")
	p.Write("host_vars/localhost.yaml", "runner_state_dir: "+t.TempDir()+"\n")
	p.Write("greeting.j2", "{% for n in [1, 2] %}\nhello {{ n }}\n{% endfor %}\n")
	p.Write("greet.sh", "#!/bin/sh\necho \"hello $1\"\ntouch /tmp/greeted\n")
	results := func() []entry {
		steady := strings.NewReplacer(p.Dir, "$PROJECT", web, "$WEB", strings.TrimSuffix(l.Address, "1"), "$NET.")
		return c.entries(t, steady.Replace(p.Read(resultsFile)))
	}
	if *record {
		version, _, _ := strings.Cut(ansible(t, p.Dir, "--version"), "\n")
		ansible(t, p.Dir, "-i", "inventory.yaml", p.Write("site.yaml", c.playbook(t)))
		c.save(t, version, results())
		return
	}
	want := c.recorded(t)
	p.Run(c.playbook(t)).WantOK()
	got := results()
	if len(got) != len(want) {
		t.Fatalf("the recording has %d phases and the case %d; record it again with -record", len(want), len(got))
	}
	var byModule map[string]exceptions
	load(t, "exceptions.yaml", &byModule)
	for i, e := range want {
		s := c.Steps[e.Step-1]
		known := byModule[s.module()]
		differs := slices.AppendSeq(slices.Collect(maps.Keys(known.Differs)), maps.Keys(s.Differs))
		if found := differences(e, got[i], known.Varies, differs); len(found) > 0 {
			t.Errorf("step %d, %s\n%s\nrunner's msg: %v", e.Step, s.text(t), strings.Join(found, "\n"), got[i].Values["msg"])
		}
	}
}

func ansible(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "ansible-playbook", args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=1", "ANSIBLE_HOME="+t.TempDir())
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("ansible-playbook: %v\n%s", err, output)
	}
	return string(output)
}

func TestEveryGenericModuleIsRecorded(t *testing.T) {
	succeeded := map[string]bool{}
	for _, c := range loadCases(t) {
		for _, e := range c.recorded(t) {
			switch s := c.Steps[e.Step-1]; {
			case e.Phase != first:
			case e.Values["failed"] != s.Fails:
				t.Errorf("%s, step %d: fails is %v, but Ansible gave %v", c.name, e.Step, s.Fails, e.Values)
			case !s.Fails:
				succeeded[s.module()] = true
			}
		}
	}
	for _, module := range hostmodules.Modules() {
		if !succeeded[module.Name()] {
			t.Errorf("%s needs a recorded step that succeeds", module.Name())
		}
	}
}
