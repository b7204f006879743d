package system

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/runner"
)

type sysctlArgs struct {
	Name         string       `yaml:"name" aliases:"key" required:"true" doc:"The kernel parameter, such as net.ipv4.ip_forward."`
	Value        *sysctlValue `yaml:"value" aliases:"val" doc:"Its value. true and false mean 1 and 0."`
	State        string       `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the file sets it. absent leaves the running kernel alone."`
	SysctlFile   string       `yaml:"sysctl_file" default:"/etc/sysctl.conf" doc:"The file that sets it at boot."`
	Reload       bool         `yaml:"reload" default:"true" doc:"Set it in the running kernel too, and after a change load the whole file with sysctl -p, where the host has that."`
	SysctlSet    bool         `yaml:"sysctl_set" doc:"Set it in the running kernel even without reload."`
	IgnoreErrors bool         `yaml:"ignoreerrors" doc:"Write the file even if the kernel has no such parameter."`
}

// sysctlValue keeps the blanks between its words, so that the file has it as it was given.
type sysctlValue string

// DecodeArg takes what kernel.Value does.
func (v *sysctlValue) DecodeArg(arg any) error {
	var even kernel.Value
	err := even.DecodeArg(arg)
	*v = sysctlValue(even)
	if text, isText := arg.(string); isText && strings.Contains(string(even), " ") && hostcmd.CheckLines(strings.TrimSpace(text)) == nil {
		*v = sysctlValue(strings.TrimSpace(text))
	}
	return err
}

func (v sysctlValue) inKernel() kernel.Value { return kernel.NewValue(string(v)) }

func (a sysctlArgs) Validate() error {
	if a.State == "present" && a.Value == nil {
		return errors.New("state present needs a value")
	}
	return kernel.CheckParameterName(a.Name)
}

func planSysctl(ctx context.Context, h runner.Reader, a sysctlArgs) (runner.Plan, error) {
	var plan runner.Plan
	var live []string
	if a.State == "present" && (a.Reload || a.SysctlSet) {
		live = []string{a.Name}
	}
	query, unloaded := hostfs.ReadToEdit(a.SysctlFile), hostfs.UnfinishedIn(path.Dir(a.SysctlFile), "load "+path.Base(a.SysctlFile))
	results, err := h.ReadAll(ctx, query.Command(), kernel.ReadParameters(live...), unloaded.Check())
	if err != nil {
		return plan, err
	}
	file, fileErr := query.Parse(results[0])
	running, runningErr := kernel.ParseParameters(results[1], live...)
	if err := errors.Join(fileErr, runningErr); err != nil {
		return plan, err
	}
	// The kernel goes first, so that a value which it refuses never reaches the file.
	if now, exists := running[a.Name]; exists && now != a.Value.inKernel() {
		plan.Add(kernel.Set(a.Name, now, a.Value.inKernel()))
	} else if !exists && live != nil && !a.IgnoreErrors {
		plan.Deferred = runner.Hint(fmt.Errorf("the kernel has no parameter %s", a.Name),
			"load the module that provides it first, or set ignoreerrors: true")
	}
	edit := hostfs.Editing(file, a.edit)
	if a.Reload {
		edit.Begins = unloaded
	}
	changes, err := edit.ChangesOfText(file)
	plan.Add(changes...)
	if a.Reload && (len(changes) > 0 || results[2].Exit == 0 && file.Exists()) {
		plan.Add(a.reload(unloaded))
	}
	return plan, err
}

// edit leaves one line for the parameter, in the place of its first, or none.
func (a sysctlArgs) edit(text string) string {
	var edited strings.Builder
	pending := a.State == "present"
	for line := range strings.Lines(text) {
		name, setting, assigns := strings.Cut(line, "=")
		switch name = strings.TrimPrefix(strings.TrimSpace(name), "-"); {
		case !assigns || kernel.ParameterPath(name) != kernel.ParameterPath(a.Name):
			edited.WriteString(line)
		case pending && kernel.NewValue(setting) == a.Value.inKernel():
			edited.WriteString(line)
			pending = false
		case pending:
			fmt.Fprintf(&edited, "%s=%s\n", a.Name, *a.Value)
			pending = false
		}
	}
	if pending {
		return hostfs.AppendLine(edited.String(), a.Name+"="+string(*a.Value))
	}
	return edited.String()
}

// A load that fails has been reported, so it is not owed either.
const reloadScript = `unfinished=$1; shift
if command -v sysctl >/dev/null; then sysctl "$@"; fi; status=$?
rm -f -- "$unfinished" && exit $status`

func (a sysctlArgs) reload(unloaded hostfs.Unfinished) runner.Change {
	command := runner.Command{Script: reloadScript, Args: hostcmd.Line{string(unloaded)}.If(a.IgnoreErrors, "-e").With("-p", a.SysctlFile)}
	return runner.Change{Summary: "load " + a.SysctlFile, Apply: func(ctx context.Context, h runner.Writer) error { return h.Do(ctx, command) }}
}
