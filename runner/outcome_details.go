package runner

import (
	"cmp"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// registerDiff gives the result the texts that --diff compares, in the shape that Ansible's module does.
func (o *outcome) registerDiff(module string, changes []Change) {
	var diffs []any
	for _, change := range changes {
		if change.Before != change.After {
			diffs = append(diffs, value.NewDict("before", change.Before, "after", change.After,
				"before_header", change.Path, "after_header", change.Path))
		}
	}
	if _, own := o.values.Get("diff"); own || len(diffs) == 0 {
		return
	}
	switch module {
	case "replace", "ini_file":
		o.setUnreported("diff", diffs[0])
	case "file":
		before, after := value.NewDict("path", changes[0].Path), value.NewDict("path", changes[0].Path)
		for _, change := range changes {
			before.Update(attributesIn(change.Before))
			after.Update(attributesIn(change.After))
		}
		o.setUnreported("diff", value.NewDict("before", before, "after", after))
	default:
		o.setUnreported("diff", diffs)
	}
}

// attributesIn reads lines such as "mode: 0644".
func attributesIn(text string) *value.Dict {
	attributes := &value.Dict{}
	for _, line := range value.Lines(text) {
		if name, v, ok := strings.Cut(line, ": "); ok {
			attributes.Set(name, v)
		}
	}
	return attributes
}

// failedTask is ansible_failed_task. Its keywords are as written, apart from its name and arguments.
func failedTask(task *playbook.Task, s *scope, o *outcome) *value.Dict {
	name, arguments := "", o.arguments
	if task.Name != nil {
		name = displayName(task.Name, s.env())
	}
	if arguments == nil { // a loop has none of its own
		arguments = asWritten(task.Args.Named).(*value.Dict)
	}
	if arguments = arguments.Clone(); task.Args.Schema != nil && task.Args.Schema.FreeForm() != nil {
		if text, given := arguments.Get(task.Args.Schema.FreeForm().Name); given {
			arguments.Set("_raw_params", text)
		}
	}
	vars := &value.Dict{}
	for _, layer := range task.Vars {
		vars.Update(layer)
	}
	if o.hidden {
		arguments, vars = &value.Dict{}, &value.Dict{}
	}
	fields := value.NewDict("name", name, "action", cmp.Or(task.Action, task.Module), "args", arguments, "vars", vars, "tags", value.From(task.Tags),
		"when", settingValues(task.When), "register", noneIfEmpty(task.Register), "loop", nil)
	if task.Loop != nil && !o.hidden {
		fields.Set("loop", task.Loop.Items.Value)
	}
	for _, keyword := range []struct {
		name    string
		setting *playbook.Setting
	}{{"become", task.Become}, {"become_user", task.BecomeUser}, {"delegate_to", task.DelegateTo}, {"ignore_errors", task.IgnoreErrors},
		{"no_log", task.NoLog}, {"run_once", task.RunOnce}} {
		if fields.Set(keyword.name, nil); keyword.setting != nil {
			fields.Set(keyword.name, keyword.setting.Value)
		}
	}
	return asWritten(fields).(*value.Dict)
}

// asWritten puts each template's text in its place.
func asWritten(v any) any {
	var visit func(any) (any, bool)
	visit = func(v any) (any, bool) {
		if t, is := v.(*value.Template); is {
			return t.Source, true
		}
		return value.Replace(v, visit, func(_, item any) (any, bool) { return visit(item) })
	}
	if d, is := v.(*value.Dict); is && d == nil {
		return &value.Dict{}
	}
	v, _ = visit(v)
	return v
}
