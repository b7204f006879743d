package versions

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

//go:embed versions.yaml
var embedded []byte

// Table is the defaults, and what works with what. versions.yaml explains its parts.
type Table struct {
	Format     int                                  `yaml:"format"`
	Kubernetes map[cluster.DistributionName]Version `yaml:"kubernetes"`
	Channels   map[cluster.DistributionName]string  `yaml:"channels"`
	// Components has cilium, calico, kube-vip, metallb, containerd, runc, cni-plugins, crictl and nerdctl.
	Components map[string]Version           `yaml:"components"`
	Cilium     map[string]CiliumLine        `yaml:"cilium"`
	KnownBad   map[string]map[Version]Fault `yaml:"known_bad"`

	// bundle, if set, answers for the channels.
	bundle *artifact.Manifest
}

// Fault is what is wrong with a release.
type Fault struct {
	Problem string         `yaml:"problem"`
	Values  map[string]any `yaml:"values"`
}

// Args is the argument that replaces the table, for embedding in a module's own.
type Args struct {
	VersionsFile string `var:"versions_file"`
}

// Table returns the run's table, for the inventory's artifact source.
func (a Args) Table(ctx context.Context, h runner.Reader) (Table, error) {
	source, err := artifact.FromInventory(h)
	if err != nil {
		return Table{}, err
	}
	return a.TableFrom(ctx, h, source)
}

// TableFrom is Table for a given source.
func (a Args) TableFrom(ctx context.Context, h runner.Reader, source artifact.Args) (Table, error) {
	bundle, err := source.Bundle(ctx, h)
	if err != nil {
		return Table{}, err
	}
	return a.TableOf(ctx, h, bundle)
}

// TableOf has the defaults and channels that a bundle was made with, so that the bundle serves a
// later release of runner too. bundle may be nil.
func (a Args) TableOf(ctx context.Context, h runner.Reader, bundle *artifact.Manifest) (Table, error) {
	file := a.VersionsFile
	if file != "" {
		file = h.PlaybookPath(file)
	}
	return runner.Shared(ctx, h, fmt.Sprintf("versions %s %p", file, bundle), func() (Table, error) { return Load(file, bundle) })
}

// Load returns the built-in table, with the entries of a bundle and of a file in place of its own. Both are optional.
func Load(file string, bundle *artifact.Manifest) (Table, error) {
	t := Table{bundle: bundle}
	if err := errors.Join(t.read(embedded), t.takeBundledDefaults()); err != nil || file == "" {
		return t, err
	}
	text, err := yamlfile.ReadText(file)
	if err == nil {
		err = t.read(text)
	}
	if err != nil {
		return Table{}, fmt.Errorf("versions_file %s: %w", file, err)
	}
	return t, nil
}

func (t *Table) takeBundledDefaults() error {
	if t.bundle == nil {
		return nil
	}
	for name, text := range t.bundle.Defaults {
		v, err := Parse(text)
		if err != nil {
			return fmt.Errorf("the bundle's default for %s: %w", name, err)
		}
		if d := cluster.DistributionName(name); slices.Contains(cluster.Distributions(), d) {
			t.Kubernetes[d] = v
		} else {
			t.Components[name] = v
		}
	}
	return nil
}

// Defaults are the default versions, as a bundle records them.
func (t Table) Defaults() map[string]string {
	defaults := map[string]string{}
	for d, v := range t.Kubernetes {
		defaults[string(d)] = v.String()
	}
	for component, v := range t.Components {
		defaults[component] = v.String()
	}
	return defaults
}

func (t *Table) read(text []byte) error {
	if err := yamlfile.UnmarshalStrict(text, t); err != nil {
		return err
	}
	if t.Format != 1 {
		return fmt.Errorf("format %d is unknown; this release reads format 1", t.Format)
	}
	for d, v := range t.Kubernetes {
		if _, err := d.Find(); err != nil {
			return err
		}
		if _, err := ParseRequest(d, v.String()); err != nil {
			return err
		}
	}
	for line, needs := range t.Cilium {
		if len(needs.Kubernetes) != 2 {
			return fmt.Errorf("cilium %s: kubernetes must list the oldest and the newest minor", line)
		}
	}
	return nil
}

// Faults warns about a known bad release of a component or distribution.
func (t Table) Faults(component string, v Version) []string {
	if fault, bad := t.KnownBad[component][v]; bad {
		return []string{fmt.Sprintf("%s %s has a known fault: %s", component, v.Bare(), fault.Problem)}
	}
	return nil
}
