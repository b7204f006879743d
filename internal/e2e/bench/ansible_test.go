package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// ansible is ansible-playbook in the project, with pipelining. Its shared logins end soon after it.
func ansible(b *testing.B, p *lab.Project, args ...string) *exec.Cmd {
	command := exec.Command(lab.Ansible(b)+"/ansible-playbook", append(args, "--forks=10")...)
	command.Dir = p.Dir
	command.Env = []string{"HOME=" + p.Home, "PATH=" + pathWithAnsible(b), "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=1",
		"ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3", "ANSIBLE_SSH_ARGS=-C -o ControlMaster=auto -o ControlPersist=10s",
		"ANSIBLE_SSH_CONTROL_PATH_DIR=" + shortTempDir(b),
		// Without these, a run that finds no host succeeds.
		"ANSIBLE_INVENTORY_UNPARSED_FAILED=1", "ANSIBLE_HOST_PATTERN_MISMATCH=error"}
	return command
}

// shortTempDir leaves room for the name of a socket.
func shortTempDir(b *testing.B) string {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func pathWithAnsible(b *testing.B) string { return lab.Ansible(b) + ":" + os.Getenv("PATH") }

// ansibles are the peers: the lab's Ansible, and the same with Mitogen if MITOGEN_STRATEGY names its strategy folder.
func ansibles(b *testing.B, l *lab.Lab, p *lab.Project, playbook string) (peers []contender) {
	add := func(name string, environment ...string) {
		peers = append(peers, contender{name: name, rounds: 1, run: func() {
			command := ansible(b, p, playbook, "-i", "inventory.yaml")
			command.Env = append(command.Env, environment...)
			if output, err := command.CombinedOutput(); err != nil || strings.Count(string(output), " changed=0 ") != len(l.Hosts) {
				b.Fatalf("%s failed or changed something: %v\n%s", name, err, output)
			}
		}})
	}
	add("Ansible with pipelining")
	if folder := os.Getenv("MITOGEN_STRATEGY"); folder != "" {
		add("Ansible with Mitogen", "ANSIBLE_STRATEGY_PLUGINS="+folder, "ANSIBLE_STRATEGY=mitogen_linear")
	} else {
		fmt.Println("\nMitogen is left out: MITOGEN_STRATEGY is not set.")
	}
	return peers
}
