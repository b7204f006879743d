package runner

import (
	"path/filepath"
	"regexp"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// adHoc is one task outside any playbook.
type adHoc struct {
	Pattern, Module, Args string
}

// WithAdHoc makes one task the run's first play, in the current folder and without facts.
// args is "a=1 b=2", the module's free-form text, or a YAML or JSON mapping.
func (o Options) WithAdHoc(pattern, module, args string) Options {
	o.adHoc = &adHoc{pattern, module, args}
	return o
}

// startsMapping tells {"a": 1} and {a: 1} from "{{ a }}" and the shell's "{ a; b; }".
var startsMapping = regexp.MustCompile(`^\s*\{\s*(\}|["']?[\w.-]+["']?\s*:)`)

func (r *run) readAdHoc() error {
	task := r.adHoc
	if task == nil {
		return nil
	}
	if err := r.checkPattern("the pattern", task.Pattern, task.Pattern); err != nil {
		return err
	}
	path, err := filepath.Abs("the command line")
	if err != nil {
		return err
	}
	arguments := &yamlfile.Node{}
	if startsMapping.MatchString(task.Args) {
		if arguments, err = yamlfile.Parse("-a", []byte(task.Args), r.warn); err != nil {
			return err
		}
	} else if task.Args != "" {
		arguments.Text, arguments.Scalar = task.Args, value.Trust(task.Args, diag.Pos{})
	}
	text := func(text string) *yamlfile.Node { return &yamlfile.Node{Scalar: text, Text: text} }
	only := func(pairs ...yamlfile.Pair) *yamlfile.Node {
		return &yamlfile.Node{Kind: yamlfile.List, Items: []*yamlfile.Node{{Kind: yamlfile.Map, Pairs: pairs}}}
	}
	r.plays, err = r.loader.LoadDocument(path, only(
		yamlfile.Pair{Key: text("hosts"), Value: text(task.Pattern)},
		yamlfile.Pair{Key: text("gather_facts"), Value: text("false")},
		yamlfile.Pair{Key: text("tags"), Value: text("always")}, // whatever ansible.cfg selects
		// What a playbook still owes is not this task's to run, or to report.
		yamlfile.Pair{Key: text("pending_handlers"), Value: text("false")},
		yamlfile.Pair{Key: text("tasks"), Value: only(yamlfile.Pair{Key: text(task.Module), Value: arguments})},
	))
	return err
}
