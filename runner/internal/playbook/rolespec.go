package playbook

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// ValidateArguments is the module that checks a role's argument_specs.
const ValidateArguments = "validate_argument_spec"

// validation is the task that a role with argument_specs starts with, if it has a spec for this entry point.
func (p *parser) validation(use roleUse, context Context, inMain *yamlfile.Node) []*Task {
	specs := inMain
	path := remembered(p, [4]string{"specs", context.Role.Dir}, func() string {
		path, err := p.findWithExtension(filepath.Join(context.Role.Dir, "meta", "argument_specs"))
		p.fail(use.pos, err)
		return path
	})
	if path != "" {
		document, err := p.Read(path)
		p.fail(use.pos, err)
		specs = document.Get("argument_specs")
	}
	entry := cmp.Or(use.TasksFrom, "main")
	spec := cmp.Or(specs.Get(entry), specs.Get(strings.TrimSuffix(entry, filepath.Ext(entry))))
	if spec.Null() || bool(use.SkipValidation) || !p.isMapping(spec, "an entry point's options") {
		return nil
	}
	name := fmt.Sprintf("Validating arguments against arg spec '%s'", entry)
	if summary := spec.Get("short_description"); !summary.Null() {
		name += " - " + summary.Text
	}
	context.Tags = with(context.Tags, "always")
	arguments := value.NewDict("argument_spec", withoutProse(spec.Get("options")), "provided_arguments", use.params.Clone())
	return []*Task{{Context: context, Name: name, Pos: spec.Pos, Module: ValidateArguments,
		Args: Args{Schema: p.Modules[ValidateArguments].Args, Named: arguments}}}
}

// withoutProse drops what only describes the options, since it may show templates that are not meant to be evaluated.
func withoutProse(options *yamlfile.Node) any {
	if options.Null() {
		return &value.Dict{}
	}
	spec, ok := options.Value().(*value.Dict)
	if !ok {
		return options.Value()
	}
	for _, pair := range options.Pairs {
		described, _ := spec.Get(pair.Key.Scalar)
		option, _ := described.(*value.Dict)
		option.Delete("description")
		if fallback := pair.Value.Get("default"); !fallback.Null() {
			option.Set("default", fallback.Text)
		}
		if inner := pair.Value.Get("options"); !inner.Null() {
			option.Set("options", withoutProse(inner))
		}
	}
	return spec
}
