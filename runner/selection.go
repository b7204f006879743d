package runner

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/runner/internal/playbook"
)

// loadLimit resolves --limit and refuses one that matches nothing.
func (r *run) loadLimit() error {
	if r.limit = r.Limit; r.limit == "" {
		return nil
	}
	if file, ok := strings.CutPrefix(r.limit, "@"); ok {
		data, err := yamlfile.ReadText(playbook.ExpandHome(file))
		if err != nil {
			return fmt.Errorf("--limit: %w", err)
		}
		r.limit = strings.Join(strings.Fields(string(data)), ",")
	}
	return r.checkPattern("--limit", r.Limit, r.limit)
}

// checkPattern checks a pattern from the command line. typed is how the operator gave it.
func (r *run) checkPattern(what, typed, pattern string) error {
	hosts, unknown, err := r.Inventory.Match(pattern)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	if len(hosts) == 0 || pattern == "" {
		err := fmt.Errorf("%s %q matches no host", what, typed)
		return diag.Suggest(err, append(unknown, pattern)[0], r.patternNames())
	}
	for _, term := range unknown {
		// A misspelt exclusion would run on the very host that the operator meant to spare.
		if strings.Contains(pattern, "!"+term) {
			return diag.Suggest(fmt.Errorf("%s excludes %q, which is no host or group", what, term), term, r.patternNames())
		}
		r.warn(fmt.Sprintf("%s: %q is no host or group", what, term))
	}
	return nil
}

func (r *run) patternNames() []string {
	return slices.Concat(r.Inventory.Groups(), r.Inventory.Hosts("all"))
}

// playHosts are the hosts that a play's pattern and --limit both name, in the play's order.
func (r *run) playHosts(play *playbook.Play) (pattern string, hosts []string, err error) {
	env := r.staticScope(play, &play.Context, nil).env()
	var terms []any
	var order playbook.Order
	if err := errors.Join(evalSetting(env, &play.Hosts, &terms), evalSetting(env, play.Order, &order)); err != nil {
		return "", nil, err
	}
	pattern = strings.Join(texts(terms), ",")
	if pattern == "" {
		return "", nil, nil
	}
	hosts, unknown, err := r.Inventory.Match(pattern)
	if err != nil {
		return "", nil, diag.At(play.Hosts.Pos, err)
	}
	for _, term := range unknown {
		if nearest := diag.Nearest(term, r.patternNames()); nearest != "" {
			r.warn(fmt.Sprintf("%s: %q is no host or group; did you mean %q?", play.Hosts.Pos, term, nearest))
		}
	}
	return pattern, order.Sort(r.withinLimit(hosts)), nil
}

func (r *run) withinLimit(hosts []string) []string {
	if hosts = r.postponed.without(hosts); r.limit == "" {
		return hosts
	}
	limited, _, _ := r.Inventory.Match(r.limit) // loadLimit has checked the pattern
	allowed := make(map[string]bool, len(limited))
	for _, name := range limited {
		allowed[name] = true
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(name string) bool { return !allowed[name] })
}

// tagsSelect reports whether --tags and --skip-tags leave a task with these tags in the run.
func tagsSelect(tags, only, skip []string) bool {
	has := func(tag string) bool { return slices.Contains(tags, tag) }
	names := func(list []string) bool {
		return slices.ContainsFunc(list, has) || len(tags) == 0 && slices.Contains(list, "untagged")
	}
	switch {
	case names(skip), len(tags) > 0 && slices.Contains(skip, "tagged"):
		return false
	case has("always"):
		return true
	case slices.Contains(skip, "all"):
		return false
	case names(only):
		return true
	case has("never"):
		return false
	}
	return len(only) == 0 || slices.Contains(only, "all") || len(tags) > 0 && slices.Contains(only, "tagged")
}

func (r *run) selects(task *playbook.Task) bool { return tagsSelect(task.Tags, r.Tags, r.SkipTags) }

// startsAt reports whether --start-at-task names this task, with or without its role.
func (r *run) startsAt(task *playbook.Task, env template.Env) bool {
	for _, name := range []string{taskName(task, env), ownName(task, env)} {
		if matched, _ := path.Match(r.StartAtTask, name); matched || name == r.StartAtTask {
			return true
		}
	}
	return false
}

func taskName(task *playbook.Task, env template.Env) string {
	if task.Role != nil {
		return task.Role.FullName() + " : " + ownName(task, env)
	}
	return ownName(task, env)
}

func ownName(task *playbook.Task, env template.Env) string {
	if task.Name == nil {
		return task.Module
	}
	return displayName(task.Name, env)
}

// displayName leaves a name as written if it cannot be evaluated, as when it uses a loop's item.
func displayName(name any, env template.Env) string {
	if evaluated, err := env.Eval(name); err == nil {
		name = evaluated
	}
	return value.Text(name)
}

func texts(items []any) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = value.Text(item)
	}
	return all
}

// evalSetting evaluates a keyword into a pointer, which is left alone if the keyword is not set.
func evalSetting(env template.Env, setting *playbook.Setting, into any) error {
	if setting == nil {
		return nil
	}
	v, err := env.Eval(setting.Value)
	if _, omitted := v.(value.Omit); err == nil && !omitted {
		err = args.Into(v, into)
	}
	return diag.At(setting.Pos, err)
}

// holds reports whether all conditions are true. If not, it returns the first that is false.
func holds(env template.Env, conditions []playbook.Setting) (bool, any, error) {
	for _, condition := range conditions {
		if ok, err := env.Condition(condition.Value, condition.Pos); err != nil || !ok {
			return false, condition.Value, diag.At(condition.Pos, err)
		}
	}
	return true, nil, nil
}
