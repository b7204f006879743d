package system

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"example.com/runner/internal/args"
	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

func TestSystemdVerbs(t *testing.T) {
	yes, no := new(true), new(false)
	for _, c := range []struct {
		state           string
		enabled, masked *bool
		active, file    string
		want            string
	}{
		{"started", yes, nil, "active", "enabled", ""},
		{"started", yes, nil, "failed", "enabled-runtime", "enable start"},
		{"started", yes, nil, "activating", "static", ""},
		{"restarted", nil, nil, "inactive", "disabled", "start"},
		{"restarted", nil, nil, "activating", "disabled", "restart"},
		{"reloaded", nil, nil, "active", "disabled", "reload"},
		{"stopped", no, nil, "activating", "enabled", "disable stop"},
		{"stopped", no, nil, "failed", "static", ""},
		{"stopped", no, yes, "active", "enabled", "disable stop mask"},
		{"stopped", no, nil, "inactive", "masked", ""},
		{"started", yes, no, "inactive", "masked", "unmask enable start"},
		{"restarted", nil, nil, "active", "masked", "x is masked"},
	} {
		a := systemdArgs{Name: "x", State: c.state, Enabled: c.enabled, Masked: c.masked}
		verbs, err := a.verbs(units.State{LoadState: "loaded", ActiveState: c.active, UnitFileState: c.file})
		if err != nil {
			verbs = append(verbs, err.Error())
		}
		if got := strings.Join(verbs, " "); got != c.want {
			t.Errorf("%s on %s, %s: got %q, want %q", c.state, c.active, c.file, got, c.want)
		}
	}
}

func TestOnlyStopsAndRestartsDisrupt(t *testing.T) {
	unit := units.State{Properties: map[string]string{"Id": "k3s.service"}}
	for verb, want := range map[string]string{"stop": "stop k3s", "restart": "restart k3s", "start": "", "reload": "", "disable": ""} {
		if got := (systemdArgs{Name: "alias"}).change(verb, unit).Disrupts.String(); got != want {
			t.Errorf("%s: got %q", verb, got)
		}
	}
}

func rocky(t *testing.T) packages.Database {
	t.Helper()
	db, err := packages.Parse(runner.Result{Stdout: "dnf\njq\tx86_64\t1.6-17.el9\tinstalled\tjq,\nkernel\tx86_64\t5.14.0-427.el9\tinstalled\t\n" +
		"vim-minimal\tx86_64\t2:8.2-20.el9\tinstalled\tvi,\nk3s-selinux\tnoarch\t1.6-1.el9\tinstalled\t\n"})
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func TestDnfSteps(t *testing.T) {
	inFiles := map[string]string{"/same.rpm": "k3s-selinux-1.6-1.el9.noarch", "/old.rpm": "k3s-selinux-1.5-1.el9.noarch", "/new.rpm": "k3s-selinux-1.7-1.el9.noarch"}
	for _, c := range []struct {
		names string
		args  dnfArgs
		want  string
	}{
		{"jq,vi,jq-1.6,jq >= 1.5", dnfArgs{}, "[]"},
		{"jq,tree,jq-devel", dnfArgs{}, "[{install [tree jq-devel]}]"},
		{"jq-1.5", dnfArgs{}, "[]"},
		{"jq-1.5", dnfArgs{AllowDowngrade: true}, "[{install [jq-1.5]}]"},
		{"jq-1.7,kernel-5.10", dnfArgs{}, "[{install [jq-1.7 kernel-5.10]}]"},
		{"/same.rpm,/old.rpm,/new.rpm", dnfArgs{}, "[{install [/new.rpm]}]"},
		{"jq,tree", dnfArgs{State: "latest"}, "[{install [tree]} {upgrade [jq]}]"},
		{"jq,tree", dnfArgs{State: "latest", dnfOptions: dnfOptions{UpdateOnly: true}}, "[{upgrade [jq]}]"},
		{"*", dnfArgs{State: "latest"}, "[{upgrade [*]}]"},
		{"tree,vi,vim*,/same.rpm", dnfArgs{State: "removed"}, "[{remove [vim* k3s-selinux-1.6-1.el9.noarch]}]"},
	} {
		c.args.Name = strings.Split(c.names, ",")
		if got := fmt.Sprint(c.args.steps(rocky(t), inFiles)); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.names, c.args.State, got, c.want)
		}
	}
	if !(dnfStep{"install", []string{"@core"}}).describe().Opaque || (dnfStep{"install", []string{"@core", "jq"}}).describe().Opaque {
		t.Error("only a step with no package that rpm can name is opaque")
	}
}

func TestDnfCommand(t *testing.T) {
	a := dnfArgs{dnfOptions: dnfOptions{EnableRepo: []string{"local"}, DisableRepo: []string{"*"}, DisableGPGCheck: true, InstallWeakDeps: new(false)}}
	const want = "dnf -y --disablerepo=* --enablerepo=local install --nogpgcheck --setopt=install_weak_deps=false jq"
	if got := strings.Join(a.command(rocky(t), "install", "jq").Args, " "); got != want {
		t.Errorf("got %s", got)
	}
}

// An argument that a manager gains must reach it through package too, and no other manager.
func TestPackagePassesEveryArgumentOn(t *testing.T) {
	samples := map[reflect.Kind]any{reflect.Bool: true, reflect.Int: 7, reflect.Int64: 7, reflect.Pointer: 1}
	texts := map[string]string{"state": "latest", "upgrade": "dist", "use_backend": "dnf5"}
	for manager, schema := range map[string]*args.Schema{"apt": args.For(reflect.TypeFor[aptArgs]()), "dnf": args.For(reflect.TypeFor[dnfArgs]())} {
		for _, field := range schema.Fields {
			sample, known := samples[field.Type.Kind()]
			if !known {
				sample = cmp.Or(texts[field.Name], "/a.deb")
			}
			arguments := value.NewDict("update_cache", true, field.Name, sample)
			var generic packageArgs
			direct, err := schema.Decode(arguments)
			if err := errors.Join(err, args.Into(arguments, &generic)); err != nil {
				t.Fatalf("%s, %s: %v", manager, field.Name, err)
			}
			apt, aptErr := generic.forApt()
			dnf, dnfErr := generic.forDnf()
			passed, err, otherErr, other := any(apt), aptErr, dnfErr, reflect.TypeFor[dnfArgs]()
			if manager == "dnf" {
				passed, err, otherErr, other = dnf, dnfErr, aptErr, reflect.TypeFor[aptArgs]()
			}
			if err != nil || !reflect.DeepEqual(passed, direct.Interface()) {
				t.Errorf("%s, %s: got %+v, %v", manager, field.Name, passed, err)
			}
			foreign := args.For(other).Field(field.Name) == nil && field.Name != "cache_valid_time"
			if foreign != (otherErr != nil) || foreign && !strings.Contains(otherErr.Error(), "takes no "+field.Name) {
				t.Errorf("%s of %s, given to the other manager: %v", field.Name, manager, otherErr)
			}
		}
	}
}

func TestBadArguments(t *testing.T) {
	for _, a := range []interface{ Validate() error }{
		aptArgs{Name: []string{"-oDPkg::Pre-Invoke::=x"}}, aptArgs{Name: []string{"*"}, State: "absent"}, aptArgs{Name: []string{"jq"}, Upgrade: "upgrade"},
		aptArgs{aptOptions: aptOptions{Deb: "a.deb"}}, aptArgs{aptOptions: aptOptions{Deb: "https://me:pw@example.com/a.deb"}},
		dnfArgs{Name: []string{""}}, dnfArgs{Name: []string{"*"}, State: "absent"},
		systemdArgs{}, systemdArgs{Name: "k3s*", Masked: new(true)}, systemdArgs{Masked: new(true)}, serviceArgs{}, packageArgs{},
		sysctlArgs{Name: "vm.swappiness", State: "present"}, modprobeArgs{Name: "../x"}, modprobeArgs{Name: "x", Params: "a\ninstall x /bin/sh"},
		mountArgs{Path: "/x", State: "mounted", Opts: "ro"}, mountArgs{Path: "x", State: "absent", Opts: "ro"}, setupArgs{Filter: []string{"["}},
	} {
		if a.Validate() == nil {
			t.Errorf("accepted %+v", a)
		}
	}
}

func TestModprobeDecisions(t *testing.T) {
	for state, want := range map[string]string{
		"present " + string(kernel.Loaded): "", "present " + string(kernel.Loadable): "load the kernel module dummy",
		"absent " + string(kernel.Loaded): "unload the kernel module dummy", "absent " + string(kernel.Loadable): "",
	} {
		wanted, now, _ := strings.Cut(state, " ")
		var plan runner.Plan
		err := modprobeArgs{Name: "dummy", State: wanted}.planRunning(&plan, kernel.ModuleState(now))
		got := ""
		for _, change := range plan.Changes {
			got += change.Summary
		}
		if err != nil || plan.Deferred != nil || got != want {
			t.Errorf("%s: got %q, %v, %v", state, got, err, plan.Deferred)
		}
	}
	texts := map[string]string{"/etc/modprobe.d/a.conf": "options dummy n=1\noptions dummy2 n=1\n"}
	modprobeArgs{Name: "dummy", Params: "n=2", Persistent: "present"}.persist(texts)
	if want := map[string]string{"/etc/modprobe.d/a.conf": "#options dummy n=1\noptions dummy2 n=1\n",
		"/etc/modprobe.d/dummy.conf": "options dummy n=2\n", "/etc/modules-load.d/dummy.conf": "dummy\n"}; !maps.Equal(texts, want) {
		t.Errorf("got %q", texts)
	}
}

// An edit leaves exactly one line of its own, keeps all others in order, and changes nothing the second time.
func TestEditsConverge(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		edit         func(string) string
		own, foreign []string
	}{
		{sysctlArgs{Name: "vm.a", Value: new(sysctlValue("1 2")), State: "present"}.edit,
			[]string{"vm.a=1 2", "vm.a = 1\t2", "-vm.a=0", "vm/a=3"}, []string{"#vm.a=0", "; vm.a=0", "vm.ab=1", "vm.a"}},
		{mountArgs{Path: "/srv/", Src: "a", FSType: "xfs", Opts: "defaults", Boot: true, State: "present"}.edit,
			[]string{"a /srv xfs defaults 0 0", "a\t/srv xfs", "b /srv/ ext4 ro 0 0"}, []string{"#a /srv xfs", "a /srv/x xfs", "/s none swap"}},
		{mountArgs{Path: "none", Src: "/s", FSType: "swap", Opts: "sw", Boot: true, State: "present"}.edit,
			[]string{"/s none swap sw 0 0", "/s none swap pri=1"}, []string{"/t none swap sw 0 0"}},
	} {
		for range 300 {
			var lines, kept []string
			for range random.IntN(6) {
				if random.IntN(2) == 0 {
					lines = append(lines, c.own[random.IntN(len(c.own))])
				} else {
					kept = append(kept, c.foreign[random.IntN(len(c.foreign))])
					lines = append(lines, kept[len(kept)-1])
				}
			}
			text := strings.TrimPrefix(strings.Join(lines, "\n")+[]string{"", "\n"}[random.IntN(2)], "\n")
			edited := c.edit(text)
			got := strings.Split(strings.TrimSuffix(edited, "\n"), "\n")
			others := keep(got, func(line string) bool { return line != c.own[0] && line != c.own[1] })
			if len(got) != len(kept)+1 || fmt.Sprint(others) != fmt.Sprint(kept) || c.edit(edited) != edited {
				t.Fatalf("%q became %q", text, edited)
			}
		}
	}
}
