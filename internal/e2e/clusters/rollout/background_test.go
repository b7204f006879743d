package rollout

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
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

// killAtEveryStep runs a playbook until it ends, and kills it whenever it begins a change that it has not begun before.
func (c *cluster) killAtEveryStep(t *testing.T, playbook string, flags ...string) (killedAt []string) {
	t.Helper()
	for {
		run, kills := c.start(t, playbook, flags...), len(killedAt)
		var log strings.Builder
		for len(killedAt) == kills && run.events.Scan() {
			var e struct{ Event, Message string }
			if err := json.Unmarshal(run.events.Bytes(), &e); err != nil {
				t.Fatalf("%v in %s", err, run.events.Text())
			}
			log.WriteString(run.events.Text() + "\n")
			if step := firstWords.FindString(e.Message); e.Event == "progress" && step != "" && !slices.Contains(killedAt, step) {
				killedAt = append(killedAt, step)
			}
		}
		if len(killedAt) > kills {
			run.kill()
		} else if err := run.command.Wait(); err != nil {
			t.Fatalf("after kills at %q: %v\n%s", killedAt, err, &log)
		} else {
			return killedAt
		}
	}
}

// firstWords of a step's message leave out what differs from run to run.
var firstWords = regexp.MustCompile(`^[a-z]+ [a-z/.]+`)
