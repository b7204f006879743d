package playbook

import (
	"cmp"
	"fmt"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/yamlfile"
)

// maxEntries bounds what a few small files come to when each imports the next several times.
const maxEntries = 100_000

// admit counts entries that are about to be read, and reports whether loading may go on.
func (p *parser) admit(count int, from diag.Pos) bool {
	if p.entries += count; p.entries > maxEntries && !p.tooDeep {
		p.tooDeep = true
		p.fail(from, diag.Hint(fmt.Errorf("with its imports and roles, the playbook has more than %d tasks", maxEntries),
			"look for files or roles that each import the next more than once; a loop or an include is read only once"))
	}
	return !p.tooDeep
}

// entries counts the plays, blocks and tasks that are written in a list of them.
func entries(list *yamlfile.Node) (count int) {
	for _, item := range cmp.Or(list, &yamlfile.Node{}).Items {
		count++
		for _, pair := range item.Pairs {
			switch pair.Name() {
			case "block", "rescue", "always", "pre_tasks", "tasks", "post_tasks", "handlers":
				count += entries(pair.Value)
			}
		}
	}
	return count
}
