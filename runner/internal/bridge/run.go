package bridge

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport"
	"example.com/runner/internal/value"
)

// style is how a module takes its arguments.
type style int

const (
	pythonModule style = iota // JSON on standard input, through AnsibleModule
	binary                    // a file of JSON
	wantsJSON                 // the same, for a script
	embedsJSON                // JSON in place of a mark in its text
	keyValue                  // a file of name=value
)

const jsonMark = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"

var importsAnsible = regexp.MustCompile(`(?m)^[ \t]*(from|import) +(ansible(_collections\.[\w.]+)?|\.[\w.]*)\.?module_utils|` +
	`^[ \t]*from +ansible(_collections\.[\w.]+)? +import +module_utils`)

func styleOf(data []byte) style {
	switch {
	case bytes.IndexByte(data[:min(len(data), 1024)], 0) >= 0:
		return binary
	case importsAnsible.Match(data):
		return pythonModule
	case bytes.Contains(data, []byte(jsonMark)):
		return embedsJSON
	case bytes.Contains(data, []byte("WANT_JSON")):
		return wantsJSON
	}
	return keyValue
}

func (m *Module) checkRunnable() error {
	firstLine, _, _ := bytes.Cut(m.source.data, []byte("\n"))
	switch {
	case m.style == pythonModule:
		_, err := m.catalog.installation()
		return err
	case m.style == binary, m.hasAction:
	case len(shebang(m.source.data)) == 0:
		return diag.Hint(errors.New("its first line names no interpreter"), "start it with a line such as #!/bin/sh")
	case bytes.HasSuffix(firstLine, []byte("\r")) && m.Language() != "python":
		return diag.Hint(errors.New("it has Windows line ends"), "save it with LF line ends")
	}
	return nil
}

// Language names the module's interpreter as ansible_*_interpreter does. It is "" for a compiled module.
func (m *Module) Language() string {
	language, _ := m.interpreter()
	return language
}

// interpreter also returns the words of the script's first line that start it, and those that follow.
func (m *Module) interpreter() (language string, line struct{ program, options []string }) {
	words := shebang(m.source.data)
	if m.style != binary && len(words) > 0 {
		length := 1
		if filepath.Base(words[0]) == "env" && len(words) > 1 && !strings.HasPrefix(words[1], "-") {
			length = 2
		}
		line.program, line.options = words[:length], words[length:]
		language = strings.TrimRight(filepath.Base(words[length-1]), "0123456789.")
	}
	if m.style == pythonModule && language != "python" {
		language, line.program, line.options = "python", nil, nil
	}
	return language, line
}

// OwnPython is the name of the Python that the module's first line asks for, such as python3, unless any will do.
func (m *Module) OwnPython() string {
	language, line := m.interpreter()
	if language != "python" || len(line.program) == 0 {
		return ""
	}
	if name := filepath.Base(line.program[len(line.program)-1]); name != "python" {
		return name
	}
	return ""
}

var makesAnsibleModule = regexp.MustCompile(`[A-Z]\w*Module\b|check_mode`)

// KnowsCheckMode is false for a program that would do its work whatever it is told. AnsibleModule skips by itself.
func (m *Module) KnowsCheckMode() bool {
	if m.style == pythonModule {
		return m.owner == "" || makesAnsibleModule.Match(m.source.data)
	}
	return bytes.Contains(m.source.data, []byte("_ansible_check_mode"))
}

// Call is one run of a module.
type Call struct {
	Args *value.Dict
	// Interpreter replaces the module's own, and may have arguments.
	Interpreter        string
	Check, Diff, NoLog bool
	Verbosity          int
	// Shell and RemoteTmp are ansible_shell_executable and ansible_remote_tmp, if they are set.
	Shell, RemoteTmp string
	// Slot, if set, lets calls share a Python that has its libraries loaded.
	Slot string
	// Run runs a command on the host as the task's user.
	Run func(context.Context, transport.Command) (transport.Result, error)
}

// ErrNotStarted is in the chain of an error that came before the module could do anything.
var ErrNotStarted = errors.New("the module did not start")

//go:embed host.sh
var hostScript string

// Run sends the module unless the host has it, and runs it. A module that fails is no error, but a Result.
func (m *Module) Run(ctx context.Context, call Call) (*Result, error) {
	payload, err := m.payload()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	verb, input, err := m.input(call)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	language, line := m.interpreter()
	program := cmp.Or(call.Interpreter, strings.Join(line.program, " "))
	if language == "python" && (call.Interpreter == "" && m.OwnPython() == "" || strings.HasPrefix(call.Interpreter, "auto")) {
		program = "auto"
	}
	script := func(verb string, input []byte) (transport.Result, error) {
		interpreter := strings.Join(append([]string{program}, line.options...), " ")
		return call.Run(ctx, transport.Command{Script: hostScript, Args: []string{verb, payload.digest, interpreter, call.Slot},
			Stdin: bytes.NewReader(input)})
	}
	ran, err := script(verb, input)
	if err == nil && stoppedBy(ran) == "payload" {
		if err := payload.send(script); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNotStarted, err)
		}
		ran, err = script(verb, input)
	}
	if err != nil {
		return nil, err
	}
	if obstacle := stoppedBy(ran); obstacle != "" {
		return nil, fmt.Errorf("%w: %w", ErrNotStarted, explain(obstacle, cmp.Or(m.OwnPython(), language), program))
	}
	return readResult(ran), nil
}

func (p *payload) send(script func(verb string, input []byte) (transport.Result, error)) error {
	content, err := p.content()
	if err != nil {
		return err
	}
	kept, err := script("keep", content)
	if err == nil && kept.Exit != 0 {
		err = fmt.Errorf("it could not be stored on the host: %s", strings.Trim(kept.Stderr, "\x00\n"))
	}
	return err
}

// stoppedBy is what host.sh lacked, if it did not come to run the module.
func stoppedBy(ran transport.Result) string {
	_, obstacle, _ := strings.Cut(ran.Stderr, "\x00")
	if ran.Exit == 1 && ran.Stdout == "" && (obstacle == "folder" || obstacle == "interpreter" || obstacle == "payload") {
		return obstacle
	}
	return ""
}

func explain(obstacle, language, program string) error {
	switch {
	case obstacle == "folder":
		return diag.Hint(errors.New("the host has no folder for it that only the task's user can write to"),
			"see that /var/tmp or /tmp has mode 1777, and remove a .runner-modules folder there that is not the user's own")
	case obstacle == "payload":
		return errors.New("its file was removed from the host as soon as it was sent")
	case program == "auto":
		return diag.Hint(errors.New("it needs Python 3, and the host has none"),
			"install python3 there in an earlier task, as with \"package: name=python3\", or set ansible_python_interpreter")
	}
	return diag.Hint(fmt.Errorf("the host has no %s", program), "install it there, or set ansible_%s_interpreter to its path", language)
}

// input is what the module is given, and the verb with which host.sh gives it.
func (m *Module) input(call Call) (verb string, input []byte, err error) {
	version := "2.20.0"
	if m.style == pythonModule {
		ansible, _ := m.catalog.installation() // checkRunnable has found it
		version = cmp.Or(ansible.version, version)
	}
	all := call.Args.Clone()
	all.Update(value.NewDict("_ansible_check_mode", call.Check, "_ansible_no_log", call.NoLog, "_ansible_debug", false,
		"_ansible_diff", call.Diff, "_ansible_verbosity", call.Verbosity, "_ansible_version", version, "_ansible_module_name", m.Name,
		"_ansible_syslog_facility", "LOG_USER", "_ansible_selinux_special_fs", []any{"fuse", "nfs", "vboxsf", "ramfs", "9p", "vfat"},
		"_ansible_shell_executable", cmp.Or(call.Shell, "/bin/sh"), "_ansible_keep_remote_files", false, "_ansible_tmpdir", nil,
		"_ansible_remote_tmp", cmp.Or(call.RemoteTmp, "~/.ansible/tmp")))
	switch m.style {
	case pythonModule:
		input, err = value.NewDict("ANSIBLE_MODULE_ARGS", all).MarshalJSON()
		return "pipe", input, err
	case keyValue:
		input, err = assignments(all)
		return "file", input, err
	case embedsJSON:
		input, err = all.MarshalJSON()
		return "inline", bytes.ReplaceAll(m.source.data, []byte(jsonMark), input), err
	}
	input, err = all.MarshalJSON()
	return "file", input, err
}

var shellName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// assignments are quoted for the shell, since such a module usually sources them.
func assignments(args *value.Dict) (text []byte, err error) {
	for key, v := range args.All() {
		if !shellName.MatchString(value.Text(key)) {
			return nil, fmt.Errorf("%q cannot be the name of an argument in a file of name=value", value.Text(key))
		}
		text = fmt.Appendf(text, "%s=%s ", value.Text(key), transport.Quote(value.Text(v)))
	}
	return text, nil
}
