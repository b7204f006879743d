package system

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/runner"
)

type modprobeArgs struct {
	Name       string `yaml:"name" required:"true" doc:"The kernel module."`
	State      string `yaml:"state" default:"present" choices:"present,absent" doc:"Whether it is loaded now."`
	Params     string `yaml:"params" doc:"Its parameters, such as numdummies=2. A module that is loaded keeps those it has."`
	Persistent string `yaml:"persistent" default:"disabled" choices:"disabled,present,absent" doc:"Whether /etc/modules-load.d loads it at boot, with params from /etc/modprobe.d. disabled leaves both alone."`
}

func (a modprobeArgs) Validate() error {
	if strings.ContainsAny(a.Params, "\r\n") {
		return errors.New("params must be one line")
	}
	return kernel.CheckModuleName(a.Name)
}

// Other files may name the module too, and with either spelling.
const moduleFilesScript = `for file in /etc/modules-load.d/*.conf /etc/modprobe.d/*.conf; do
	if [ -f "$file" ] && grep -q -e "$1" "$file"; then printf '%s\n' "$file"; fi
done`

func planModprobe(ctx context.Context, h runner.Reader, a modprobeArgs) (runner.Plan, error) {
	plan := runner.Plan{Values: map[string]string{"name": a.Name, "state": a.State, "params": a.Params}}
	commands := []runner.Command{kernel.ReadModules(a.Name)}
	if a.Persistent != "disabled" {
		commands = append(commands, runner.Command{Script: moduleFilesScript, Args: []string{strings.ReplaceAll(kernel.ModuleID(a.Name), "_", "[-_]")}})
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return plan, err
	}
	states, err := kernel.ParseModules(results[0], a.Name)
	if err != nil {
		return plan, err
	}
	if err := a.planRunning(&plan, states[a.Name]); err != nil || a.Persistent == "disabled" {
		return plan, err
	}
	queries := []hostfs.Query{hostfs.ReadToEdit(a.loadFile()), hostfs.ReadToEdit(a.optionsFile())}
	for line := range strings.Lines(results[1].Stdout) {
		if file := strings.TrimSuffix(line, "\n"); file != a.loadFile() && file != a.optionsFile() {
			queries = append(queries, hostfs.ReadToEdit(file))
		}
	}
	files, err := hostfs.Inspect(ctx, h, queries...)
	if err != nil {
		return plan, err
	}
	texts := map[string]string{}
	for i, query := range queries {
		texts[query.Path] = files[i].Content
	}
	for i, query := range queries {
		changes, err := hostfs.Rewrite(files[i], func(old string) string {
			edited := maps.Clone(texts)
			edited[query.Path] = old
			a.persist(edited)
			return edited[query.Path]
		})
		if err != nil {
			return plan, err
		}
		plan.Add(changes...)
	}
	return plan, nil
}

func (a modprobeArgs) loadFile() string    { return "/etc/modules-load.d/" + a.Name + ".conf" }
func (a modprobeArgs) optionsFile() string { return "/etc/modprobe.d/" + a.Name + ".conf" }

func (a modprobeArgs) planRunning(plan *runner.Plan, state kernel.ModuleState) error {
	switch {
	case a.State == "present" && !state.Present():
		plan.Deferred = state.Obstacle(a.Name)
		plan.Add(kernel.Load(a.Name, strings.Fields(a.Params)...))
	case a.State == "absent" && state == kernel.BuiltIn:
		return fmt.Errorf("%s is built into the kernel, so it cannot be unloaded", a.Name)
	case a.State == "absent" && state == kernel.Loaded:
		plan.Add(runner.Change{Summary: "unload the kernel module " + a.Name, Path: a.Name, Before: "loaded\n", After: "not loaded\n",
			Apply: func(ctx context.Context, h runner.Writer) error { return h.Run(ctx, "modprobe", "-r", "--", a.Name) }})
	}
	return nil
}

// persist edits the texts of the files, by path. Lines that must go are commented out.
func (a modprobeArgs) persist(texts map[string]string) {
	id, params := kernel.ModuleID(a.Name), strings.Join(strings.Fields(a.Params), " ")
	wanted, loads, hasOptions := a.Persistent == "present", false, params == ""
	for file, text := range texts {
		var edited strings.Builder
		for line := range strings.Lines(text) {
			words, stale := strings.Fields(line), false
			switch {
			case len(words) == 1 && kernel.ModuleID(words[0]) == id:
				loads, stale = true, !wanted
			case len(words) > 1 && words[0] == "options" && kernel.ModuleID(words[1]) == id:
				same := strings.Join(words[2:], " ") == params
				hasOptions, stale = hasOptions || same, !wanted || params != "" && !same
			}
			if stale {
				edited.WriteString("#")
			}
			edited.WriteString(line)
		}
		texts[file] = edited.String()
	}
	if wanted && !loads {
		texts[a.loadFile()] = hostfs.AppendLine(texts[a.loadFile()], a.Name)
	}
	if wanted && !hasOptions {
		texts[a.optionsFile()] = hostfs.AppendLine(texts[a.optionsFile()], "options "+a.Name+" "+params)
	}
}
