// Package host lists the modules that stand for Ansible's own. It links nothing of Kubernetes.
package host

import (
	"slices"

	"example.com/runner/modules/host/internal/accounts"
	"example.com/runner/modules/host/internal/commands"
	"example.com/runner/modules/host/internal/files"
	"example.com/runner/modules/host/internal/firewall"
	"example.com/runner/modules/host/internal/git"
	"example.com/runner/modules/host/internal/repositories"
	"example.com/runner/modules/host/internal/system"
	"example.com/runner/modules/host/internal/web"
	"example.com/runner/runner"
)

// Modules lists them all.
func Modules() []runner.Module {
	return slices.Concat(
		commands.Modules(),
		files.Modules(),
		web.Modules(),
		git.Modules(),
		system.Modules(),
		accounts.Modules(),
		repositories.Modules(),
		firewall.Modules(),
	)
}
