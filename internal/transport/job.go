package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// job is a command on its way to a shell.
type job struct {
	Command
	input *input
	label string
	// isolated jobs get pipes and a session of their own. The others leave nothing running,
	// and so can use the shell's at no cost.
	isolated bool
	// delivered says that Stdout has been written to, which cannot be taken back.
	delivered bool
	// conditional jobs run only if the one before has succeeded.
	conditional bool
	// joined jobs have one CaptureLimit among them.
	joined   bool
	expected *Result
	share    share
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func newJobs(ctx context.Context, request Request) ([]*job, error) {
	var jobs []*job
	for i := range request.Commands {
		j, err := newJob(ctx, request, i)
		if request.Chained && i > 0 && (err != nil || j.isolated || jobs[0].isolated) {
			break
		}
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, j)
	}
	if request.ReadOnly && !request.Chained {
		shareProcesses(jobs)
	}
	return jobs, nil
}

func newJob(ctx context.Context, request Request, i int) (*job, error) {
	command := request.Commands[i]
	if err := command.validate(); err != nil {
		return nil, err
	}
	input, err := newInput(ctx, command.Stdin)
	if err != nil {
		return nil, err
	}
	j := &job{Command: command, input: input, label: request.Label, conditional: request.Chained && i > 0, joined: request.Joined,
		isolated: !request.ReadOnly && !command.Contained || input.streams()}
	if expected, checks := request.Expected[i]; checks {
		j.expected, j.isolated = &expected, false
	}
	return j, nil
}

// Valid reports whether a request can hold the command.
func Valid(c Command) bool { return c.validate() == nil }

func (c Command) validate() error {
	if c.Script == "" && len(c.Args) == 0 {
		return errors.New("the command is empty")
	}
	hasNUL := func(text string) bool { return strings.IndexByte(text, 0) >= 0 }
	if hasNUL(c.Script) || hasNUL(c.Dir) || slices.ContainsFunc(c.Args, hasNUL) {
		return errors.New("a command, its arguments and its directory cannot hold a NUL byte")
	}
	for name, value := range c.Env {
		if !variableName.MatchString(name) {
			return fmt.Errorf("%q is not a valid name for an environment variable", name)
		}
		if hasNUL(value) {
			return fmt.Errorf("the environment variable %s cannot hold a NUL byte", name)
		}
	}
	return nil
}

// rewind prepares jobs to be sent again, and reports whether they can be.
func rewind(ctx context.Context, jobs []*job) bool {
	return !slices.ContainsFunc(jobs, func(j *job) bool { return j.delivered || !j.input.rewind(ctx) })
}

// mostScripts bounds the scripts that a shell remembers.
const mostScripts = 128

// notRun is the exit status of a job that a chain did not reach.
const notRun = -1

// encode writes a job as one braced command, so that a shell runs none of it if it arrives cut short.
func (s *shell) encode(text *strings.Builder, j *job) {
	text.WriteString("{ ")
	s.encodeShare(text, j)
	body := s.body(text, j)
	if j.conditional {
		text.WriteString(`if [ "$_r_last" = 0 ]; then `)
	}
	s.encodeRun(text, j, body)
	if j.conditional {
		fmt.Fprintf(text, "else _r_end %d; fi; ", notRun)
	}
	text.WriteString("}\n")
}

func (s *shell) encodeRun(text *strings.Builder, j *job, body string) {
	source := "none"
	switch {
	case j.input.streams():
		source = "stream"
	case len(j.input.head) > 0:
		source = "inline"
		fmt.Fprintf(text, "_r_input() { printf '%s' 2>/dev/null; }; ", printfFormat(j.input.head))
	}
	if j.isolated {
		fmt.Fprintf(text, "_r_job() { %s; }; _r_label=%s; _r_isolate %s; ", body, Quote(cmp.Or(j.label, "sh")), source)
		return
	}
	end := "_r_end $?"
	if j.label != "" {
		fmt.Fprintf(text, "_r_name %s; ", Quote(j.label))
		end = "_r_status=$?; _r_name sh; _r_end $_r_status"
	}
	inPlace := s.runsInPlace(j)
	if j.expected != nil {
		if !inPlace {
			body = "(" + body + ")"
		}
		// A shell drops the NUL bytes of what it captures.
		want := fmt.Sprint(strings.ReplaceAll(j.expected.Stdout, "\x00", ""), " ", j.expected.Exit)
		body, inPlace = fmt.Sprintf(`[ "$( %s 2>/dev/null </dev/null; echo " $?")" = %s ]`, body, Quote(want)), !s.terminal
	}
	if inPlace {
		fmt.Fprintf(text, "%s </dev/null; %s; ", body, end)
		return
	}
	if s.terminal {
		text.WriteString("_r_spool; ")
		body = "exec 2>&6; " + body
	} else {
		body = "exec 6>&- 7>&-; " + body // the standing relays' pipes
	}
	if source == "inline" {
		fmt.Fprintf(text, "_r_input | (%s); %s; ", body, end)
	} else {
		fmt.Fprintf(text, "(%s) </dev/null; %s; ", body, end)
	}
}

const functionMark = "# a function\n"

// Function marks a script as fit to be the body of a shell function: it never exits or execs, and
// declares its variables local. A read can then do without a subshell, which is most of its cost.
func Function(script string) string { return functionMark + script }

func (s *shell) runsInPlace(j *job) bool {
	return s.hasLocals && !s.terminal && !j.isolated && strings.HasPrefix(j.Script, functionMark) &&
		j.Dir == "" && len(j.Env) == 0 && len(j.input.head) == 0
}

// body is what a job's subshell does. A script that the shell has not seen is first defined in text.
func (s *shell) body(text *strings.Builder, j *job) string {
	var steps []string
	if dir := j.Dir; dir != "" {
		if !strings.HasPrefix(dir, "/") {
			dir = "./" + dir // neither an option nor a search of CDPATH
		}
		steps = append(steps, fmt.Sprintf("cd %s || exit 126", Quote(dir)))
	}
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		steps = append(steps, "export "+Quote(name+"="+j.Env[name]))
		if name == "PATH" {
			steps = append(steps, "_r_widen")
		}
	}
	args := Quote(j.Args...)
	switch {
	case j.Script == "" && j.isolated:
		steps = append(steps, "_r_detach "+args)
	case j.Script == "":
		steps = append(steps, "_r_exec "+args)
	case j.isolated:
		steps = append(steps, "_r_detach "+Quote(s.path, "-c", "--", j.standalone(), "sh")+" "+args)
	case strings.HasPrefix(j.Script, functionMark):
		steps = append(steps, s.define(text, j.Script)+" "+args)
	default:
		steps = append(steps, "set -- "+args, "eval "+s.remember(text, j.Script))
	}
	return strings.Join(steps, "; ")
}

func (c Command) standalone() string {
	if strings.HasPrefix(c.Script, functionMark) {
		return "_r_function() { " + c.Script + "\n}; _r_function \"$@\""
	}
	return c.Script
}

// define returns the name of a shell function whose body is script.
func (s *shell) define(text *strings.Builder, script string) string {
	name, known := s.scripts[script]
	if !known {
		if name = "_r_function"; len(s.scripts) < mostScripts {
			name += fmt.Sprint(len(s.scripts))
			s.scripts[script] = name
		}
		fmt.Fprintf(text, "%s() { %s\n}; ", name, script)
	}
	return name
}

// remember returns a shell word for script, which is sent only once.
func (s *shell) remember(text *strings.Builder, script string) string {
	name, known := s.scripts[script]
	if !known {
		if len(s.scripts) >= mostScripts {
			return Quote(script)
		}
		name = fmt.Sprint("_r_script", len(s.scripts))
		s.scripts[script] = name
		fmt.Fprintf(text, "%s=%s; ", name, Quote(script))
	}
	return `"$` + name + `"`
}

// printfFormat is a format, safe within single quotes, that makes printf write data.
func printfFormat(data []byte) []byte {
	format := make([]byte, 0, len(data)+len(data)/4)
	for i, b := range data {
		if b < ' ' && b != '\n' || b > '~' || b == '\\' || b == '%' || b == '\'' || i == 0 {
			format = append(format, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		} else {
			format = append(format, b)
		}
	}
	return format
}
