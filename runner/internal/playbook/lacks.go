package playbook

import (
	"errors"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/bridge"
)

// lack is a problem that may be no mistake of the author's: this machine, or runner, lacks what the task asks for.
type lack struct{ error }

func (l lack) Unwrap() error { return l.error }

// refusal is a lack that nothing in the task would trip over by itself.
type refusal struct{ error }

func (r refusal) Unwrap() error { return lack(r) }

// flaw is a mistake that only matters if its task runs, such as a value that the module refuses.
type flaw struct{ error }

func (f flaw) Unwrap() error { return lack(f) }

// excused is a lack behind a condition.
type excused struct{ error }

func (e excused) Unwrap() error { return e.error }

// Excuse marks a problem as something that is lacking behind a condition.
func Excuse(problem error) error { return excused{problem} }

// Excused reports whether a problem is something that is lacking behind a condition, and no mistake.
func Excused(problem error) bool { return errors.As(problem, new(excused)) }

// excuse keeps what a task behind a condition lacks, found since the problem at before, from stopping the run.
func (p *parser) excuse(task *Task, before int) {
	if len(p.problems) == before || len(task.When) == 0 && !task.Conditional {
		return
	}
	found := slices.Clone(p.problems[before:])
	p.problems = p.problems[:before]
	for _, problem := range found {
		_, isLack := errors.AsType[lack](problem)
		plugin, isPlugin := errors.AsType[*template.Unknown](problem)
		switch {
		case isPlugin && !plugin.Misspelt: // it is warned of with those in other files
			task.Lacks = errors.Join(task.Lacks, problem)
		case isLack && (task.Block == nil || errors.As(problem, new(refusal))):
			if task.Lacks = errors.Join(task.Lacks, problem); p.Lack != nil && errors.As(problem, new(flaw)) {
				p.Lack(problem)
			} else if p.Lack != nil {
				p.Lack(excused{problem})
			}
			if _, refuses := errors.AsType[refusal](problem); refuses {
				task.Call = &Call{refusal: problem}
			}
		default:
			p.problems = append(p.problems, problem)
		}
	}
}

// refusedBlock puts a task ahead of a block whose keyword is lacking, which fails if the block's condition holds.
func (p *parser) refusedBlock(block *Task) *Task {
	guard := &Task{Context: block.Context, Pos: block.Pos, Module: "fail", Action: "block", Call: block.Call,
		Args: Args{Schema: p.Modules["fail"].Args, Named: &value.Dict{}}}
	guard.IgnoreErrors, guard.Tags, block.Call = nil, []string{"always"}, nil
	return &Task{Context: block.Context, Pos: block.Pos, Block: &Block{Body: []*Task{guard, block}}}
}

// Supplied reports whether a problem is about a filter, test or lookup that a plugin supplies. If not, it may add why.
func (l *Loader) Supplied(problem error) (bool, error) {
	unknown, ok := errors.AsType[*template.Unknown](problem)
	if !ok {
		return false, problem
	}
	has, cause := l.Catalog.HasPlugin(bridge.Kind(unknown.Kind), unknown.Name)
	if cause != nil && !unknown.Misspelt {
		problem = diag.Hint(problem, "%v; %s", cause, diag.HintOf(cause))
	}
	return has, problem
}
