// Runner runs Ansible-style playbooks over SSH and installs Kubernetes.
package main

import (
	"os"

	"example.com/runner/cmd/runner/internal/command"
	"example.com/runner/modules"
)

func main() { os.Exit(command.Main(os.Args[1:], modules.All())) }
