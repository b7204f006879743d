package runner

import (
	"slices"

	"example.com/runner/internal/inspect"
	"example.com/runner/internal/mask"
	"example.com/runner/runner/internal/playbook"
)

func (i inspector) Outline() ([]inspect.Play, error) {
	r, err := load(i.options)
	if err != nil {
		return nil, err
	}
	var outlines []inspect.Play
	for _, play := range r.plays {
		// What precheck let pass is a pattern that only a run can evaluate.
		pattern, hosts, err := r.playHosts(play)
		if err != nil {
			pattern = displayName(play.Hosts.Value, r.staticScope(play, &play.Context, nil).env())
		}
		outline := inspect.Play{Name: r.playName(play, pattern), Pattern: pattern, Tags: sortedSet(play.Tags)}
		play.Walk(func(task *playbook.Task) {
			if r.selects(task) {
				name := taskName(task, r.staticScope(play, &task.Context, nil).env())
				outline.Tasks = append(outline.Tasks, inspect.Task{Name: name, Tags: sortedSet(task.Tags)})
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
