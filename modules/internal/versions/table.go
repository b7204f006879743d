package versions

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/internal/cluster"
	"example.com/runner/runner"
)

//go:embed versions.yaml
var embedded []byte

// Table is the defaults, and what works with what. versions.yaml explains its parts.
type Table struct {
	Format     int                              `yaml:"format"`
	Kubernetes map[cluster.Distribution]Version `yaml:"kubernetes"`
	Channels   map[cluster.Distribution]string  `yaml:"channels"`
	// Components has cilium, calico, kube-vip, metallb, containerd, runc, cni-plugins, crictl and nerdctl.
	Components map[string]Version           `yaml:"components"`
	Cilium     map[string]CiliumLine        `yaml:"cilium"`
	KnownBad   map[string]map[Version]Fault `yaml:"known_bad"`
}

// Fault is what is wrong with a release.
type Fault struct {
	Problem string         `yaml:"problem"`
	Values  map[string]any `yaml:"values"`
}

// Args is the argument that replaces the table, for embedding in a module's own.
type Args struct {
	VersionsFile string `yaml:"versions_file" doc:"A file whose entries replace those of the built-in table of default versions and compatibility."`
}

// Table returns the run's table.
func (a Args) Table(ctx context.Context, h runner.Reader) (Table, error) {
	file := a.VersionsFile
	if file != "" {
		file = h.PlaybookPath(file)
	}
	return runner.Shared(ctx, h, "versions "+file, func() (Table, error) { return Load(file) })
}

// Load returns the built-in table, with the entries of file in place of its own unless file is "".
func Load(file string) (Table, error) {
	var t Table
	if err := t.read(embedded); err != nil || file == "" {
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

func (t *Table) read(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(t); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if t.Format != 1 {
		return fmt.Errorf("format %d is unknown; this release reads format 1", t.Format)
	}
	for d, v := range t.Kubernetes {
		if _, err := cluster.ParseDistribution(string(d)); err != nil {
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
