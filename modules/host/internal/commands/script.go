package commands

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/host/internal/words"
	"example.com/runner/runner"
)

type scriptArgs struct {
	Cmd        string `yaml:"cmd" freeform:"true" required:"true" doc:"The script's path, looked for under files/, and its arguments as for a shell."`
	Executable string `yaml:"executable" doc:"The interpreter. By default the one in the script's first line, or else the shell of the shell module."`
	Decrypt    bool   `yaml:"decrypt" default:"true" doc:"Decrypt a script that is a vault."`
	Guards
}

// The parameters are the file's name, its interpreter and its arguments, both as shell text, and the shell that reads those.
const runScript = `_folder=$(mktemp -d "${TMPDIR:-/tmp}/runner.XXXXXX") || exit
trap 'rm -rf -- "$_folder"' EXIT
trap 'exit 1' HUP INT TERM
cat >"$_folder/$1" && chmod 700 "$_folder/$1" || exit
"$4" -c "$2 \"\$0\"$3" "$_folder/$1" </dev/null`

func planScript(ctx context.Context, h runner.Reader, a scriptArgs) (runner.Plan, error) {
	name, arguments, err := words.Cut(a.Cmd)
	if err != nil {
		return runner.Plan{}, err
	}
	if name == "" {
		return runner.Plan{}, errors.New("no script given")
	}
	source, err := h.FindFile("files", name)
	if err != nil {
		return runner.Plan{}, err
	}
	read := os.ReadFile
	if a.Decrypt {
		read = h.ReadFile
	}
	script, err := read(source)
	if err != nil {
		return runner.Plan{}, err
	}
	shell, err := hostShell(h)
	if err != nil {
		return runner.Plan{}, err
	}
	if a.Executable == "" {
		a.Executable = transport.Quote(interpreter(script, shell)...)
	}
	command := a.inFolder(runScript, false, name[strings.LastIndexByte(name, '/')+1:], a.Executable, arguments, shell)
	values := &outcome{}
	plan, err := a.plan(ctx, h, values, a.Cmd, func(ctx context.Context, h runner.Writer) (runner.Result, error) {
		command.Stdin = bytes.NewReader(script)
		return h.Exec(ctx, command)
	})
	values.Skipped = len(plan.Changes) == 0 && plan.Deferred == nil
	return plan, err
}

// interpreter reads the first line as the kernel would. Naming the interpreter lets a script run from a noexec /tmp.
func interpreter(script []byte, shell string) []string {
	if bytes.HasPrefix(script, []byte("\x7fELF")) {
		return nil
	}
	first, _, _ := bytes.Cut(script, []byte("\n"))
	line, named := strings.CutPrefix(string(first), "#!")
	if line = strings.TrimSpace(line); !named || line == "" {
		return []string{shell}
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimSpace(line[end:])}
	}
	return []string{line}
}
