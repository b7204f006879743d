package report

import (
	"fmt"
	"io"
	"strings"
)

// Play is what --list-hosts, --list-tasks and --list-tags show of a play. Hosts, Tasks and TaskTags are nil unless asked for.
type Play struct {
	Name     string   `json:"play"`
	Pattern  string   `json:"pattern"`
	Tags     []string `json:"tags,omitempty"`
	Hosts    []string `json:"hosts,omitzero"`
	Tasks    []Task   `json:"tasks,omitzero"`
	TaskTags []string `json:"task_tags,omitzero"`
}

// Task is one line of --list-tasks.
type Task struct {
	Name string   `json:"task"`
	Tags []string `json:"tags,omitempty"`
}

// Outline lists plays as text.
func Outline(w io.Writer, plays []Play, color bool) error {
	p, out := palette(color), output{w: w}
	tagged := func(tags []string) string {
		if len(tags) == 0 {
			return ""
		}
		return "  " + p.paint(faint, "tags: "+oneLine(strings.Join(tags, ", ")))
	}
	for i, play := range plays {
		if i > 0 {
			out.held.WriteByte('\n')
		}
		fmt.Fprintf(&out.held, "%s (%s)%s\n", p.paint(strong, "PLAY "+oneLine(play.Name)), oneLine(play.Pattern), tagged(play.Tags))
		if play.Hosts != nil {
			fmt.Fprintf(&out.held, "  hosts (%d):\n", len(play.Hosts))
		}
		for _, host := range play.Hosts {
			fmt.Fprintf(&out.held, "    %s\n", oneLine(host))
		}
		if play.Tasks != nil {
			fmt.Fprintf(&out.held, "  tasks (%d):\n", len(play.Tasks))
		}
		for _, task := range play.Tasks {
			fmt.Fprintf(&out.held, "    %s%s\n", oneLine(task.Name), tagged(task.Tags))
		}
		if play.TaskTags != nil {
			fmt.Fprintf(&out.held, "  tags of tasks (%d):\n", len(play.TaskTags))
		}
		for _, tag := range play.TaskTags {
			fmt.Fprintf(&out.held, "    %s\n", oneLine(tag))
		}
	}
	out.flush()
	return out.err
}
