package rollout

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"
)

// background is a run that a test interrupts.
type background struct {
	command *exec.Cmd
	events  *bufio.Scanner
}

func (c *cluster) start(t *testing.T, playbook string, flags ...string) background {
	t.Helper()
	command := c.Command(t, append(playArgs(playbook, flags...), "--output", "json")...)
	output, err := command.StdoutPipe()
	if err == nil {
		command.Stderr = command.Stdout
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	events := bufio.NewScanner(output)
	events.Buffer(nil, 1<<26)
	return background{command, events}
}

// await returns when an event holds the text.
func (b background) await(t *testing.T, text string) {
	t.Helper()
	var log strings.Builder
	for b.events.Scan() {
		if strings.Contains(b.events.Text(), text) {
			return
		}
		log.WriteString(b.events.Text() + "\n")
	}
	t.Fatalf("the run ended without %q:\n%s", text, &log)
}

func (b background) kill() {
	_, _ = b.command.Process.Kill(), b.command.Wait() // it may have ended, and otherwise ends by the signal
}
