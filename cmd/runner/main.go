// Runner runs Ansible-style playbooks over SSH and installs Kubernetes.
package main

import "example.com/runner/cmd/runner/app"

func main() { app.Main() }
