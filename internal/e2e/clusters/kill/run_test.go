package kill

import (
	"bufio"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type event struct {
	Kind                        string `json:"event"`
	Host, Task, Status, Message string
}

// step is the start of a change or of a wait, or the end of a task that changed something.
type step struct{ host, task, doing string }

func (s step) String() string { return fmt.Sprintf("%s: %s: %s", s.host, s.task, s.doing) }

var (
	// particulars differ from run to run: causes after a colon, scratch folders, addresses, sizes and times.
	particulars = regexp.MustCompile(`: .*|/\S*/tmp-\d+|\b[0-9][0-9.]*|run [a-z2-7]{12}\b`)
	helmRelease = regexp.MustCompile(`^(install|upgrade) release `)
)

func (e event) step() (step, bool) {
	if e.Kind == "progress" {
		return step{e.Host, e.Task, particulars.ReplaceAllString(e.Message, "")}, true
	}
	return step{e.Host, e.Task, "done"}, e.Kind == "result" && e.Status == "changed"
}

// attempt is one run of a playbook.
type attempt struct {
	// steps are those that it reached, in order. If it was killed, that was at the last.
	steps   []step
	killed  bool
	failure error
}

// attempt runs a playbook from an empty home folder, and sends SIGKILL at the first step that
// fatal accepts. Hosts go one at a time, so that no step passes while another is killed.
func (c *cluster) attempt(t *testing.T, playbook string, fatal func(step) bool) (a attempt) {
	t.Helper()
	c.Home = t.TempDir()
	run := c.Command(t, "play", playbook, "-i", "inventory.yaml", "--output=json", "--forks=1")
	var problems, failures strings.Builder
	run.Stderr = &problems
	output, err := run.StdoutPipe()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 1<<26)
	for !a.killed && lines.Scan() {
		var e event
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			t.Fatalf("%v in %s", err, lines.Text())
		}
		if e.Status == "failed" || e.Status == "unreachable" || e.Kind == "error" {
			fmt.Fprintf(&failures, "%.3000s\n", lines.Text())
		}
		if s, is := e.step(); is && !slices.Contains(a.steps, s) {
			a.steps, a.killed = append(a.steps, s), fatal(s)
			if a.killed && helmRelease.MatchString(s.doing) {
				c.awaitRevision(t)
			}
		}
	}
	if a.killed {
		_ = run.Process.Kill() // after the last step, it may have ended already
	}
	if err := run.Wait(); err != nil && !a.killed {
		a.failure = fmt.Errorf("%w\n%s%s", err, &failures, &problems)
	}
	return a
}
