package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// byHost has each host's task results, in order.
type byHost map[string][]string

func (b byHost) add(host, task, status string) {
	b[host] = append(b[host], fmt.Sprintf("%s: %s: %s\n", host, task, status))
}

func (b byHost) String() (text string) {
	for _, host := range slices.Sorted(maps.Keys(b)) {
		text += strings.Join(b[host], "")
	}
	return text
}

type totals struct{ OK, Changed, Skipped, Ignored, Rescued int }

// AnsibleResults turns what the callback ansible.posix.json printed into a line for each task on each host.
func AnsibleResults(output []byte) (string, error) {
	var report struct {
		Plays []struct {
			Tasks []struct {
				Task  struct{ Name string }
				Hosts map[string]struct {
					Action                   string
					Changed, Skipped, Failed bool
				}
			}
		}
		Stats map[string]totals
	}
	err := json.Unmarshal(output, &report)
	results := byHost{}
	for _, play := range report.Plays {
		for _, task := range play.Tasks {
			for host, result := range task.Hosts {
				status := "ok"
				switch {
				case strings.HasSuffix(result.Action, "include_tasks"), strings.HasSuffix(result.Action, "include_role"):
					continue // runner prints no line for an include, and only counts it
				case strings.HasSuffix(result.Action, "meta"):
					continue // nor for this
				case result.Failed:
					status = "failed"
				case result.Skipped:
					status = "skipped"
				case result.Changed:
					status = "changed"
				}
				results.add(host, task.Task.Name, status)
			}
		}
	}
	for host, counts := range report.Stats {
		results.add(host, "recap", fmt.Sprintf("%+v", counts))
	}
	return results.String(), err
}

// RunnerResults is AnsibleResults for "--output json".
func RunnerResults(output []byte) (string, error) {
	results := byHost{}
	for line := range bytes.Lines(output) {
		var e struct {
			Event, Host, Task, Status string
			Totals                    []struct {
				Host string
				totals
			}
		}
		if err := json.Unmarshal(line, &e); err != nil {
			return "", err
		}
		if e.Event == "result" {
			results.add(e.Host, e.Task, e.Status)
		}
		for _, row := range e.Totals {
			results.add(row.Host, "recap", fmt.Sprintf("%+v", row.totals))
		}
	}
	return results.String(), nil
}
