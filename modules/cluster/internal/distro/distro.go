// Package distro is the list of distributions. Importing it registers them.
package distro

import (
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/kubeadm"
	"example.com/runner/modules/cluster/internal/distro/rancher"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// The first distribution is the default.
var all = slices.Concat(rancher.Distributions(), kubeadm.Distributions())

func init() { cluster.Register(all) }

// Modules are the installers.
func Modules() []runner.Module { return lists.Map(all, cluster.Distribution.Installer) }
