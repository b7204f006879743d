package commands

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/host/internal/words"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Streams shape a command's input and output.
type Streams struct {
	Stdin           string `yaml:"stdin" doc:"Text for the command's standard input."`
	StdinAddNewline bool   `yaml:"stdin_add_newline" default:"true" doc:"End stdin with a newline."`
	StripEmptyEnds  bool   `yaml:"strip_empty_ends" default:"true" doc:"Remove the newlines at the end of stdout and stderr."`
}

func (s Streams) run(command runner.Command) func(context.Context, runner.Writer) (runner.Result, error) {
	return func(ctx context.Context, h runner.Writer) (runner.Result, error) {
		if s.Stdin != "" && s.StdinAddNewline {
			command.Stdin = strings.NewReader(s.Stdin + "\n")
		} else if s.Stdin != "" {
			command.Stdin = strings.NewReader(s.Stdin)
		}
		result, err := h.Exec(ctx, command)
		if command.Script == "" && result.Exit == 127 && result.Stderr == command.Args[0]+": not found\n" {
			result.Stderr = noProgram + command.Args[0]
		}
		if s.StripEmptyEnds {
			result.Stdout, result.Stderr = strings.TrimRight(result.Stdout, "\r\n"), strings.TrimRight(result.Stderr, "\r\n")
		}
		return result, err
	}
}

const execProgram = `case $1 in */*) [ -e "$1" ];; *) command -v -- "$1" >/dev/null;; esac || { printf '\0program%s' "$1" >&2; exit 127; }
case $1 in */*) [ -x "$1" ] && [ ! -d "$1" ] || { printf '\0denied%s' "$1" >&2; exit 126; };; esac
exec "$@"`

// program runs argv, through a script of ours only if there is something to prepare or to look for.
func (g Guards) program(expand bool, argv ...string) runner.Command {
	findable := argv[0] == "/bin/sh" || argv[0] != "" && argv[0][0] != '-' && !strings.Contains(argv[0], "/")
	if findable && g.Chdir == "" && (!expand || !slices.ContainsFunc(argv, hostfs.Expands)) {
		return runner.Command{Args: argv}
	}
	return g.inFolder(execProgram, expand, argv...)
}

type commandArgs struct {
	Cmd  string   `yaml:"cmd" freeform:"true" doc:"The program and its arguments, quoted as for a shell."`
	Argv []string `yaml:"argv" split:"false" doc:"The program and its arguments as a list, in place of cmd."`
	Guards
	Streams
	Executable         string `yaml:"executable" doc:"Makes no difference, since no shell is used."`
	ExpandArgumentVars bool   `yaml:"expand_argument_vars" default:"true" doc:"Replace ~ and $NAME in the arguments from the host's environment."`
}

func (a commandArgs) Validate() error {
	_, err := a.argv()
	return err
}

func (a commandArgs) argv() ([]string, error) {
	switch given := strings.TrimSpace(a.Cmd) != ""; {
	case given && len(a.Argv) > 0:
		return nil, errors.New("give cmd or argv, not both")
	case given:
		return words.Split(a.Cmd)
	case len(a.Argv) == 0:
		return nil, errors.New("no command given")
	}
	return a.Argv, nil
}

func planCommand(ctx context.Context, h runner.Reader, a commandArgs) (runner.Plan, error) {
	argv, err := a.argv()
	if err != nil {
		return runner.Plan{}, err
	}
	if a.Executable != "" {
		h.Warn("command uses no shell, so executable makes no difference; the shell module follows it")
	}
	// Quoting again could disguise a secret, so an error has the user's own spelling.
	what := a.Cmd + strings.Join(a.Argv, " ")
	return a.plan(ctx, h, &outcome{Cmd: argv}, what, a.run(a.program(a.ExpandArgumentVars, argv...)))
}

type shellArgs struct {
	Cmd        string `yaml:"cmd" freeform:"true" required:"true" doc:"The text to run."`
	Executable string `yaml:"executable" doc:"The shell. Default: the variable ansible_shell_executable, or /bin/sh."`
	Guards
	Streams
}

func (a shellArgs) Validate() error {
	if strings.TrimSpace(a.Cmd) == "" {
		return errors.New("no command given")
	}
	return nil
}

func planShell(ctx context.Context, h runner.Reader, a shellArgs) (runner.Plan, error) {
	if a.Executable == "" {
		var err error
		if a.Executable, err = hostShell(h); err != nil {
			return runner.Plan{}, err
		}
	}
	return a.plan(ctx, h, &outcome{Cmd: a.Cmd}, a.Cmd, a.run(a.program(false, a.Executable, "-c", a.Cmd)))
}

// hostShell is the shell for a user's text.
func hostShell(h runner.Reader) (string, error) {
	var shell string
	_, err := h.Var("ansible_shell_executable", &shell)
	return cmp.Or(shell, "/bin/sh"), err
}

type rawArgs struct {
	Cmd        string `yaml:"cmd" freeform:"true" required:"true" doc:"The text to run."`
	Executable string `yaml:"executable" doc:"A shell to run it in, in place of the login shell."`
}

func planRaw(ctx context.Context, h runner.Reader, a rawArgs) (runner.Plan, error) {
	text := a.Cmd
	if a.Executable != "" {
		text = transport.Quote(a.Executable, "-c", text)
	}
	return Guards{}.plan(ctx, h, &outcome{}, a.Cmd, func(ctx context.Context, h runner.Writer) (runner.Result, error) {
		return h.Raw(ctx, text)
	})
}
