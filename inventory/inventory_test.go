package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

func wantNames(t *testing.T, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func wantVar(t *testing.T, inv *Inventory, host, name, want string) {
	t.Helper()
	got := "unset"
	if v, has := inv.Vars(host).Get(name); has {
		got = value.Repr(v)
	}
	if got != want {
		t.Errorf("%s of %s is %s, want %s", name, host, got, want)
	}
}

func TestMistakesAreErrorsWithPlaceAndHint(t *testing.T) {
	for _, c := range []struct{ file, text, cause, hint string }{
		{"i.yaml", "all:\n  host:\n    a:", `i.yaml:2:3: unknown key "host"`, `"hosts"`},
		{"i.yaml", "servers:\n  node1.lan:", `i.yaml:2:3: unknown key "node1.lan"`, `under "hosts:"`},
		{"i.yaml", "all:\n  hosts:\n    - a", `i.yaml:3:5: "hosts" must be a mapping`, "no dash"},
		{"i.yaml", "all:\n  hosts:\n    a\n    b", `i.yaml:3:5: "a b" is read as one name`, "colon"},
		{"i.yaml", "all:\n  hosts:\n    a: 192.0.2.1", "i.yaml:3:8: the host \"a\" needs", "ansible_host"},
		{"i.yaml", "all:\n  vars: [a]", "i.yaml:2:9: expected a mapping", "name: value"},
		{"i.yaml", "servers: [a]", "i.yaml:1:10: the group", "hosts:"},
		{"i.yaml", "- hosts: all", "i.yaml:1:1: an inventory is a mapping", "all:"},
		{"i.yaml", "plugin: aws_ec2", "i.yaml:1:9: inventory plugins", "ansible-inventory"},
		{"i.yaml", "a: {children: {b: {children: {a: }}}}", "would contain itself", "remove"},
		{"i.yaml", "a: {children: {all: }}", `i.yaml:1:16: the group "all"`, "every group"},
		{"i.yaml", "a: {vars: {ansible_group_priority: high}}", "i.yaml:1:12: ansible_group_priority", "default"},
		{"i.yaml", `a: {hosts: {"x\e[2J": }}`, "not printable", "UTF-8"},
		{"i", "all:\n  hots:\n", `i:2:3: unknown key "hots"`, `"hosts"`},
		{"i", "#!/bin/sh\n", "i:1:1: the inventory script is not executable", "chmod +x i"},
		{"i.toml", "[a]\n", "i.toml:1:1: TOML", "ansible-inventory"},
		{"i.ini", "all:\n", "i.ini:1:1: the host \"all:\" ends in a colon", ".yaml"},
		{"i", "[a b]\n", "i:1:1: this is not a valid section", "[name]"},
		{"i", "[a\n", "i:1:1: this is not a valid section", "[name]"},
		{"i", "[a:var]\n", `i:1:1: unknown kind of section "var"`, `"vars"`},
		{"i", "[servers]\n[server:vars]\n", `i:2:1: the group "server" is not defined`, `"servers"`},
		{"i", "[a:children]\n  nothing\n", `i:2:3: the group "nothing" is not defined`, "[nothing]"},
		{"i", "[a:children]\nb\n[b:children]\na\n", "i:4:1: the group \"a\" would contain itself", "remove"},
		{"i", "h a=1 hunter2\n", "i:1:7: expected name=value", "quotes"},
		{"i", "h a=\"hunter2\n", "i:1:3: a \" quote is not closed", "same line"},
		{"i", "[a]\npassword=hunter2\n", "i:2:1: expected a host", "[a:vars]"},
		{"i", "[all:vars]\npassword: hunter2\n", "i:2:1: expected name=value", "="},
		{"i", "-oProxyCommand\n", "starts with", "dash"},
		{"i", "h:99999\n", "i:1:1: the port", "host:port"},
		{"i", "h[1-3]\n", "is not first:last", "node[1:3]"},
		{"i", "h[3:1]\n", "ends before it starts", "node[1:3]"},
		{"i", "h[01:100]\n", "same number of digits", "node[1:3]"},
		{"i", "h[1:c]\n", "two numbers or two letters", "node[1:3]"},
		{"i", "h[1:3:0]\n", "step", "node[1:3]"},
		{"i", "h[1:3\n", "do not pair up", "node[1:3]"},
		{"i", "h[0:9223372036854775807]\n", "more than 100000 hosts", "ranges"},
		{"i", "h[1:999]x[1:999]\n", "more than 100000 hosts", "ranges"},
	} {
		t.Run(c.text, func(t *testing.T) {
			project(t, "-- "+c.file+" --\n"+c.text)
			_, err := Load(c.file)
			if pos, _ := diag.PosOf(err); pos.Line == 0 || pos.Column == 0 || diag.HintOf(err) == "" {
				t.Fatalf("want an error with a position and a hint, got %v", err)
			}
			if !strings.Contains(err.Error(), c.cause) || !strings.Contains(diag.HintOf(err), c.hint) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v\nhint: %s", err, diag.HintOf(err))
			}
		})
	}
}

func TestEveryBadSourceIsReported(t *testing.T) {
	project(t, "-- inventory.yaml --\na: {hosts: {h: }}\n-- group_vars/a.yml --\n[1]\n-- group_vars/other.yml --\n[\n-- empty/README.md --\n-- loop/i --\n")
	if err := os.Symlink(".", "loop/again"); err != nil {
		t.Fatal(err)
	}
	_, err := Load("inventory.yml", "empty", "loop", "inventory.yaml")
	findings := diag.Split(err)
	want := []string{`"inventory.yml" does not exist`, "holds no inventory", "links to a folder", "group_vars/a.yml:1:1: expected a mapping"}
	if !slices.EqualFunc(findings, want, func(err error, text string) bool { return strings.Contains(err.Error(), text) }) {
		t.Fatalf("got %v", err)
	}
	if hint := diag.HintOf(findings[0]); hint != `did you mean "inventory.yaml"?` {
		t.Errorf("hint: %s", hint)
	}
}

func TestWarnings(t *testing.T) {
	project(t, "-- i --\nweb\n[web]\nweb:2222\n-- group_vars/web.yml --\nansible_group_priority: 2\n-- group_vars/web.yaml --\n")
	inv := load(t, "i")
	if err := inv.AddVarsFolder("."); err != nil {
		t.Fatal(err)
	}
	want := []string{"i:3:1: the port", "web.yaml is not read", "has no effect", "both a host and a group"}
	if !slices.EqualFunc(inv.Warnings(), want, strings.Contains) {
		t.Errorf("got %q", inv.Warnings())
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	asUTF16 := func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			data = append(data, byte(unit), byte(unit>>8))
		}
		return string(data)
	}
	for _, text := range []string{"[g]\nh\n[g:vars]\nv=é\n", "# hosts\ng:\n  hosts: {h: }\n  vars:\n    v: é\n", `{"g": {"hosts": {"h": {"v": "é"}}}}`} {
		windows := strings.ReplaceAll(text, "\n", " \r\n")
		for _, saved := range []string{"\ufeff" + text, windows, asUTF16(windows), strings.TrimSpace(text), "\n\n" + text} {
			path := filepath.Join(t.TempDir(), "hosts")
			if err := os.WriteFile(path, []byte(saved), 0o755); err != nil {
				t.Fatal(err)
			}
			wantVar(t, load(t, path), "h", "v", "'é'")
		}
	}
}

func TestHostList(t *testing.T) {
	inv := load(t, "a, b:2222,[2001:db8::1]:22,2001:db8::2,n[1:2],", strings.Repeat("a,", 300))
	wantNames(t, inv.Hosts("ungrouped"), "a b 2001:db8::1 2001:db8::2 n1 n2")
	wantVar(t, inv, "b", "ansible_port", "2222")
	wantVar(t, inv, "b", "inventory_dir", "None")
}

func TestLocalhost(t *testing.T) {
	project(t, "-- i --\nh\n[all:vars]\nv=1\nansible_connection=ssh\n[ungrouped:vars]\nu=1\n-- host_vars/localhost.yml --\nw: 2\n")
	inv := load(t, "i")
	wantNames(t, match(t, inv, "all:local*"), "h")
	for _, name := range localNames {
		wantNames(t, match(t, inv, name), name)
	}
	for name, want := range map[string]string{"v": "1", "w": "2", "u": "unset", "group_names": "[]", "ansible_connection": "'local'"} {
		wantVar(t, inv, "localhost", name, want)
	}
	must(inv.AddHost("localhost", []string{"g"}, nil))
	wantVar(t, inv, "localhost", "ansible_connection", "'local'")

	inv = load(t, "127.0.0.1,")
	wantNames(t, match(t, inv, "localhost"), "127.0.0.1")
	wantVar(t, inv, "127.0.0.1", "ansible_connection", "unset")
}

func TestPatternsBeyondAnsible(t *testing.T) {
	project(t, "-- i --\n[servers]\ncp[1:3]\n[empty]\n")
	inv := load(t, "i")
	for _, c := range []struct{ pattern, hosts, unknown string }{
		{"empty[0]", "", ""},
		{"absent[0]:absent[1:]", "", "absent[0] absent[1:]"},
		{"servers[3]:servers[-4]:servers[99999999999999999999]", "", ""},
		{"servers[:1]", "cp1 cp2", ""},
		{"servers:!cp1,!cp9", "cp2 cp3", "cp9"},
		{"~(?:cp){1,2}3:cp1", "cp3 cp1", ""},
		{"cp3\r\ncp1\n", "cp3 cp1", ""},
		{" , ", "", ""},
	} {
		hosts, unknown, err := inv.Match(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		wantNames(t, hosts, c.hosts)
		wantNames(t, unknown, c.unknown)
	}
	for _, pattern := range []string{"~(", "servers:!"} {
		if _, _, err := inv.Match(pattern); err == nil {
			t.Errorf("%q is accepted", pattern)
		}
	}
}

func TestChangesDuringARun(t *testing.T) {
	project(t, "-- i --\nh\n-- group_vars/new.yml --\nv: new\n-- group_vars/top.yml --\n{v: top, w: top}\n-- group_vars/bad.yml --\n[\n-- host_vars/n.yml --\nx: 1\n")
	inv := load(t, "i")
	before := inv.Vars("h")
	wantNames(t, inv.Hosts("ungrouped"), "h")
	if !must(inv.AddHost("h", []string{"new"}, value.NewDict("a", 1))) || must(inv.AddHost("h", []string{"new"}, value.NewDict("a", 1))) {
		t.Error("want a change the first time only")
	}
	wantVar(t, inv, "h", "v", "'new'")
	wantNames(t, inv.Hosts("ungrouped"), "")
	if _, has := before.Get("a"); has {
		t.Error("variables already handed out were changed")
	}
	if err := inv.AddChildGroup("top", "new"); err != nil {
		t.Fatal(err)
	}
	wantVar(t, inv, "h", "v", "'new'")
	wantVar(t, inv, "h", "w", "'top'")
	must(inv.AddHost("n", nil, nil))
	wantVar(t, inv, "n", "x", "1")
	wantNames(t, inv.Hosts("all"), "n h")
	if inv.AddChildGroup("new", "top") == nil {
		t.Error("a cycle is accepted")
	}
	if _, err := inv.AddHost("m", []string{"bad"}, nil); err == nil || inv.Has("m") {
		t.Errorf("a group with a broken file: %v, host added: %v", err, inv.Has("m"))
	}
}

func TestVariablesKeepTheirPlaces(t *testing.T) {
	project(t, "-- i --\nh v='{{ x }}'\n[all:vars]\nv = 1\n-- group_vars/all.yml --\n\nv: 2\n")
	inv := load(t, "i")
	var places []string
	for _, setting := range inv.Settings("h") {
		places = append(places, setting.Pos.String())
	}
	wantNames(t, places, "i:3:1 group_vars/all.yml:2:1 i:1:3")
	v, _ := inv.Vars("h").Get("v")
	if template, ok := v.(*value.Template); !ok || template.Pos.String() != "i:1:5" {
		t.Errorf("got %#v", v)
	}
}

func TestExamples(t *testing.T) {
	for _, distribution := range []string{"k3s", "rke2", "kubeadm"} {
		inv := load(t, "examples/"+distribution+".yaml")
		if len(inv.Warnings()) > 0 || len(inv.Hosts("agents")) == 0 {
			t.Errorf("%s: warnings %q, agents %q", distribution, inv.Warnings(), inv.Hosts("agents"))
		}
		wantVar(t, inv, match(t, inv, "servers[0]")[0], "distribution", value.Repr(distribution))
	}
}

func TestConcurrentUse(t *testing.T) {
	inv := load(t, "h[1:50],")
	var wg sync.WaitGroup
	for _, name := range inv.Hosts("all") {
		wg.Go(func() {
			must(inv.AddHost(name, []string{"g"}, nil))
			wantVar(t, inv, name, "group_names", "['g']")
			if !slices.Contains(inv.Hosts("g"), name) {
				t.Errorf("%s is not in g", name)
			}
		})
	}
	wg.Wait()
}

// Allocations stand for work here, since they do not depend on the machine's load.
func TestWorkGrowsInStepWithTheHosts(t *testing.T) {
	work := func(hosts int) float64 {
		var text strings.Builder
		for i := range hosts {
			fmt.Fprintf(&text, "[rack%d]\nh%d a=1\n[fleet:children]\nrack%[1]d\n", i/10, i)
		}
		project(t, "-- i --\n"+text.String())
		return testing.AllocsPerRun(1, func() {
			inv := load(t, "i")
			for _, name := range match(t, inv, "rack*:&h*:&fleet") {
				inv.Vars(name)
				inv.Hosts("all")
			}
			for _, name := range match(t, inv, strings.Join(inv.Hosts("all"), ",")) {
				must(inv.AddHost(name, []string{"seen"}, nil))
				inv.Vars(name)
			}
			if got := len(inv.Hosts("seen")); got != hosts {
				t.Fatalf("saw %d of %d hosts", got, hosts)
			}
		})
	}
	if small, large := work(1000), work(10_000); large > 12*small {
		t.Errorf("ten times the hosts took %.0f times the work", large/small)
	}
}

func TestACommentThatIsPartOfAValueIsPointedOut(t *testing.T) {
	project(t, "-- i --\nh\n[all:vars]\na=v1  # checked\nb='v1'  # checked\nc=1 # one\nd=x#y\n")
	inv := load(t, "i")
	wantVar(t, inv, "h", "a", "'v1  # checked'")
	wantNames(t, strings.Fields(strings.Join(inv.Warnings(), " | ")), "i:3:1: what looks like a comment is part of the value of a; quote the value")
}
