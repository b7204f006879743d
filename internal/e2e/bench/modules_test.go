package bench

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/testing/lab"
)

// moduleWork is an entry of modules.yaml.
type moduleWork struct {
	Name           string
	Size           int
	Reads          bool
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

func newModuleRun(b *testing.B, l *lab.Lab, work moduleWork, size int) moduleRun {
	p, records := &lab.Project{Dir: b.TempDir(), Home: b.TempDir()}, generate(size)
	site, err := yaml.Marshal([]map[string]any{{"hosts": "all", "become": true, "gather_facts": false, "tasks": work.Tasks}})
	if err != nil {
		b.Fatal(err)
	}
	p.Write(b, "site.yaml", string(site))
	p.Write(b, "inventory.yaml", l.Inventory("ops"))
	p.Write(b, "group_vars/all.yaml", "dir: "+benchDir+"\n"+rowsVariable(records))
	p.Write(b, "row.j2", "{{ item.text }}\n")
	p.Write(b, "hello.sh", "#!/bin/sh\necho \"$1\"\n")
	if work.Input != "" {
		for _, r := range records {
			p.Write(b, filepath.Join("tree", r.name[:1], r.name), r.text)
		}
		measure(b, exec.Command("tar", "-C", filepath.Join(p.Dir, "tree"), "-cf", filepath.Join(p.Dir, "tree.tar"), "."))
	}
	link := l.Hosts[0].Link(b, 4*time.Millisecond)
	p.Write(b, "far.yaml", link.Vars())
	l.Hosts[0].Write(b, benchDir+".rows", lines(records, "NAME TEXT NUMBER"))
	l.Hosts[0].Write(b, benchDir+".sh", scriptStart+work.Script)
	return moduleRun{work, l, p, link}
}

func (r moduleRun) reset(b *testing.B) {
	r.lab.Hosts[0].Run(b, "rm -rf "+benchDir+"; mkdir "+benchDir+"; "+scriptStart+r.Before)
	if err := os.RemoveAll(filepath.Join(r.project.Dir, "fetched")); err != nil {
		b.Fatal(err)
	}
}

func (r moduleRun) script(b *testing.B) time.Duration {
	if r.Script == "" {
		return 0
	}
	command := openSSH(r.lab, "ssh", "ops@"+r.lab.Hosts[0].Address, "sudo", "sh", benchDir+".sh")
	if r.Input != "" {
		input, err := os.ReadFile(filepath.Join(r.project.Dir, r.Input))
		if err != nil {
			b.Fatal(err)
		}
		command.Stdin = bytes.NewReader(input)
	}
	return measure(b, command).wall
}

// costs are those of the first run and, unless the work only reads, of the second.
func (r moduleRun) costs(b *testing.B) []cost {
	costs := make([]cost, 2)
	if r.Reads {
		costs = costs[:1]
	}
	r.reset(b)
	for i := range costs {
		costs[i] = measure(b, r.project.Command(b, "play", "site.yaml", "-i", "inventory.yaml"))
	}
	r.reset(b)
	for i := range costs {
		if far := r.project.Site(b, "-e", "@far.yaml"); i == len(costs)-1 {
			far.WantUnchanged()
		} else {
			far.WantChanged()
		}
		costs[i].trips = r.link.RoundTrips()
	}
	r.reset(b)
	for i := range costs {
		costs[i].script = r.script(b)
	}
	return costs
}

func BenchmarkModules(b *testing.B) {
	var all []moduleWork
	if err := yaml.Unmarshal([]byte(workload(b, "modules.yaml")), &all); err != nil {
		b.Fatal(err)
	}
	l := lab.New(b, 1)
	var rows []growthRow
	for _, work := range all {
		b.Run(work.Name, func(b *testing.B) {
			usual, large := newModuleRun(b, l, work, work.Size).costs(b), newModuleRun(b, l, work, work.Size*10).costs(b)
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
