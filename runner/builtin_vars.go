package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// engineModules steer the run itself, so they need more than a Reader gives. None touches a host.
func engineModules() []Module {
	addHost := NewModule("add_host", "Adds a host to the inventory for the rest of the run.", planAddHost).Returning("add_host")
	pause := NewModule("pause", "Waits for a time, or for the operator.", planPause).Returning("user_input")
	addHost.oncePerBatch, pause.oncePerBatch = true, true
	modules := []Module{
		NewModule("set_fact", "Sets variables of the host for the rest of the run.", planSetFact).Returning("ansible_facts"),
		NewModule("set_stats", "Keeps statistics of the run, which show_custom_stats prints at its end.", planSetStats).Returning("ansible_stats"),
		NewModule("include_vars", "Reads variables for the host from files.", planIncludeVars).Returning("ansible_facts, ansible_included_var_files"),
		NewModule("group_by", "Puts the host in a group for the rest of the run.", planGroupBy).Returning("add_group, parent_groups"),
		NewModule("debug", "Prints a message or a variable. The result has the variable under its own name.", planDebug).Returning(anyKey),
		NewModule("assert", "Fails unless conditions hold.", planAssert).Returning("assertion, evaluated_to"),
		NewModule("fail", "Fails with a message.", planFail),
		NewModule("async_status", "Tells how a task that was started with \"poll: 0\" is doing, and returns its result once it has ended.", planAsyncStatus).Returning(anyKey, "ansible_job_id, started, finished, erased, stdout, stderr, stdout_lines, stderr_lines"),
		NewModule(playbook.ValidateArguments, "Checks variables against a description of them.", planValidate).Returning("argument_errors"),
		addHost, pause,
	}
	for i := range modules {
		modules[i].steers = true
	}
	return modules
}

type setFactArgs struct {
	Vars      *Dict `yaml:",inline" numerals:"keep" doc:"The variables to set."`
	Cacheable bool  `yaml:"cacheable" doc:"Also add them to ansible_facts."`
}

func planSetFact(_ context.Context, h Reader, a setFactArgs) (Plan, error) {
	if a.Vars.Len() == 0 {
		return Plan{}, errors.New("no variable to set")
	}
	for _, name := range a.Vars.Keys() {
		if err := playbook.CheckVariableName(name); err != nil {
			return Plan{}, err
		}
	}
	for _, host := range h.call.attempt.factHosts() {
		if host.setVars.update(a.Vars); a.Cacheable {
			host.facts.update(a.Vars)
		}
	}
	return Plan{Values: value.NewDict("ansible_facts", a.Vars)}, nil
}

type includeVarsArgs struct {
	File          string   `yaml:"file" freeform:"word" doc:"A file of variables, looked for under vars/ too."`
	Dir           string   `yaml:"dir" doc:"A folder whose files are read in order of name."`
	Name          string   `yaml:"name" doc:"Put the variables in one mapping of this name."`
	Depth         int      `yaml:"depth" doc:"How many levels of dir to read; 0 is all."`
	Extensions    []string `yaml:"extensions" default:"json,yaml,yml" doc:"The endings of the files in dir."`
	FilesMatching string   `yaml:"files_matching" doc:"Read only the files of dir whose names match this regex."`
	IgnoreFiles   []string `yaml:"ignore_files" doc:"Leave out the files of dir whose names end in a match of one of these regexes."`
	IgnoreUnknown bool     `yaml:"ignore_unknown_extensions" doc:"Leave out files with other endings instead of failing."`
	HashBehaviour string   `yaml:"hash_behaviour" choices:"replace,merge" default:"replace" doc:"With merge, a mapping is merged into the variable's present one."`
}

func (a includeVarsArgs) Validate() error {
	if (a.File == "") == (a.Dir == "") {
		return errors.New("give either file or dir")
	}
	return nil
}

func planIncludeVars(_ context.Context, h Reader, a includeVarsArgs) (Plan, error) {
	root, err := h.FindFile("vars", varsFileName(a.File)+a.Dir)
	files := []string{root}
	if err == nil && a.Dir != "" {
		files, err = a.filesIn(root)
	}
	if err != nil {
		return Plan{}, err
	}
	vars := &Dict{}
	for _, file := range files {
		more, err := h.call.vars.run.loader.ReadVars(file)
		if err != nil {
			return Plan{}, err
		}
		vars.Update(more)
	}
	if a.Name != "" {
		vars = value.NewDict(a.Name, vars)
	}
	if a.HashBehaviour == "merge" {
		if vars, err = mergedIntoPresent(h.call.attempt.scope, vars); err != nil {
			return Plan{}, err
		}
	}
	for _, host := range h.call.attempt.factHosts() {
		host.includedVars.update(vars)
	}
	return Plan{Values: value.NewDict("ansible_facts", vars, "ansible_included_var_files", value.From(files))}, nil
}

// varsFileName drops the line end that a folded scalar leaves.
func varsFileName(written string) string { return strings.TrimRight(written, "\n") }

func mergedIntoPresent(s *scope, vars *Dict) (merged *Dict, err error) {
	merged = vars.Map(func(name, v any) any {
		present, _ := s.Lookup(value.Text(name))
		if _, isMapping := v.(*Dict); isMapping && value.TypeName(present) == "str" {
			var problem error
			present, problem = s.env().Eval(present)
			err = errors.Join(err, problem)
		}
		return mergedDeeply(present, v)
	})
	return merged, err
}

// mergedDeeply is high, unless both are mappings.
func mergedDeeply(low, high any) any {
	lower, lowIsMapping := low.(*Dict)
	higher, highIsMapping := high.(*Dict)
	if !lowIsMapping || !highIsMapping {
		return high
	}
	merged := lower.Clone()
	for key, v := range higher.All() {
		earlier, _ := merged.Get(key)
		merged.Set(key, mergedDeeply(earlier, v))
	}
	return merged
}

// filesIn lists the folders in the order of their paths, each with its own files in the order of their names.
func (a includeVarsArgs) filesIn(root string) (files []string, err error) {
	matching, err := pyregex.Compile(a.FilesMatching, 0)
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error { // the slash enters a link
		if err != nil {
			return err
		}
		if entry.IsDir() {
			if a.Depth > 0 && strings.Count(filepath.Clean(path)[len(root):], "/") >= a.Depth {
				return filepath.SkipDir
			}
			return nil
		}
		match, err := matching.Search(entry.Name())
		if match == nil {
			return err
		}
		ignored, err := a.ignores(entry.Name())
		switch {
		case ignored || err != nil:
		case slices.Contains(a.Extensions, strings.TrimPrefix(filepath.Ext(path), ".")):
			files = append(files, path)
		case !a.IgnoreUnknown:
			return Hint(fmt.Errorf("%s is not a file of variables", path), "set ignore_unknown_extensions to leave it out")
		}
		return err
	})
	slices.SortStableFunc(files, func(a, b string) int { return strings.Compare(filepath.Dir(a), filepath.Dir(b)) })
	return files, err
}

func (a includeVarsArgs) ignores(name string) (bool, error) {
	for _, pattern := range a.IgnoreFiles {
		ending, err := pyregex.Compile(pattern+"$", 0)
		if err != nil {
			return false, fmt.Errorf("ignore_files: %w", err)
		}
		if match, err := ending.Search(name); match != nil || err != nil || pattern == name {
			return true, err
		}
	}
	return false, nil
}

type addHostArgs struct {
	Name   string   `yaml:"name" aliases:"host,hostname" required:"true" doc:"The host, with an optional :port."`
	Groups []string `yaml:"groups" aliases:"group,groupname" doc:"The groups to put it in."`
	Vars   *Dict    `yaml:",inline" numerals:"keep" doc:"Its variables."`
}

func planAddHost(_ context.Context, h Reader, a addHostArgs) (Plan, error) {
	if name, portText, err := net.SplitHostPort(a.Name); err == nil {
		if port, err := strconv.Atoi(portText); err == nil {
			a.Name = name
			a.Vars.Set("ansible_port", port)
		}
	}
	changed, err := h.call.vars.run.Inventory.AddHost(a.Name, a.Groups, a.Vars)
	added := value.NewDict("host_name", a.Name, "groups", value.From(a.Groups), "host_vars", a.Vars)
	return inventoryPlan(changed, "add "+a.Name+" to the inventory", value.NewDict("add_host", added)), err
}

type groupByArgs struct {
	Key     string   `yaml:"key" required:"true" doc:"The group. Spaces become hyphens."`
	Parents []string `yaml:"parents" doc:"Groups that it belongs to."`
}

func planGroupBy(_ context.Context, h Reader, a groupByArgs) (Plan, error) {
	group, hosts := strings.ReplaceAll(a.Key, " ", "-"), h.call.vars.run.Inventory
	changed, err := hosts.AddHost(h.call.attempt.host.name, []string{group}, nil)
	for _, parent := range a.Parents {
		err = errors.Join(err, hosts.AddChildGroup(strings.ReplaceAll(parent, " ", "-"), group))
	}
	return inventoryPlan(changed, "join the group "+group, value.NewDict("add_group", group, "parent_groups", value.From(a.Parents))), err
}

// inventoryPlan reports a change to the inventory, which is made already since check mode needs it too.
func inventoryPlan(changed bool, summary string, values *Dict) Plan {
	plan := Plan{Values: values}
	if changed {
		plan.Add(Change{Summary: summary, Apply: func(context.Context, Writer) error { return nil }})
	}
	return plan
}
