package host_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/event"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/host"
	"example.com/runner/runner/playtest"
)

// loopedTasks act on $H, a name that several items share, and make it $STATE.
var loopedTasks = []string{
	`copy: {dest: "/srv/w/$H", content: $STATE}`,
	`copy: {dest: "/srv/w/$H", content: $STATE, owner: "{{ item.user }}", force: "{{ item.odd }}"}`,
	`copy: {dest: "/srv/w/$H/", src: "{{ 'tree/' if item.odd else 'tree/leaf' }}"}`,
	`file: {path: "/srv/w/$H{{ '/below' if item.odd else '' }}", state: "{{ item.state | replace('present', 'directory') }}"}`,
	`lineinfile: {path: "/srv/w/$H", create: true, line: "{{ item.user }}", state: $STATE}`,
	`ini_file: {path: "/srv/w/{{ item.user }}", section: s, option: "$H", value: x, state: $STATE}`,
	`cron: {cron_file: "/srv/w/$H", user: root, name: "{{ item.user }}", job: job, state: $STATE}`,
	`authorized_key: {user: root, path: "/srv/w/$H", manage_dir: false, key: "ssh-rsa AA{{ item.user }}", state: $STATE}`,
	`group: {name: "loop_$H", state: $STATE}`,
	`shell: {cmd: "echo {{ item.user }} >>/srv/w/$H", creates: "/srv/w/$H"}`,
}

// loopedKeywords differ from item to item.
var loopedKeywords = []string{
	`become_user: "{{ item.user }}"`,
	`check_mode: "{{ item.rare }}"`,
	`delegate_to: "{{ 'twin' if item.rare else inventory_hostname }}"`,
	`no_log: "{{ item.rare }}"`,
	`when: not item.rare`,
	`when: item.odd or not last.changed | default(false)`,
	`environment: {ODD: "{{ item.odd }}"}`,
	`changed_when: last.changed and item.odd`,
	`failed_when: item.rare`,
}

// With break_when, no item begins before its turn, so that is how each loop should end.
func TestALoopEndsAsItWouldItemByItem(t *testing.T) {
	l := lab.New(t, 1)
	machine := l.Hosts[0]
	p := playtest.New(t, l.Inventory("root")+"\nother: {hosts: {twin: {ansible_host: "+machine.Address+"}}}\n", host.Modules()...)
	p.Write("files/tree/leaf", "leaf\n")
	seen := map[event.Status]bool{}
	for seed := range 3 * len(loopedTasks) {
		random := rand.New(rand.NewPCG(uint64(seed), 7))
		pick := func(words ...string) string { return words[random.IntN(len(words))] }
		items := make([]map[string]any, 12)
		for i := range items {
			items[i] = map[string]any{"name": fmt.Sprint("n", random.IntN(3+seed%7)), "state": pick("present", "present", "absent"),
				"user": pick("root", "root", "root", "pw"), "odd": random.IntN(2) == 0, "rare": random.IntN(5) == 0, "topic": pick("a", "a", "a", "b")}
		}
		list, _ := json.Marshal(items) // texts and bools always can be
		task := strings.NewReplacer("$H", "{{ item.name }}", "$STATE", `"{{ item.state }}"`).Replace(loopedTasks[seed%len(loopedTasks)])
		task += "\n    " + loopedKeywords[seed%len(loopedKeywords)]
		// A failure that ends the play would leave its handlers pending for the next run.
		ignoring := random.IntN(3) > 0
		run := func(control string) (lines []string) {
			machine.Run(t, `rm -rf /srv/w; sed -i /^loop_/d /etc/group /etc/gshadow; mkdir -m 777 /srv/w; printf present >/srv/w/n0`)
			outcome := p.Run(fmt.Sprintf(`- hosts: %s
  gather_facts: false
  become: true
  force_handlers: true
  pending_handlers: %t
  tasks:
  - %s
    loop: %s
    loop_control: {%s}
    register: last
    ignore_errors: %[2]t
    notify: "{{ item.topic }}"
  handlers: [{name: a, debug: {msg: a}}, {name: b, debug: {msg: b}}]`, machine.Name, ignoring, task, list, control))
			for _, e := range outcome.Events {
				if e.Kind == event.ItemResult || e.Kind == event.HostResult {
					seen[e.Status] = true
					lines = append(lines, fmt.Sprintln(e.Task, e.Item, e.Delegate, e.Status, e.Changes))
				}
			}
			if len(lines) <= len(items) {
				t.Fatalf("%s: not every item ended: %v\n%s", task, outcome.Err, outcome)
			}
			return append(lines, machine.Run(t, `cd /srv/w; find . -printf '%p %m %u %y\n' | sort; grep -r '' . | sort; grep ^loop_ /etc/group || :`))
		}
		if ahead, alone := run(""), run("break_when: false"); !slices.Equal(ahead, alone) {
			t.Errorf("seed %d: %s\n%s\ntogether:\n%s\nitem by item:\n%s", seed, task, list, ahead, alone)
		}
	}
	if !seen[event.OK] || !seen[event.Changed] || !seen[event.Skipped] || !seen[event.Failed] {
		t.Errorf("the items ended only as %v", seen)
	}
}
