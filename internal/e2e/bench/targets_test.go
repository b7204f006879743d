package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

const targetRounds = 3

// patience is how long Ansible gets, which is enough to show that it is the slower.
func patience(runner cost) time.Duration { return max(5*time.Second, 3*runner.wall) }

// hostTarget is an entry of targets.yaml.
type hostTarget struct {
	Work        moduleWork `yaml:",inline"`
	Goal, Drift string
	Away        int
	Settled     bool
}

// engineTarget is work for the engine alone.
type engineTarget struct {
	feature
	goal string
}

func secretsTarget(name string, length int, goal string) engineTarget {
	var secrets strings.Builder
	for _, r := range generate(100) {
		fmt.Fprintf(&secrets, "%s: q%s\n", r.name, strings.Repeat(r.text, 3)[:length-1])
	}
	return engineTarget{feature{name: name, size: 16000, tasks: "- {command: cat output, register: all}", encrypted: "group_vars/all/secrets.yaml",
		files: map[string]string{"group_vars/all/secrets.yaml": secrets.String(), "output": "* Jan 2 host kernel: message NUMBER about NAME with some more text"}}, goal}
}

func rolesTarget(count int, goal string) engineTarget {
	var defaults, tasks strings.Builder
	for i := range 20 {
		fmt.Fprintf(&defaults, "NAME_a%[1]d: 1\nNAME_b%[1]d: TEXT\n", i)
		fmt.Fprintf(&tasks, "- debug: {msg: m%d}\n", i)
	}
	return engineTarget{feature{name: fmt.Sprint("loading ", count, " roles for 50 hosts"), size: count, hosts: "h[1:50] os=debian",
		args: "play site.yaml --syntax-check", files: map[string]string{
			"site.yaml": "- hosts: all\n  roles:\n*   - NAME", "roles/NAME/defaults/main.yaml": defaults.String(), "roles/NAME/tasks/debian.yaml": "- debug: {}",
			"roles/NAME/tasks/main.yaml": "- include_tasks: '{{ os }}.yaml'\n" + tasks.String()}}, goal}
}

func engineTargets() []engineTarget {
	return []engineTarget{
		rolesTarget(10, ""), rolesTarget(100, "10 x the above"),
		{peersFor(1000, "/etc/hosts from hostvars on 1,000 hosts"), "0.5 x script"},
		{feature{name: "set_fact building a list of 3,000", size: 3000, tasks: buildingAList}, "300 MiB"},
		secretsTarget("1 MB of output, 100 long secrets", 24, ""), secretsTarget("1 MB of output, 100 short secrets", 5, "as the above"),
	}
}

// medianCost takes turns between runner and the script, if there is one.
func medianCost(runner func() cost, script func() time.Duration) cost {
	costs, scripts := make([]cost, targetRounds), make([]time.Duration, targetRounds)
	for i := range costs {
		if costs[i] = runner(); script != nil {
			scripts[i] = script()
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	slices.Sort(scripts)
	median := costs[targetRounds/2]
	median.script = scripts[targetRounds/2]
	return median
}

func (t hostTarget) costs(b *testing.B, l *lab.Lab) (runner, peer cost) {
	r := newModuleRun(b, l, t.Work, t.Work.Size, max(countingDelay, time.Duration(t.Away)*time.Millisecond))
	way, flags := []string{r.direct()}, []string(nil)
	if t.Away > 0 {
		way, flags = r.link.SSHArgs("ops"), []string{"-e", "@far.yaml"}
	}
	staged := false
	stage := func() {
		if !staged || !t.Settled {
			if r.reset(b); t.Settled {
				r.project.Site(b).WantChanged()
			}
		}
		l.Hosts[0].Run(b, scriptStart+t.Drift)
		staged = true
	}
	runner = medianCost(func() cost { stage(); return r.play(b, flags...) }, func() time.Duration {
		stage()
		script := r.script(b, way...)
		if t.Settled {
			script.Stdin = nil
		}
		return measure(b, script).wall
	})
	stage()
	runner.trips = r.trips(b, !t.Work.Reads && (!t.Settled || t.Drift != ""))
	stage()
	return runner, measureFor(b, ansible(b, r.project, append([]string{"site.yaml", "-i", "inventory.yaml"}, flags...)...), patience(runner))
}

func (t engineTarget) costs(b *testing.B) (runner, peer cost) {
	records := generate(t.size)
	p := t.project(b, records)
	var script func() time.Duration
	if t.python != "" {
		script = func() time.Duration { return measure(b, t.script(b, p, records)).wall }
	}
	runner = medianCost(func() cost { return measure(b, t.command(b, p)) }, script)
	// Ansible splits a path at its commas, which the name of this folder may have.
	moved := &lab.Project{Dir: filepath.Join(shortTempDir(b), "project"), Home: p.Home}
	if err := os.Rename(p.Dir, moved.Dir); err != nil {
		b.Fatal(err)
	}
	return runner, measureFor(b, ansible(b, moved, t.command(b, p).Args[2:]...), patience(runner))
}

const targetLine = "| %-40s | %-16s | %6s | %6s | %8s | %7s | %11s | %9s | %11s | %4s |\n"

func targetRow(name, goal string, runner, peer cost) string {
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()) }
	script, ratio, ansible := "", "", seconds(peer.wall)
	if runner.script > 0 {
		script, ratio = seconds(runner.script), fmt.Sprintf("%.1f", growthRow{large: runner}.timesScript())
	}
	if peer.stopped {
		ansible = fmt.Sprintf("> %d", patience(runner)/time.Second)
	}
	count := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	return fmt.Sprintf(targetLine, name, goal, seconds(runner.wall), script, ratio, ansible,
		count(runner.trips), count(runner.host.Processes), count(runner.host.KiB), count(int(runner.mib)))
}

// BenchmarkTargets prints a table in Markdown, for docs/speed.md.
func BenchmarkTargets(b *testing.B) {
	l := lab.New(b, 1)
	table := fmt.Sprintf(targetLine, "Work", "Target", "runner", "Script", "x script", "Ansible", "Round trips", "Processes", "KiB on link", "MiB") +
		strings.Repeat("| --- ", 10) + "|\n"
	for _, t := range readWork[hostTarget](b, "targets.yaml") {
		b.Run(t.Work.Name, func(b *testing.B) {
			runner, peer := t.costs(b, l)
			table += targetRow(t.Work.Name, t.Goal, runner, peer)
		})
	}
	for _, t := range engineTargets() {
		b.Run(t.name, func(b *testing.B) {
			runner, peer := t.costs(b)
			table += targetRow(t.name, t.goal, runner, peer)
		})
	}
	fmt.Printf("\nTargets, in seconds; BENCH_SEED=%d\n%s", seed(), table)
}
