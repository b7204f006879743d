package objects

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type templateArgs struct {
	chartArgs
	Name        string   `yaml:"name" aliases:"release_name" default:"release-name" doc:"The release that the templates see."`
	Namespace   string   `yaml:"release_namespace" aliases:"namespace" default:"default" doc:"The namespace that the templates see."`
	IncludeCRDs bool     `yaml:"include_crds" doc:"Add the files of the chart's crds folder."`
	DisableHook bool     `yaml:"disable_hook" doc:"Leave out the hooks."`
	ShowOnly    []string `yaml:"show_only" doc:"Only what these templates give, as in templates/*.yaml."`
	OutputDir   string   `yaml:"output_dir" doc:"A folder on the host that gets a file for each template, in place of stdout. A file with a Secret has mode 0600."`
}

func (a templateArgs) Validate() error {
	if a.ChartRef == "" {
		return errors.New("chart_ref is required")
	}
	return a.source().Validate()
}

func planTemplate(ctx context.Context, h runner.Reader, a templateArgs) (runner.Plan, error) {
	values, err := a.values(h)
	if err != nil {
		return runner.Plan{}, err
	}
	source, unknown, err := a.source().Resolve(ctx, h)
	if unknown != nil || err != nil {
		return runner.Plan{Deferred: unknown}, err
	}
	chart, err := source.Fetch(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	documents, err := helm.Deployment{Name: a.Name, Namespace: a.Namespace, Chart: chart, Values: values}.Template(ctx, a.IncludeCRDs, !a.DisableHook)
	if err == nil {
		documents, err = a.shown(documents)
	}
	if err != nil {
		return runner.Plan{}, err
	}
	var all strings.Builder
	files, secret := map[string]string{}, map[string]bool{}
	for _, document := range documents {
		// The text is returned as it is, also where it is no object that we could apply.
		objects, _ := manifests.Parse(document.Text)
		manifests.Mask(h, objects...)
		if len(objects) == 0 || slices.ContainsFunc(objects, func(o *manifests.Object) bool { return o.GetKind() == "Secret" }) {
			secret[document.Source] = true
		}
		files[document.Source] += "---\n" + document.Text + "\n"
		all.WriteString("---\n" + document.Text + "\n")
	}
	if a.OutputDir == "" {
		return runner.Plan{Values: value.NewDict("stdout", all.String(), "stdout_lines", value.From(value.Lines(all.String())), "stderr", "", "rc", 0)}, nil
	}
	changes, err := writeRendered(ctx, h, a.OutputDir, files, secret)
	return runner.Plan{Changes: changes}, err
}

func (a templateArgs) shown(documents []helm.Document) (shown []helm.Document, err error) {
	if len(a.ShowOnly) == 0 {
		return documents, nil
	}
	for _, pattern := range a.ShowOnly {
		before := len(shown)
		for _, document := range documents {
			_, inChart, _ := strings.Cut(document.Source, "/")
			if fits, _ := path.Match(pattern, inChart); fits {
				shown = append(shown, document)
			}
		}
		if len(shown) == before {
			return nil, fmt.Errorf("show_only: the chart renders nothing from %s", pattern)
		}
	}
	return shown, nil
}

func writeRendered(ctx context.Context, h runner.Reader, folder string, files map[string]string, secret map[string]bool) ([]runner.Change, error) {
	top, err := hostfs.Query{Path: folder, Expand: true, Follow: true}.Ask(ctx, h)
	if err != nil {
		return nil, err
	}
	var wants []hostfs.Want
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !filepath.IsLocal(name) { // a template can print a heading of its own
			return nil, fmt.Errorf("the chart names the file %q, which is outside output_dir", name)
		}
		file := hostfs.TextFile(path.Join(top.Path, name), files[name], "")
		if secret[name] {
			file = hostfs.SecretFile(file.Path, files[name])
		}
		wants = append(wants, file)
	}
	return hostfs.Ensure(ctx, h, wants...)
}
