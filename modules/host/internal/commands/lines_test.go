package commands

import (
	"testing"

	"example.com/runner/runner/playtest"
)

func TestTooManyLinesFailOnlyTheTaskThatReadsTheList(t *testing.T) {
	o := playtest.Local(t, Modules()...).Run(playtest.Tasks(`- {shell: yes | head -n 5000001, register: r}
- debug: {msg: "{{ r.stdout | length }} characters, {{ r.stderr_lines }}"}
- debug: {msg: "{{ r.stdout_lines | default([]) | length }}"}`))
	o.WantFailed("10000001 characters, []", "stdout has more than 5000000 lines")
}
