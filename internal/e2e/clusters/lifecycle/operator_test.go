package lifecycle_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// answer runs a playbook on a terminal, and types a line when it asks for the cluster's name.
func (c *cluster) answer(t *testing.T, line string, wantExit int, playbook string, variables ...string) {
	t.Helper()
	run := c.Command(t, playArgs(playbook, variables...)...)
	terminal, err := pty.StartWithSize(run, &pty.Winsize{Rows: 50, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	const question = "To destroy what is listed above, type lab"
	var screen strings.Builder
	for buffer, answered := make([]byte, 4096), false; err == nil; {
		var n int
		n, err = terminal.Read(buffer)
		screen.Write(buffer[:n])
		if !answered && strings.Contains(screen.String(), question) {
			answered = true
			_, err = terminal.WriteString(line + "\r")
		}
	}
	_ = run.Wait() // its status is judged below
	listed, _, asked := strings.Cut(screen.String(), question)
	if exit := run.ProcessState.ExitCode(); exit != wantExit || !asked || !strings.Contains(listed, "destroys") {
		t.Fatalf("%s, answered with %q: want a list, the question and exit status %d, got %d:\n%s", playbook, line, wantExit, exit, &screen)
	}
}

// killRestore starts restore.yaml, and sends it SIGKILL as soon as a condition holds on the first server.
func (c *cluster) killRestore(t *testing.T, condition string) {
	t.Helper()
	run := c.Command(t, playArgs("restore.yaml", c.restoreVars()...)...)
	var output strings.Builder
	run.Stdout, run.Stderr = &output, &output
	// A condition may hold for only a moment, so the watch begins first.
	first, watched := c.servers[0], make(chan bool, 1)
	go func() {
		result, err := first.Exec(nil, `touch /run/watching; timeout "$1" sh -c "until $2; do sleep 0.02; done"`, fmt.Sprint(patience.Seconds()), condition)
		watched <- err == nil && result.Exit == 0
	}()
	first.Eventually(t, patience, "rm /run/watching")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	reached := <-watched
	_ = run.Process.Kill() // that it was still running is judged below
	if _ = run.Wait(); !reached || run.ProcessState.Exited() {
		t.Fatalf("restore.yaml was not killed at %s:\n%s", condition, &output)
	}
}
