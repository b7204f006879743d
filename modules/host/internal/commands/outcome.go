package commands

import (
	"fmt"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// outcome is what a task that ran something registers.
type outcome struct {
	Cmd         any    `yaml:"cmd,omitempty"`
	RC          any    `yaml:"rc"`
	Stdout      string `yaml:"stdout"`
	Stderr      string `yaml:"stderr"`
	StdoutLines any    `yaml:"stdout_lines"`
	StderrLines any    `yaml:"stderr_lines"`
	Start       any    `yaml:"start"`
	End         any    `yaml:"end"`
	Delta       any    `yaml:"delta"`
	Msg         string `yaml:"msg"`
	// Skipped is for script, which counts as skipped when a guard holds it back.
	Skipped bool `yaml:"skipped,omitempty"`
}

func (o *outcome) setOutput(stdout, stderr string) {
	o.Stdout, o.StdoutLines = stdout, value.OutputLines("stdout", stdout)
	o.Stderr, o.StderrLines = stderr, value.OutputLines("stderr", stderr)
}

// A script of ours that cannot start the user's command says why on stderr, after a NUL.
const (
	noFolder  = "\x00folder"
	noProgram = "\x00program"
	denied    = "\x00denied"
)

func neverStarted(result runner.Result) bool {
	return strings.HasPrefix(result.Stderr, noFolder) || strings.HasPrefix(result.Stderr, noProgram) || strings.HasPrefix(result.Stderr, denied)
}

// record notes how a command ended, and returns the task's error.
func (o *outcome) record(command string, result runner.Result, start time.Time) error {
	const layout = "2006-01-02 15:04:05.000000"
	took := time.Since(start)
	o.Start, o.End = start.Format(layout), start.Add(took).Format(layout)
	o.Delta = fmt.Sprintf("%d:%s", int(took.Hours()), time.Time{}.Add(took).Format("04:05.000000"))
	if folder, failed := strings.CutPrefix(result.Stderr, noFolder); failed {
		o.RC = nil
		return o.fail(fmt.Errorf("cannot change to the directory %s", folder))
	}
	if program, failed := strings.CutPrefix(result.Stderr, noProgram); failed {
		o.RC = 2 // ENOENT, which playbooks written for Ansible test for
		return o.fail(runner.Hint(fmt.Errorf("the program %s was not found", program),
			"install it or give its full path; pipes, redirections and NAME=value need the shell module"))
	}
	if program, failed := strings.CutPrefix(result.Stderr, denied); failed {
		o.RC = 13 // EACCES
		return o.fail(runner.Hint(fmt.Errorf("%s cannot be executed", program), "check that it is a file with a mode such as 0755"))
	}
	o.RC, o.Msg = result.Exit, ""
	if result.Killed {
		o.RC = 128 - result.Exit // the signal's number, negated
	}
	o.setOutput(result.Stdout, result.Stderr)
	if result.Exit == 0 {
		return nil
	}
	o.Msg = "non-zero return code"
	command = strings.TrimSpace(command)
	if strings.TrimSpace(result.Stdout+result.Stderr) == "" {
		return fmt.Errorf("non-zero return code %d from: %s", o.RC, command)
	}
	// As a script, ExitError gives the end of the output and does not quote the command again.
	return fmt.Errorf("non-zero return code from: %s\n%w", command, runner.ExitError(runner.Command{Script: ":"}, result))
}

func (o *outcome) fail(err error) error {
	o.Msg = err.Error()
	return err
}
