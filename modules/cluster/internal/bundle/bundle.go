// Package bundle holds the modules that collect what a cluster needs into a folder, and that
// check a cluster against such a folder.
package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

// Modules lists this family. bundle_needs looks for its module among the others.
func Modules(others []runner.Module) []runner.Module {
	return []runner.Module{
		runner.NewModule("bundle_needs", "Declare what a task takes from outside, for the next bundle_save or bundle_check. It contacts no host.", catalog(others).planNeeds),
		runner.NewModule("bundle_save", "Collect what has been declared into a folder on the operator's machine. It acts for all hosts, so use run_once.", planSave).Returning(saveValues{}),
		runner.NewModule("bundle_check", "Refuse a bundle that lacks something that has been declared. It acts for all hosts, so use run_once.", planCheck),
		runner.NewModule("bundle_info", "Say in found whether an artifact source is a bundle.", planInfo).Returning("found"),
	}
}

type needsArgs struct {
	Module    string       `yaml:"module" doc:"k3s_install, rke2_install, kubeadm_install, cilium_install, calico_install, kube_vip, metallb_install, addons, gpu_prepare or helm."`
	Arguments *runner.Dict `yaml:"arguments" doc:"That module's arguments, where they differ from the host's variables."`
	Images    []string     `yaml:"images" doc:"Images that this host needs."`
	Lacks     []string     `yaml:"lacks" split:"false" doc:"Words for what is needed and cannot be collected."`
}

func (a needsArgs) Validate() error {
	if a.Module == "" && a.Arguments.Len() > 0 {
		return errors.New("arguments go with module")
	}
	return nil
}

type catalog []runner.Module

// declaration is one task of bundle_needs on one host.
type declaration struct {
	h runner.Reader
	needsArgs
	// module is nil without one.
	module needs.Gatherer
}

// declarations are those that no bundle_save or bundle_check has taken yet.
type declarations struct {
	mu   sync.Mutex
	list []declaration
}

func (c catalog) planNeeds(_ context.Context, h runner.Reader, a needsArgs) (runner.Plan, error) {
	ofModule, err := c.find(h, a.Module, a.Arguments)
	if err != nil {
		return runner.Plan{}, err
	}
	all := runner.State[declarations](h)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = append(all.list, declaration{h, a, ofModule})
	return runner.Plan{}, nil
}

func (c catalog) find(h runner.Reader, module string, arguments *runner.Dict) (needs.Gatherer, error) {
	var known []string
	for _, m := range c {
		if a, gathers := m.NewArguments().(needs.Gatherer); gathers && m.Name() == module {
			return a, cluster.Variables.Arguments(h, arguments, a)
		} else if gathers {
			known = append(known, m.Name())
		}
	}
	if module == "" {
		return nil, nil
	}
	return nil, diag.Suggest(fmt.Errorf("the needs of the module %q are not known", module), module, known)
}

// architecturesOf tells which architectures a host may have.
type architecturesOf func(context.Context, runner.Reader) ([]string, error)

func declaredArchitectures(_ context.Context, h runner.Reader) ([]string, error) {
	var names []string
	_, err := h.Var("bundle_architectures", &names)
	if len(names) == 0 {
		return []string{"amd64"}, err
	}
	for i := 0; i < len(names) && err == nil; i++ {
		names[i], err = artifact.Architecture(names[i])
	}
	return names, err
}

func realArchitecture(ctx context.Context, h runner.Reader) ([]string, error) {
	name, err := artifact.HostArchitecture(ctx, h)
	return []string{name}, diag.About("read the architecture of "+h.Name(), err)
}

// gather fills the list from the pending declarations, and reports each distinct fault once.
func gather(ctx context.Context, h runner.Reader, l *needs.List, architectures architecturesOf) error {
	all := runner.State[declarations](h)
	all.mu.Lock()
	declared := all.list
	all.list = nil
	all.mu.Unlock()
	if len(declared) == 0 {
		return runner.Hint(errors.New("nothing has been declared"), "run bundle_needs first")
	}
	own, failures := make([][]string, len(declared)), make([]error, len(declared))
	parallel.Each(declared, cluster.Forks(h), func(i int, d declaration) { own[i], failures[i] = architectures(ctx, d.h) })
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	l.All = lists.Union(own...)
	var faults []error
	for i, d := range declared {
		l.Own = own[i]
		for _, image := range d.Images {
			l.AddImage(image, l.Own, false)
		}
		for _, note := range d.Lacks {
			l.Lacks("%s", note)
		}
		if d.module != nil {
			faults = append(faults, diag.Split(d.module.Gather(ctx, d.h, l))...)
		}
	}
	return distinct(append(faults, l.Faults...))
}

func distinct(faults []error) error {
	return errors.Join(lists.DistinctBy(faults, func(err error) string { return fmt.Sprint(err) })...)
}
