package files

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/event"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/value"
	"example.com/runner/runner/playtest"
)

// The scene has paths that are other names for one another, so that items affect each other in ways that their arguments do not show.
const (
	setScene = `rm -rf "$1"; mkdir -p "$1/d"; cd "$1"; ln -s d via; ln -s d/0 link
for n in 0 1 2 3 4 5; do echo one >$n; echo two >d/$n; done; ln 1 twin`
	listScene = `cd "$1"; find . | sort | while read -r name; do
	stat -c '%N %a %F' "$name"; [ ! -f "$name" ] || cat "$name"
done`
)

// randomItems are arguments for a module. With few names, most items touch what another has.
func randomItems(random *rand.Rand, module, dir string, names int) (items []map[string]any) {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	path := func() string {
		if random.IntN(names) == 0 {
			return dir + "/" + pick("d", "via", "link", "twin", "new")
		}
		return fmt.Sprint(dir, "/", pick("", "", "d/", "d/", "via/", "via/", "new/"), random.IntN(names))
	}
	for range 24 {
		item := map[string]any{"dest": path(), "mode": pick("0644", "0644", "0750")}
		switch module {
		case "file":
			if item["state"] = pick("directory", "directory", "absent", "absent", "file", "touch", "link"); item["state"] == "link" {
				item["src"], item["force"], item["follow"] = path(), true, false
			}
		case "copy":
			if item["follow"] = random.IntN(2) == 0; random.IntN(4) == 0 {
				item["src"], item["remote_src"] = path(), true
			} else {
				item["content"] = pick("one\n", "two\n", "a\x00b", "a\x00\x00b", strings.Repeat("long\n", 400))
			}
			if random.IntN(12) == 0 {
				item["validate"] = "grep -q one %s"
			}
		case "lineinfile":
			item["line"], item["state"], item["create"] = pick("one", "two"), pick("present", "present", "absent"), true
		}
		items = append(items, item)
	}
	return items
}

// ends lists how the items ended, which are the first events of the kind.
func ends(o playtest.Outcome, kind event.Kind, count int) (lines []string) {
	for _, e := range o.Events {
		if e.Kind == kind && len(lines) < count {
			values := e.Values.Clone()
			values.Delete("item")
			values.Delete("ansible_loop_var")
			lines = append(lines, fmt.Sprint(e.Status, " ", value.Text(values), e.Changes))
		}
	}
	return lines
}

func checkLoopsAgainstSingleTasks(t *testing.T, p *playtest.Project, dir string, become bool, shell func(script string) string) {
	for seed := range uint64(12) {
		random, module := rand.New(rand.NewPCG(seed, 18)), []string{"copy", "file", "copy", "lineinfile"}[seed%4]
		items := randomItems(random, module, dir, []int{3, 8, 40}[seed%3])
		when := []string{"true", "true", "item.mode != '0750'", "not (last.changed | default(false)) or item.mode == '0644'"}[random.IntN(4)]
		task := func(keyword string, v any) string {
			text, _ := json.Marshal(v) // maps of texts always can be
			return fmt.Sprintf("- {%s: '{{ item }}', when: %q, register: last, ignore_errors: true, become: %t, %s: %s}\n",
				module, when, become, keyword, text)
		}
		var singles string
		for _, item := range items {
			singles += task("vars", map[string]any{"item": item})
		}
		shell(setScene)
		alone, aloneLeft := ends(p.Run(playtest.Tasks(singles)).WantOK(), event.HostResult, len(items)), shell(listScene)
		shell(setScene)
		looped, loopLeft := ends(p.Run(playtest.Tasks(task("loop", items))).WantOK(), event.ItemResult, len(items)), shell(listScene)
		if len(looped) != len(items) || len(alone) != len(items) {
			t.Fatalf("seed %d: %d items ended in the loop and %d alone", seed, len(looped), len(alone))
		}
		for i := range items {
			if looped[i] != alone[i] {
				t.Fatalf("seed %d, item %d, %.200q:\nin the loop %.600s\nalone       %.600s", seed, i, items[i], looped[i], alone[i])
			}
		}
		if !slices.ContainsFunc(alone, func(end string) bool { return strings.HasPrefix(end, "changed") }) {
			t.Fatalf("seed %d: no item changed anything: %.600s", seed, alone[0])
		}
		if loopLeft != aloneLeft {
			t.Fatalf("seed %d: the loop left\n%s\nand single tasks\n%s", seed, loopLeft, aloneLeft)
		}
	}
}

func TestALoopDoesWhatSingleTasksDo(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	checkLoopsAgainstSingleTasks(t, p, p.Dir+"/w", false, func(script string) string {
		output, err := exec.Command("sh", "-ec", script, "sh", p.Dir+"/w").CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	})
}

// Only another machine gets several items' changes at once.
func loopsOnHost(t *testing.T, p *playtest.Project, host *lab.Host) {
	checkLoopsAgainstSingleTasks(t, p, "/srv/loops", true, func(script string) string { return host.Run(t, script, "/srv/loops") })

	// A run that fails after the loop leaves the handler owed, whichever items went together.
	play := func(last string) string {
		return `- hosts: all
  gather_facts: false
  become: true
  tasks:
    - {copy: {dest: "/srv/loops/owed{{ item }}", content: x}, loop: [1, 2, 3, 4], notify: "{{ 'first' if item < 4 else 'last' }}"}
    - ` + cmp.Or(last, "ping:") + `
  handlers:
    - {name: first, shell: printf first >>/srv/loops/ran}
    - {name: last, shell: printf last >>/srv/loops/ran}`
	}
	p.Run(play("fail:")).WantFailed()
	p.Run(play("")).WantOK()
	if got := host.Run(t, "cat /srv/loops/ran"); got != "firstlast" {
		t.Errorf("the handlers wrote %q", got)
	}
}

// disturbedLoops has something happen while the host puts item 4 in place, when later items are already on their way.
func disturbedLoops(t *testing.T, p *playtest.Project, host *lab.Host) {
	const dir = "/srv/loops/"
	play := func(task string) string {
		return `- hosts: all
  gather_facts: false
  become: true
  environment: {PATH: /srv/loops/bin}
  tasks: [{` + task + `, loop: [1, 2, 3, 4, 5, 6, 7, 8], notify: note}]
  handlers: [{name: note, shell: printf ran >>/srv/loops/note}]`
	}
	const copying = `copy: {dest: "/srv/loops/{{ item }}", content: "ours\n"}`
	for name, c := range map[string]struct{ task, before, meanwhile, statuses, sixth string }{
		"a failure":               {copying, "", "exit 1", "cccfcccc", "ours"},
		"a new file is kept":      {`copy: {dest: "/srv/loops/{{ item }}", content: "ours\n", force: false}`, "", "echo theirs >6", "cccccocc", "theirs"},
		"a new file is edited":    {`lineinfile: {path: "/srv/loops/{{ item }}", line: ours, create: true}`, "", "echo theirs >6", "cccccccc", "theirs ours"},
		"a right file goes wrong": {copying, "echo ours >6", "echo hers >6", "cccccccc", "ours"},
		"a file becomes right":    {copying, "", "echo ours >6", "cccccocc", "ours"},
		"a lost connection":       {copying, "", "kill -KILL $(pgrep -xu ops sshd)", "", "ours"},
	} {
		host.Run(t, `rm -rf $1; mkdir -p $1/bin; cd $1; touch armed; eval "$2"
printf '#!/bin/sh\ncase $* in *loops/4) if rm %s 2>/dev/null; then cd %s; %s; fi; esac\nexec /bin/mv "$@"\n' $1/armed $1 "$3" >bin/mv; chmod +x bin/mv`,
			dir, c.before, c.meanwhile)
		outcome, statuses := p.Run(play(c.task)), ""
		for _, e := range outcome.Events {
			if e.Kind == event.ItemResult {
				statuses += string(e.Status[0])
			}
		}
		if c.statuses == "" && !strings.HasSuffix(statuses, "u") || c.statuses != "" && statuses != c.statuses {
			t.Errorf("%s: the items ended as %s, want %s:\n%s", name, statuses, c.statuses, outcome)
		}
		if strings.ContainsAny(statuses, "fu") {
			p.Run(play(c.task)).WantOK()
		}
		want := "ours ours ours ours ours " + c.sixth + " ours ours ran"
		if got := strings.TrimSpace(host.Run(t, `cd $1; [ ! -e armed ] && cat [1-8] note | xargs`, dir)); got != want {
			t.Errorf("%s: the files hold %q, want %q", name, got, want)
		}
	}
}
