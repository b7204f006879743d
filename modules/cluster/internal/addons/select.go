package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// addon is an entry with its definition, which is empty for one that is absent or not enabled.
type addon struct {
	entry
	definition definition
	dir        string
	// own are the objects that the definition spells out.
	own    []*manifests.Object
	images images.Policy
	// pinned means that the project has pins for it, so an image without one is an oversight.
	pinned bool
	// listed means that it is among the cluster's addons, and no role's need.
	listed bool
	// skipped says why it is left alone.
	skipped string
}

func (a *addon) needs() []string { return slices.Concat(a.DependsOn, a.definition.DependsOn) }

// applies reports whether the addon is to be in the cluster.
func (a *addon) applies() bool { return a.skipped == "" && !a.absent() }

func about(name string, err error) error { return diag.About("addon "+name, err) }

// selection is the addons of one task.
type selection struct {
	graph  graph
	addons map[string]*addon
}

func planCheck(_ context.Context, h runner.Reader, a addonsArgs) (runner.Plan, error) {
	chosen, err := a.choose(catalog(h.PlaybookPath(a.Folder)), nil)
	names := slices.DeleteFunc(slices.Clone(chosen.graph.order), func(name string) bool { return !chosen.addons[name].applies() })
	return runner.Plan{Values: map[string][]string{"names": names}}, err
}

// choose finds every fault that needs neither the cluster nor a download.
func (a addonsArgs) choose(c catalog, architectures []string) (selection, error) {
	pins, err := c.readPins()
	if err != nil {
		return selection{}, err
	}
	cluster := factsOf(a.Distribution, a.Disable, architectures)
	chosen, needs := selection{addons: map[string]*addon{}}, map[string][]string{}
	var findings []error
	for i, e := range slices.Concat(a.Addons, a.Implied, a.Only) {
		listed := i < len(a.Addons)
		switch earlier := chosen.addons[e.Name]; {
		case e.Name == "":
			findings = append(findings, errors.New("an item of the list of addons is empty"))
		case earlier == nil:
			made := &addon{entry: e, listed: listed, dir: c.dir(e.Name)}
			findings = append(findings, about(e.Name, made.define(c, cluster, pins.Addons[e.Name], a.Mirrors)))
			chosen.addons[e.Name], needs[e.Name] = made, made.needs()
		case listed:
			findings = append(findings, fmt.Errorf("addon %s is listed twice", e.Name))
		}
	}
	if chosen.graph, err = newGraph(needs); err == nil {
		err = chosen.spreadSkips()
	}
	if err = errors.Join(append(findings, err)...); err != nil || a.Only == nil {
		return chosen, err
	}
	var only []string
	for _, e := range a.Only {
		if only = append(only, e.Name); chosen.addons[e.Name].absent() {
			return chosen, fmt.Errorf("addon %s is needed here, and is listed as absent", e.Name)
		}
	}
	chosen.graph = chosen.graph.within(only...)
	return chosen, nil
}

func (a *addon) define(c catalog, cluster facts, pins map[string]string, mirrors images.Mirrors) (err error) {
	if a.absent() && a.Enabled { // its definition may be gone by now
		return nil
	}
	if !a.Enabled {
		a.skipped = "it is not enabled"
		_, err = c.read(a.Name)
		return err
	}
	if a.definition, err = c.load(a.entry, cluster); err != nil {
		return err
	}
	a.skipped = reasons(append(a.definition.Skip, lacking(a.Architectures, cluster), lacking(a.definition.Architectures, cluster)))
	if refusal := reasons(a.definition.Refuse); refusal != "" && a.skipped == "" {
		return errors.New(refusal)
	}
	a.images, a.pinned = a.definition.imagePolicy(pins, mirrors), len(pins) > 0
	_, err = a.readLocal()
	return err
}

func lacking(architectures []string, cluster facts) rule {
	fits := slices.ContainsFunc(architectures, func(name string) bool { return slices.Contains(cluster.Architectures, name) })
	return rule{len(architectures) > 0 && len(cluster.Architectures) > 0 && !fits, "no node is " + strings.Join(architectures, " or ")}
}

// spreadSkips skips the dependents of what is skipped, and refuses those of what is removed.
func (s selection) spreadSkips() error {
	var findings []error
	for _, name := range s.graph.order {
		a := s.addons[name]
		for _, need := range s.graph.needs[name] {
			switch other := s.addons[need]; {
			case !a.applies():
			case other.skipped != "":
				a.skipped = "it depends on " + need + ", which is skipped"
			case other.absent():
				findings = append(findings, fmt.Errorf("addon %s depends on %s, which is listed as absent", name, need))
			}
		}
	}
	return errors.Join(findings...)
}
