package lint

import (
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/factname"
)

// LackingFacts reports the facts that only Ansible gathers, once for each file that reads one. A default
// or a test excuses none, since the task would quietly do something else than under Ansible.
func (x *Index) LackingFacts() (findings []error) {
	reported := map[[2]string]bool{}
	for _, read := range x.Reads {
		fact, _ := factname.Key(read.Name)
		key := [2]string{fact, read.Pos.File}
		if fact == read.Name || !slices.Contains(factname.Lacking, fact) || x.defined.has(read.Name) || reported[key] {
			continue
		}
		reported[key] = true
		findings = append(findings, diag.Hint(diag.Errorf(read.Pos, "runner does not gather the fact %s", fact),
			"ask the host with a command, or with a local fact"))
	}
	return findings
}
