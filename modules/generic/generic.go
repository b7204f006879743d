// Package generic lists the modules that stand for Ansible's own. It links nothing of Kubernetes.
package generic

import (
	"slices"

	"example.com/runner/modules/accounts"
	"example.com/runner/modules/commands"
	"example.com/runner/modules/files"
	"example.com/runner/modules/firewall"
	"example.com/runner/modules/git"
	"example.com/runner/modules/repositories"
	"example.com/runner/modules/system"
	"example.com/runner/modules/web"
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
