// Command prepare fills the lab's cache, so that no test's time goes into that, and prints
// which tests will be left out.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/runner/internal/testing/lab"
)

func main() {
	log.SetFlags(0)
	reason, err := lab.SkipReason()
	if err != nil {
		log.Fatal(err)
	}
	if reason != "" {
		fmt.Printf("The host and cluster tests were skipped: %s.\n", reason)
		return
	}
	for _, part := range [][]string{{"kubeadm", lab.OlderKubernetes}, {"kubernetes", lab.NewerKubernetes}} {
		fill := exec.Command(filepath.Join(lab.Root(), "testdata", "lab", "cache"), part...)
		fill.Stderr = os.Stderr
		if err := fill.Run(); err != nil {
			log.Fatalf("fill the lab's cache: %v", err)
		}
	}
	if os.Getenv("RUNNER_UPSTREAM_DATA") == "" {
		fmt.Println("The tests of upstream's charts were skipped: RUNNER_UPSTREAM_DATA is not set.")
	}
	if os.Getenv("RUNNER_K3S_ANSIBLE") == "" {
		fmt.Println("The comparison with Ansible on k3s-ansible was skipped: RUNNER_K3S_ANSIBLE is not set.")
	}
	if os.Getenv("RUNNER_PUBLIC_ROLES") == "" {
		fmt.Println("The comparison with Ansible on public roles was skipped: RUNNER_PUBLIC_ROLES is not set.")
	}
	if os.Getenv("RUNNER_TEST_FULL") != "1" {
		fmt.Println("The long scenarios were skipped: make test-full runs them.")
	}
}
