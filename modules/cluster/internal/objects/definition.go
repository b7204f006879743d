package objects

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// definitionArgs say which objects a task is about.
type definitionArgs struct {
	Definition    any    `yaml:"definition" aliases:"resource_definition,inline" doc:"An object, a list of them, or YAML text."`
	Src           string `yaml:"src" doc:"A URL; or a file, or a folder of YAML and JSON files, on the operator's machine."`
	Checksum      string `yaml:"checksum" doc:"The SHA-256 that the URL or file in src must have."`
	Template      string `yaml:"template" doc:"A template file that renders to YAML."`
	Kustomization string `yaml:"kustomization" doc:"A folder on the operator's machine with a kustomization.yaml."`
	APIVersion    string `yaml:"api_version" aliases:"api,version" doc:"For a definition that lacks it. Default: v1; with only kind and name, the one that the cluster prefers."`
	Kind          string `yaml:"kind" doc:"For a definition that lacks it, or with name in place of one."`
	Name          string `yaml:"name" doc:"For a definition that lacks it, or with kind in place of one."`
	Namespace     string `yaml:"namespace" doc:"For objects that need one and name none. Default: default."`
}

func (a definitionArgs) sources() int {
	given := []bool{a.Definition != nil, a.Src != "", a.Template != "", a.Kustomization != ""}
	return len(slices.DeleteFunc(given, func(is bool) bool { return !is }))
}

func (a definitionArgs) byNameAlone() bool { return a.sources() == 0 }

func (a definitionArgs) check() error {
	switch {
	case a.sources() > 1:
		return errors.New("give only one of definition, src, template and kustomization")
	case a.byNameAlone() && (a.Kind == "" || a.Name == ""):
		return errors.New("give definition, src, template or kustomization; or kind and name")
	case a.Checksum != "" && a.Src == "":
		return errors.New("checksum is given without src")
	}
	return nil
}

func (a definitionArgs) objects(ctx context.Context, h runner.Reader) ([]*manifests.Object, error) {
	objects, err := a.read(ctx, h)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		h.Warn("there are no objects in it")
	}
	for _, o := range objects {
		if a.Name != "" && o.GetName() != a.Name || a.Kind != "" && o.GetKind() != a.Kind {
			return nil, runner.Hint(fmt.Errorf("kind or name contradicts the definition of %s", manifests.RefOf(o)), "leave those arguments out")
		}
	}
	return objects, nil
}

func (a definitionArgs) read(ctx context.Context, h runner.Reader) ([]*manifests.Object, error) {
	switch {
	case a.Kustomization != "":
		folder, err := h.FindFile("files", a.Kustomization)
		if err != nil {
			return nil, err
		}
		return manifests.Kustomize(folder)
	case a.Template != "":
		file, err := h.FindFile("templates", a.Template)
		if err != nil {
			return nil, err
		}
		text, err := h.Render(file, runner.TemplateOptions{})
		if err != nil {
			return nil, err
		}
		return manifests.ParseNamed(a.Template, text)
	case download.IsURL(a.Src):
		name, _, _ := strings.Cut(httpclient.Redact(a.Src), "?")
		text, err := runner.Shared(ctx, h, "manifest "+a.Src, func() ([]byte, error) { return httpclient.ReadAll(ctx, a.Src) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return a.parseVerified(name, text)
	case a.Src != "":
		return a.readFiles(h)
	}
	return a.inline(a.Definition)
}

func (a definitionArgs) readFiles(h runner.Reader) ([]*manifests.Object, error) {
	path, err := h.FindFile("files", a.Src)
	if err != nil {
		return nil, err
	}
	files, err := hostfs.LocalFiles(path, ".yaml", ".yml", ".json", "Kustomization")
	if err != nil {
		return nil, err
	}
	var all []*manifests.Object
	for _, file := range files {
		if file != path && strings.HasPrefix(strings.ToLower(filepath.Base(file)), "kustomization") {
			return nil, runner.Hint(fmt.Errorf("%s is a kustomization", a.Src), "give it as kustomization, not as src")
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		objects, err := a.parseVerified(file, text)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (a definitionArgs) parseVerified(name string, text []byte) ([]*manifests.Object, error) {
	digest := fmt.Sprintf("%x", sha256.Sum256(text))
	if want := strings.TrimPrefix(strings.ToLower(a.Checksum), "sha256:"); want != "" && want != digest {
		return nil, fmt.Errorf("%s has the SHA-256 %s, not %s", name, digest, want)
	}
	return manifests.ParseNamed(name, string(text))
}

func (a definitionArgs) inline(definition any) ([]*manifests.Object, error) {
	switch v := value.Plain(definition).(type) {
	case string:
		return manifests.ParseNamed("definition", v)
	case []any:
		var all []*manifests.Object
		for i, item := range definition.([]any) {
			if item == nil { // an empty document, from from_yaml_all
				continue
			}
			objects, err := a.inline(item)
			if err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
			all = append(all, objects...)
		}
		return all, nil
	case map[string]any, nil:
		// The arguments fill in what a definition leaves out.
		fields, _ := v.(map[string]any)
		if fields["metadata"] == nil {
			delete(fields, "metadata")
		}
		return manifests.From(manifests.New(cmp.Or(a.APIVersion, "v1"), manifests.Ref{Kind: a.Kind, Name: a.Name}, fields))
	}
	return nil, fmt.Errorf("definition is %s, not a mapping, a list or text", value.TypeName(definition))
}
