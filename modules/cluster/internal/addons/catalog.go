package addons

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/internal/lists"
	builtin "example.com/runner/playbooks/addons"
)

const definitionFile = "addon.yaml"

// catalog is the folder of a project's own addons, which hide the built-in ones of their names.
type catalog string

func (c catalog) dir(name string) string { return filepath.Join(string(c), name) }

func addonsIn(folder fs.FS) []string {
	files, _ := fs.Glob(folder, "*/"+definitionFile) // fails only for a malformed pattern
	for i, file := range files {
		files[i] = path.Dir(file)
	}
	return files
}

func (c catalog) names() []string {
	return lists.Union(append(addonsIn(builtin.Files), addonsIn(os.DirFS(string(c)))...))
}

func (c catalog) read(name string) (*yamlfile.Node, error) {
	if _, err := os.Lstat(c.dir(name)); !errors.Is(err, fs.ErrNotExist) {
		return yamlfile.Load(filepath.Join(c.dir(name), definitionFile), nil)
	}
	text, err := builtin.Files.ReadFile(name + "/" + definitionFile)
	if err != nil {
		return nil, diag.Suggest(fmt.Errorf("it is not built in, and there is no %s", filepath.Join(c.dir(name), definitionFile)), name, c.names())
	}
	return yamlfile.Parse("built-in addons/"+name+"/"+definitionFile, text, nil)
}

// facts are what a definition's templates know of the cluster.
type facts struct {
	Distribution string   `yaml:"distribution"`
	Disabled     []string `yaml:"disabled"`
	// Bundled are the distribution's own components that are on, each with its name in "disable".
	Bundled           map[string]string `yaml:"bundled"`
	SelfSignedKubelet bool              `yaml:"self_signed_kubelet"`
	// Architectures is empty while there are no nodes to look at.
	Architectures []string `yaml:"architectures"`
}

func factsOf(d cluster.DistributionName, disabled, architectures []string) facts {
	bundled := maps.Clone(d.Traits().Bundled)
	maps.DeleteFunc(bundled, func(_, name string) bool { return slices.Contains(disabled, name) })
	return facts{string(d), disabled, bundled, d.Traits().SelfSignedKubelet, architectures}
}

// load evaluates an addon's definition for one entry. Values that are not the addon's own go to its chart.
func (c catalog) load(e entry, cluster facts) (definition, error) {
	node, err := c.read(e.Name)
	if err != nil {
		return definition{}, err
	}
	d, err := evaluate(node, e, cluster)
	if wrong, isArgument := errors.AsType[*args.Error](err); isArgument && node.Get(wrong.Name) != nil {
		return d, diag.At(node.Get(wrong.Name).Pos, err)
	}
	return d, diag.At(diag.Pos{File: node.Pos.File}, err)
}

func evaluate(node *yamlfile.Node, e entry, cluster facts) (d definition, err error) {
	fields, err := node.Vars()
	if err != nil {
		return d, err
	}
	if format, _ := fields.Get("format"); format != definitionFormat {
		return d, diag.Hint(fmt.Errorf("its format is %s, and this release reads %d", value.Repr(format), definitionFormat),
			"start the file with \"format: %d\", or use the release that wrote it", definitionFormat)
	}
	if _, versioned := fields.Get("version"); e.Version != "" && !versioned {
		return d, errors.New("it has no version to replace")
	} else if e.Version != "" {
		fields.Set("version", e.Version)
	}
	version, _ := fields.Get("version")
	// These are all that a definition sees, so that it means the same in every project.
	scope := template.Only{Dict: value.NewDict("cluster", value.From(cluster), "version", version, "omit", value.Omit{})}
	env := template.Env{Scope: scope}
	var defaults map[string]any
	if err := evaluateInto(env, node.Get("values").Value(), &defaults); err != nil {
		return d, fmt.Errorf("values: %w", err)
	}
	all, forChart, err := sortValues(defaults, e.Values, node.Get("chart") != nil)
	if err != nil {
		return d, err
	}
	scope.Set("values", value.From(all))
	if err := evaluateInto(env, fields, &d); err != nil {
		return d, err
	}
	if d.Chart != nil {
		d.Chart.Values = helm.Merge(d.Chart.Values, forChart)
	}
	return d, nil
}

func evaluateInto(env template.Env, v, pointer any) error {
	evaluated, err := env.Eval(v)
	if err != nil {
		return err
	}
	return args.Into(evaluated, pointer)
}

// sortValues lays the given values over the defaults, each replacing one whole.
func sortValues(defaults, given map[string]any, hasChart bool) (all, forChart map[string]any, err error) {
	all, forChart = map[string]any{}, map[string]any{}
	maps.Copy(all, defaults)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		standard, own := defaults[key]
		_, isSwitch := standard.(bool)
		switch all[key] = given[key]; {
		case isSwitch: // the text "false" would count as true
			if all[key], err = value.Bool(given[key]); err != nil {
				return nil, nil, fmt.Errorf("the value %s: %w", key, err)
			}
		case own:
		case hasChart:
			forChart[key] = given[key]
		default:
			return nil, nil, diag.Suggest(fmt.Errorf("it has no value %q", key), key, slices.Collect(maps.Keys(defaults)))
		}
	}
	return all, forChart, nil
}
