package host_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/host"
	"example.com/runner/runner/playtest"
)

// editor is a task that keeps an entry for the host $H in a file, or with $STATE absent keeps it out.
type editor struct {
	task, file, entry string
	// Removing a section takes the remarks below it along, and other tasks cannot remove.
	onlyAdds bool
}

var editors = []editor{
	{task: `lineinfile: {path: /srv/lines, line: "line-$H", state: $STATE}`, file: "/srv/lines", entry: "line-$H"},
	{task: `lineinfile: {path: /srv/lines, line: for-all, insertbefore: BOF}`, file: "/srv/lines", entry: "for-all", onlyAdds: true},
	{task: `blockinfile: {path: /srv/blocks, block: "block-$H", marker: "# {mark} $H", state: $STATE}`, file: "/srv/blocks", entry: "block-$H"},
	{task: `replace: {path: /srv/words, regexp: "old-$H", replace: "new-$H"}`, file: "/srv/words", entry: "new-$H", onlyAdds: true},
	{task: `ini_file: {path: /srv/ini, section: s, option: "$H", value: x, state: $STATE}`, file: "/srv/ini", entry: "$H = x"},
	{task: `authorized_key: {user: root, path: /srv/keys, manage_dir: false, key: "ssh-rsa AA$H", state: $STATE}`, file: "/srv/keys", entry: "AA$H"},
	{task: `known_hosts: {path: /srv/known, name: "$H", key: "$H ssh-rsa AAAA", state: $STATE}`, file: "/srv/known", entry: "$H ssh-rsa"},
	{task: `mount: {fstab: /srv/fstab, path: "/mnt/$H", src: a, fstype: nfs, state: $STATE}`,
		file: "/srv/fstab", entry: "/mnt/$H"},
	{task: `sysctl: {sysctl_file: /srv/sysctl, name: "vm.$H", value: 1, reload: false, state: $STATE}`, file: "/srv/sysctl", entry: "vm.$H=1"},
	{task: `cron: {cron_file: /srv/cron, user: root, name: "$H", job: "job-$H", state: $STATE}`, file: "/srv/cron", entry: "job-$H"},
	{task: `cron: {user: pw, name: "$H", job: "job-$H", disabled: true, state: $STATE}`, file: "/var/spool/cron/crontabs/pw", entry: "job-$H"},
	{task: `apt_repository: {repo: "deb http://$H/ a b", filename: all, update_cache: false, state: $STATE}`,
		file: "/etc/apt/sources.list.d/all.list", entry: "http://$H/"},
	{task: `yum_repository: {reposdir: /srv, file: all, name: "$H", description: x, baseurl: y}`,
		file: "/srv/all.repo", entry: "[$H]", onlyAdds: true},
	{task: `modprobe: {name: overlay, persistent: present}`, file: "/etc/modules-load.d/overlay.conf", entry: "overlay", onlyAdds: true},
	{task: `selinux: {configfile: /srv/selinux, state: disabled}`, file: "/srv/selinux", entry: "SELINUX=disabled", onlyAdds: true},
}

// The writer notes each line that reached a file while that still had its name.
const outsideWriter = `(i=0; while [ ! -e /srv/stop ]; do
	i=$((i + 1))
	for file; do
		{ echo "# outside $i." >&3; [ "$file" -ef /proc/self/fd/3 ] && echo "$file # outside $i." >>/srv/written; } 3>>"$file"
	done
	sleep 0.02
done; touch /srv/stopped) >/dev/null 2>&1 </dev/null &`

func TestConcurrentEditsLoseNothing(t *testing.T) {
	l := lab.New(t, 1)
	machine, hosts := l.Hosts[0], []string{"h1", "h2", "h3", "h4", "h5"}
	machine.Install(t, "cron")
	p := playtest.New(t, l.Inventory("root")+"\nmany: {hosts: {'h[1:5]': }}\n", host.Modules()...)
	var appendedTo []string
	for _, e := range editors {
		if !strings.Contains(e.file, "crontabs") && !slices.Contains(appendedTo, e.file) {
			appendedTo = append(appendedTo, e.file)
		}
	}
	machine.Run(t, `mkdir -p /etc/modules-load.d /etc/apt/sources.list.d; touch "$@"; printf 'old-h%s\n' 1 2 3 4 5 >/srv/words`, appendedTo...)
	machine.Run(t, outsideWriter, appendedTo...)

	random, wanted := rand.New(rand.NewPCG(12, 1)), map[[2]string]int{}
	playbook := "- hosts: many\n  gather_facts: false\n  tasks:\n"
	for _, state := range []string{"present", "absent"} {
		for _, i := range random.Perm(len(editors)) {
			e, chosen := editors[i], slices.Clone(hosts)
			if state == "absent" && e.onlyAdds {
				continue
			}
			random.Shuffle(len(chosen), func(a, b int) { chosen[a], chosen[b] = chosen[b], chosen[a] })
			chosen = chosen[:map[string]int{"present": 4, "absent": 2}[state]]
			task := strings.NewReplacer("$H", "{{ inventory_hostname }}", "$STATE", state).Replace(e.task)
			playbook += fmt.Sprintf("  - %s\n    delegate_to: %s\n    when: inventory_hostname in '%s'\n", task, machine.Name, chosen)
			for _, host := range chosen {
				wanted[[2]string{e.file, strings.ReplaceAll(e.entry, "$H", host)}] = map[string]int{"present": 1}[state]
			}
		}
	}
	outcome := p.Run(playbook)
	machine.Run(t, "touch /srv/stop; until [ -e /srv/stopped ]; do sleep 0.05; done")
	outcome.WantChanged()

	for line := range strings.Lines(machine.Read(t, "/srv/written")) {
		file, text, _ := strings.Cut(line, " ")
		wanted[[2]string{file, text}] = 1
	}
	texts := map[string]string{}
	for _, e := range editors {
		texts[e.file] = machine.Read(t, e.file)
	}
	for entry, count := range wanted {
		if got := strings.Count(texts[entry[0]], entry[1]); got != count {
			t.Errorf("%s has %q %d times, want %d", entry[0], entry[1], got, count)
		}
	}
}
