// Package distro is the list of distributions. Importing it registers them.
package distro

import (
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/kubeadm"
	"example.com/runner/modules/cluster/internal/distro/rancher"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/runner"
)

// all has one line for each package. The first distribution is the default.
var all = []family{
	{rancher.Distributions, rancher.Modules, rancher.Needs},
	{kubeadm.Distributions, kubeadm.Modules, kubeadm.Needs},
}

// family is what a distribution's package exports.
type family struct {
	distributions func() []cluster.Distribution
	modules       func() []runner.Module
	needs         func() []needs.Part
}

func init() {
	for _, f := range all {
		for _, d := range f.distributions() {
			cluster.Register(d)
		}
	}
}

// Modules are the installers.
func Modules() (modules []runner.Module) {
	for _, f := range all {
		modules = append(modules, f.modules()...)
	}
	return modules
}

// Needs say what each installer downloads.
func Needs() (parts []needs.Part) {
	for _, f := range all {
		parts = append(parts, f.needs()...)
	}
	return parts
}
