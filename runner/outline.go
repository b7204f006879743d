package runner

import (
	"slices"

	"example.com/runner/internal/mask"
	"example.com/runner/runner/internal/playbook"
)

// Outline loads and checks the playbooks as Run does, and contacts no host.
func Outline(options Options) ([]PlayOutline, error) {
	r, err := load(options)
	if err != nil {
		return nil, err
	}
	var outlines []PlayOutline
	for _, play := range r.plays {
		// What precheck let pass is a pattern that only a run can evaluate.
		pattern, hosts, err := r.playHosts(play)
		if err != nil {
			pattern = displayName(play.Hosts.Value, r.staticScope(play, &play.Context, nil).env())
		}
		outline := PlayOutline{Name: r.playName(play, pattern), Pattern: pattern, Tags: sortedSet(play.Tags)}
		play.Walk(func(task *playbook.Task) {
			if r.selects(task) {
				name := taskName(task, r.staticScope(play, &task.Context, nil).env())
				outline.Tasks = append(outline.Tasks, TaskOutline{Name: name, Tags: sortedSet(task.Tags)})
			}
		})
		outline.Hosts = slices.Clone(hosts)
		for i, name := range hosts {
			outline.Hosts[i] = r.secrets.Name(name)
		}
		outlines = append(outlines, outline)
	}
	return mask.Fields(r.secrets, outlines), nil
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
