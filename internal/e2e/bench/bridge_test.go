package bench

import (
	"strconv"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// bridgedTasks are six modules that are not built in. They are given five times, with # counted up.
const bridgedTasks = `    - community.general.pam_limits: {dest: /etc/security/limits.d/bench.conf, domain: user#, limit_type: soft, limit_item: nofile, value: 4096}
    - community.general.kernel_blacklist: {name: bench#, blacklist_file: /etc/modprobe.d/bench.conf}
    - community.general.sudoers: {name: bench#, user: pw, commands: /bin/true}
    - community.general.archive: {path: /etc/os-release, dest: /srv/bench#.gz}
    - community.crypto.openssh_keypair: {path: /srv/bench#.key, type: ed25519}
    - ansible.builtin.debconf: {name: bench, question: bench/answer#, value: "yes", vtype: string}
`

func BenchmarkBridge(b *testing.B) {
	l := lab.New(b, 10, lab.WithoutPython())
	p := l.Init(b, l.Inventory("ops"))
	p.Env = []string{"PATH=" + pathWithAnsible(b)}
	playbook := "- hosts: all\n  become: true\n  gather_facts: false\n  tasks:\n"
	for i := range 5 {
		playbook += strings.ReplaceAll(bridgedTasks, "#", strconv.Itoa(i))
	}
	p.Write(b, "bridged.yaml", playbook)
	args := []string{"play", "bridged.yaml", "-i", "inventory.yaml"}
	p.Run(b, args...).WantChanged()
	again := func() { p.Run(b, args...).WantUnchanged() }
	unsent := contender{name: "runner, nothing sent yet", rounds: 1, run: again, before: func() {
		for _, h := range l.Hosts {
			h.Run(b, "rm -r /var/tmp/.runner-modules.0")
		}
	}}
	race("30 bridged tasks on 10 hosts", 3, append([]contender{{name: "runner", run: again}, unsent}, ansibles(b, l, p, "bridged.yaml")...)...)
}
