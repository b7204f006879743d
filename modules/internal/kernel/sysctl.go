package kernel

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// Value is a parameter's value, with single spaces between its words.
type Value string

// NewValue evens out white space, as the kernel prints tabs where people write spaces.
func NewValue(text string) Value { return Value(strings.Join(strings.Fields(text), " ")) }

// TakesNumbers has 0x1F or 262_144 given as its number, which is how the kernel prints it.
func (*Value) TakesNumbers() {}

// DecodeArg takes text, a number, or a boolean as 1 or 0.
func (v *Value) DecodeArg(arg any) error {
	switch arg.(type) {
	case []any, *value.Dict:
		return fmt.Errorf("a kernel parameter cannot be a %s", value.TypeName(arg))
	}
	*v = NewValue(value.Text(arg))
	if on, err := value.Bool(arg); err == nil {
		*v = map[bool]Value{true: "1", false: "0"}[on]
	}
	return nil
}

var parameterName = regexp.MustCompile(`^[a-z][A-Za-z0-9_.:@/-]*$`)

// CheckParameterName refuses what cannot be a parameter's name, and any that leads out of /proc/sys.
func CheckParameterName(name string) error {
	if !parameterName.MatchString(name) || slices.Contains(strings.Split(ParameterPath(name), "/"), "..") {
		return fmt.Errorf("%q is not the name of a kernel parameter", name)
	}
	return nil
}

var swapSeparators = strings.NewReplacer(".", "/", "/", ".")

// ParameterPath is a parameter's file. As for sysctl, the first separator says whether dots or
// slashes divide the name, which lets it hold a link such as eth0.5.
func ParameterPath(name string) string {
	if at := strings.IndexAny(name, "./"); at >= 0 && name[at] == '.' {
		name = swapSeparators.Replace(name)
	}
	return "/proc/sys/" + name
}

// The shell's own read takes a byte at a time, and these files then give only the first.
const parametersScript = `set -f
for file; do
	if [ ! -f "$file" ]; then echo missing; elif text=$(cat -- "$file"); then printf '%s ' = $text; echo; else exit 1; fi
done`

// ReadParameters is the one command that reads parameters. Give its result to ParseParameters.
func ReadParameters(names ...string) runner.Command {
	command := runner.Command{Script: parametersScript}
	for _, name := range names {
		command.Args = append(command.Args, ParameterPath(name))
	}
	return command
}

// ParseParameters reads the result of ReadParameters. One that the kernel lacks is left out.
func ParseParameters(result runner.Result, names ...string) (map[string]Value, error) {
	lines, err := oneLineEach(result, names)
	values := map[string]Value{}
	for name, line := range lines {
		if text, exists := strings.CutPrefix(line, "="); exists {
			values[name] = NewValue(text)
		}
	}
	return values, err
}

// Set changes a parameter of the running kernel.
func Set(name string, from, to Value) runner.Change {
	return runner.Change{Summary: fmt.Sprintf("set %s to %s", name, to), Path: name, Before: string(from) + "\n", After: string(to) + "\n",
		Apply: func(ctx context.Context, h runner.Writer) error {
			// cat, unlike the shell, says why the kernel refused.
			err := h.Do(ctx, runner.Command{Script: `[ -f "$1" ] || { echo 'the kernel has no such parameter' >&2; exit 1; }; cat >"$1"`,
				Args: []string{ParameterPath(name)}, Stdin: strings.NewReader(string(to) + "\n")})
			if err != nil {
				return fmt.Errorf("set %s to %s: %w", name, to, err)
			}
			return nil
		}}
}
