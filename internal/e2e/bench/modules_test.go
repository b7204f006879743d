package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/host"
)

// moduleWork is an entry of modules.yaml.
type moduleWork struct {
	Name           string
	Size           int
	Reads          bool
	Needs          []string // packages
	Tasks          any
	Before, Script string
	Input          string // a file of the project, for the script's standard input
}

const (
	benchDir    = "/var/tmp/bench"
	scriptStart = `set -e; cd ` + benchDir + `; each() { while read -r name text number; do eval "$1" </dev/null; done <` + benchDir + `.rows; }; `
)

// moduleRun is a workload of one size on a host.
type moduleRun struct {
	moduleWork
	lab     *lab.Lab
	project *lab.Project
	link    *lab.Link
}

// countingDelay is enough for a link to tell round trips apart.
const countingDelay = 2 * time.Millisecond

func newModuleRun(b *testing.B, l *lab.Lab, work moduleWork, size int, delay time.Duration) moduleRun {
	p, records := &lab.Project{Dir: b.TempDir(), Home: b.TempDir()}, generate(size)
	site, err := yaml.Marshal([]map[string]any{{"hosts": "all", "become": true, "gather_facts": false, "tasks": work.Tasks}})
	if err != nil {
		b.Fatal(err)
	}
	p.Write(b, "site.yaml", string(site))
	p.Write(b, "inventory.yaml", l.Inventory("ops"))
	// The web server answers with the path that it is asked for.
	web := l.Serve(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, path.Base(r.URL.Path)) }))
	p.Write(b, "group_vars/all.yaml", "dir: "+benchDir+"\nweb: "+web+"\n"+rowsVariable(records))
	p.Write(b, "row.j2", "{{ item.text }}\n")
	p.Write(b, "hello.sh", "#!/bin/sh\necho \"$1\"\n")
	if work.Input != "" {
		for _, r := range records {
			p.Write(b, filepath.Join("tree", r.name[:1], r.name), r.text)
		}
		measure(b, exec.Command("tar", "-C", filepath.Join(p.Dir, "tree"), "-cf", filepath.Join(p.Dir, "tree.tar"), "."))
	}
	link := l.Hosts[0].Link(b, delay)
	p.Write(b, "far.yaml", link.Vars())
	l.Hosts[0].Write(b, benchDir+".rows", lines(records, "NAME TEXT NUMBER"))
	l.Hosts[0].Write(b, benchDir+".sh", scriptStart+"web="+web+"; "+work.Script)
	return moduleRun{work, l, p, link}
}

func (r moduleRun) reset(b *testing.B) {
	r.lab.Hosts[0].Run(b, "rm -rf "+benchDir+"; mkdir "+benchDir+"; "+scriptStart+r.Before)
	if err := os.RemoveAll(filepath.Join(r.project.Dir, "fetched")); err != nil {
		b.Fatal(err)
	}
}

// script is the plain script, which logs in by way of these options of ssh.
func (r moduleRun) script(b *testing.B, way ...string) *exec.Cmd {
	command := openSSH(r.lab, "ssh", append(way, "sudo", "sh", benchDir+".sh")...)
	if r.Input != "" {
		input, err := os.ReadFile(filepath.Join(r.project.Dir, r.Input))
		if err != nil {
			b.Fatal(err)
		}
		command.Stdin = bytes.NewReader(input)
	}
	return command
}

func (r moduleRun) direct() string { return "ops@" + r.lab.Hosts[0].Address }

// play runs the tasks, and also counts what the host did.
func (r moduleRun) play(b *testing.B, flags ...string) cost {
	before := r.lab.Hosts[0].Traffic(b)
	c := measure(b, r.project.Command(b, append([]string{"play", "site.yaml", "-i", "inventory.yaml"}, flags...)...))
	after := r.lab.Hosts[0].Traffic(b)
	c.host = lab.Traffic{Processes: after.Processes - before.Processes, KiB: after.KiB - before.KiB}
	return c
}

// trips runs the tasks over the link, and makes sure that they change something only if they should.
func (r moduleRun) trips(b *testing.B, changes bool) int {
	r.link.RoundTrips() // so that they count from here
	if far := r.project.Site(b, "-e", "@far.yaml"); changes {
		far.WantChanged()
	} else {
		far.WantUnchanged()
	}
	return r.link.RoundTrips()
}

// costs are those of the first run and, unless the work only reads, of the second.
func (r moduleRun) costs(b *testing.B, countTrips bool) []cost {
	costs := make([]cost, 2)
	if r.Reads {
		costs = costs[:1]
	}
	passes := []func(i int){
		func(i int) { costs[i] = r.play(b) },
		func(i int) { costs[i].script = measure(b, r.script(b, r.direct())).wall },
	}
	if countTrips {
		passes = append(passes, func(i int) { costs[i].trips = r.trips(b, i < len(costs)-1) })
	}
	for _, pass := range passes {
		r.reset(b)
		for i := range costs {
			pass(i)
		}
	}
	return costs
}

func readWork[T any](t testing.TB, name string) (all []T) {
	if err := yaml.Unmarshal([]byte(workload(t, name)), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func BenchmarkModules(b *testing.B) {
	l := lab.New(b, 1)
	var rows []growthRow
	for _, work := range readWork[moduleWork](b, "modules.yaml") {
		b.Run(work.Name, func(b *testing.B) {
			if len(work.Needs) > 0 {
				l.Hosts[0].Install(b, work.Needs...)
			}
			usual := newModuleRun(b, l, work, work.Size, countingDelay).costs(b, false)
			large := newModuleRun(b, l, work, work.Size*10, countingDelay).costs(b, true)
			names := []string{work.Name + ": first run", work.Name + ": again"}
			if work.Reads {
				names = []string{work.Name}
			}
			for i, name := range names {
				rows = append(rows, growthRow{name, work.Size, usual[i], large[i]})
			}
		})
	}
	printGrowth("Modules on one host", startCost(b), rows)
}

func BenchmarkReboot(b *testing.B) {
	l := lab.New(b, 1)
	p := l.Init(b, l.Inventory("root"))
	p.Write(b, "site.yaml", rebootPlay)
	race("A reboot of one host", 1, contender{name: "reboot, and log in until it is up", run: func() { l.Hosts[0].Reboot(b) }},
		contender{name: "runner", run: func() { p.Site(b).WantChanged() }})
}

const rebootPlay = "- {hosts: all, gather_facts: false, tasks: [reboot: ]}"

func TestEveryHostModuleIsTimed(t *testing.T) {
	timed := rebootPlay
	for _, work := range readWork[moduleWork](t, "modules.yaml") {
		timed += fmt.Sprint(work.Tasks)
	}
	for _, module := range host.Modules() {
		if !regexp.MustCompile(`[\[ ]` + module.Name() + ":").MatchString(timed) {
			t.Errorf("modules.yaml has no work for %s", module.Name())
		}
	}
}
