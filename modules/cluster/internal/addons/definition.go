package addons

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/internal/download"
)

const definitionFormat = 1

// definition is an addon.yaml with its templates evaluated.
type definition struct {
	Format        int              `yaml:"format" required:"true" doc:"1"`
	Description   string           `yaml:"description"`
	Version       string           `yaml:"version"`
	Namespace     string           `yaml:"namespace" default:"default"`
	DependsOn     []string         `yaml:"dependsOn" aliases:"depends_on"`
	Values        map[string]any   `yaml:"values"`
	Architectures []string         `yaml:"architectures" choices:"amd64,arm64,arm,ppc64le,riscv64,s390x"`
	Skip          []rule           `yaml:"skip"`
	Refuse        []rule           `yaml:"refuse"`
	Chart         *chartSource     `yaml:"chart"`
	Manifests     []manifestSource `yaml:"manifests"`
	Patches       []patch          `yaml:"patches"`
	Objects       []map[string]any `yaml:"objects"`
	Images        []images.Image   `yaml:"images"`
	Narrows       *narrowing       `yaml:"narrows"`
}

func (d definition) Validate() error {
	switch {
	case len(validation.IsDNS1123Label(d.Namespace)) > 0:
		return fmt.Errorf("namespace: %q cannot name a namespace", d.Namespace)
	case d.Chart == nil && len(d.Manifests)+len(d.Objects) == 0:
		return errors.New("it has no chart, manifests or objects")
	case d.Chart != nil && len(d.Manifests) > 0 && len(d.Patches) > 0:
		return errors.New("patches are for a chart or for manifests; make two addons of this one")
	case d.Chart == nil && len(d.Manifests) == 0 && len(d.Patches) > 0:
		return errors.New("patches are for a chart or for manifests, and it has neither")
	case d.Version == "" && d.downloads():
		return errors.New("version is required, so that what is downloaded is pinned")
	}
	return nil
}

func (d definition) downloads() bool {
	return (d.Chart != nil && d.Chart.Repository != "") || slices.ContainsFunc(d.Manifests, func(m manifestSource) bool { return m.URL != "" })
}

// rule is a condition with the words for when it holds.
type rule struct {
	If      bool   `yaml:"if" required:"true" doc:"a template that gives true or false"`
	Because string `yaml:"because" required:"true" doc:"what the operator is told"`
}

func reasons(rules []rule) string {
	var held []string
	for _, r := range rules {
		if r.If {
			held = append(held, r.Because)
		}
	}
	return strings.Join(held, "; ")
}

type chartSource struct {
	Name       string         `yaml:"name"`
	Repository string         `yaml:"repository"`
	Path       string         `yaml:"path"`
	Values     map[string]any `yaml:"values"`
}

func (c chartSource) Validate() error {
	if remote := c.Name != "" && c.Repository != "" && c.Path == ""; !remote && (c.Path == "" || c.Name+c.Repository != "") {
		return errors.New("give name and repository, or path")
	}
	return nil
}

type manifestSource struct {
	URL           string `yaml:"url"`
	SHA256        string `yaml:"sha256"`
	File          string `yaml:"file"`
	Kustomization string `yaml:"kustomization"`
}

func (m manifestSource) Validate() error {
	all := m.URL + m.File + m.Kustomization
	switch {
	case all == "" || all != m.URL && all != m.File && all != m.Kustomization:
		return errors.New("give one of url, file and kustomization")
	case m.URL != "" && !download.IsURL(m.URL):
		return errors.New("url must start with https:// or http://")
	case m.URL == "" && m.SHA256 != "":
		return errors.New("sha256 goes with url")
	}
	return nil
}
