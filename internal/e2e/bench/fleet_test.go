package bench

import (
	"fmt"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/sshtest"
)

// These hosts are this machine, so the play only reads.
const fleetPlay = `- hosts: all
  gather_facts: false
  tasks:
    - {command: uname -r, changed_when: false, register: kernel}
    - {stat: {path: /etc/hostname}, register: file}
    - set_fact: {first: "{{ hostvars[groups.all[0]].kernel.stdout }}", size: "{{ groups.all | length }}"}
    - assert: {that: ["inventory_hostname in groups.all", "inventory_hostname in ansible_play_hosts", "first == kernel.stdout"], quiet: true}
    - {set_fact: {kernels: "{{ groups.all | map('extract', hostvars, ['kernel', 'stdout']) | unique }}"}, run_once: true}
    - {shell: "echo {{ kernels[0] | quote }}", changed_when: false}
`

func BenchmarkThousandHosts(b *testing.B) {
	server := sshtest.New(b, sshtest.Config{})
	p := &lab.Project{Dir: b.TempDir(), Home: b.TempDir()}
	p.Write(b, "fleet.yaml", fleetPlay)
	sizes := []int{10, 100, 1000}
	peaks := make([]int64, len(sizes))
	var contenders []contender
	for i, size := range sizes {
		// A user each, so that no two hosts can share a connection.
		inventory := p.Write(b, fmt.Sprint(size, ".yaml"), fmt.Sprintf(
			"all:\n  hosts: {'h[1:%d]': }\n  vars: {ansible_host: %s, ansible_port: %d, ansible_user: '{{ inventory_hostname }}', ansible_ssh_common_args: %q}\n",
			size, server.Host, server.Port, server.SSHArgs()))
		contenders = append(contenders, contender{name: fmt.Sprint(size, " hosts"), run: func() {
			peaks[i] = max(peaks[i], peakMiB(b, p.Command(b, "play", "fleet.yaml", "-i", inventory)))
		}})
	}
	for i, median := range race("Six tasks on hosts of an in-process SSH server", 1, contenders...) {
		fmt.Printf("  %4d hosts: %v a host, %d MiB\n", sizes[i], (median / time.Duration(sizes[i])).Round(100*time.Microsecond), peaks[i])
	}
}
