// Package kernel reads and sets a running kernel's modules and parameters.
package kernel

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"example.com/runner/runner"
)

// ModuleState is how a kernel module stands on a host.
type ModuleState string

// The states of a module.
const (
	Loaded   ModuleState = "loaded"
	BuiltIn  ModuleState = "built in"
	Loadable ModuleState = "not loaded"
	Unknown  ModuleState = "unknown to the kernel"
	NoTool   ModuleState = "no modprobe"
)

// Present reports whether the kernel has the module's code now.
func (s ModuleState) Present() bool { return s == Loaded || s == BuiltIn }

// Obstacle says why the module cannot be loaded, if it cannot.
func (s ModuleState) Obstacle(name string) error {
	switch s {
	case NoTool:
		return runner.Hint(fmt.Errorf("cannot load the kernel module %s: the host has no modprobe", name), "install the package kmod")
	case Unknown:
		return runner.Hint(fmt.Errorf("the running kernel has no module %s", name),
			"reboot if the kernel was upgraded; otherwise install its extra modules (linux-modules-extra-* on Ubuntu, kernel-modules-extra on RHEL)")
	}
	return nil
}

var moduleName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)

// CheckModuleName refuses what cannot be a module's name.
func CheckModuleName(name string) error {
	if !moduleName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a kernel module", name)
	}
	return nil
}

// modprobe is asked last, as it knows aliases, and built-in modules that leave no trace in /sys.
const modulesScript = `for name; do
	if [ -e "/sys/module/$name/initstate" ]; then echo '` + string(Loaded) + `'
	elif [ -d "/sys/module/$name" ]; then echo '` + string(BuiltIn) + `'
	elif ! command -v modprobe >/dev/null; then echo '` + string(NoTool) + `'
	elif ! steps=$(modprobe -n -v -- "$name" 2>/dev/null); then echo '` + string(Unknown) + `'
	elif [ "$steps" ]; then echo '` + string(Loadable) + `'
	else echo '` + string(BuiltIn) + `'
	fi
done`

// ReadModules is the one command that reads modules' states. Give its result to ParseModules.
func ReadModules(names ...string) runner.Command {
	command := runner.Command{Script: modulesScript}
	for _, name := range names {
		command.Args = append(command.Args, ModuleID(name))
	}
	return command
}

// ModuleID is the kernel's own spelling of a name.
func ModuleID(name string) string { return strings.ReplaceAll(name, "-", "_") }

// ParseModules reads the result of ReadModules.
func ParseModules(result runner.Result, names ...string) (map[string]ModuleState, error) {
	lines, err := oneLineEach(result, names)
	states := map[string]ModuleState{}
	for name, line := range lines {
		states[name] = ModuleState(line)
	}
	return states, err
}

// Load loads a module, with parameters such as "numdummies=2".
func Load(name string, parameters ...string) runner.Change {
	return runner.Change{Summary: "load the kernel module " + name, Path: name, Before: string(Loadable) + "\n", After: string(Loaded) + "\n",
		Apply: func(ctx context.Context, h runner.Writer) error {
			return h.Run(ctx, append([]string{"modprobe", "--", name}, parameters...)...)
		}}
}

func oneLineEach(result runner.Result, names []string) (map[string]string, error) {
	if err := runner.ExitError(runner.Command{Script: modulesScript}, result); err != nil {
		return nil, fmt.Errorf("read the kernel's state: %w", err)
	}
	lines := strings.SplitAfter(result.Stdout, "\n")
	if len(lines) != len(names)+1 {
		return nil, fmt.Errorf("read the kernel's state: got %q for %s", result.Stdout, strings.Join(names, ", "))
	}
	byName := map[string]string{}
	for i, name := range names {
		byName[name] = strings.TrimSuffix(lines[i], "\n")
	}
	return byName, nil
}
