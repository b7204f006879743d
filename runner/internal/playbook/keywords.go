package playbook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// keywords pairs each key that a mapping may have with what reads its value; the last of a name wins.
// Every task makes its own and looks up only a few, which is why it is no map.
type keywords []keyword

type keyword struct {
	name string
	read func(node *yamlfile.Node)
}

// unsupported are Ansible's keywords that we refuse, with what to do instead.
var unsupported = map[string]string{
	"become_flags": "remove it; commands run through plain sudo",
	"become_exe":   "remove it; commands run through the sudo on PATH",
	"debugger":     "remove it",
}

// read gives each pair to its keyword, and returns those that have none.
func (k keywords) read(node *yamlfile.Node) []yamlfile.Pair {
	var others []yamlfile.Pair
	for _, pair := range node.Pairs {
		if reader := k.reader(pair.Name()); reader != nil {
			reader(pair.Value)
		} else {
			others = append(others, pair)
		}
	}
	return others
}

func (k keywords) reader(name string) func(*yamlfile.Node) {
	for _, known := range slices.Backward(k) {
		if known.name == name {
			return known.read
		}
	}
	return nil
}

func (k keywords) and(more keywords) keywords { return append(k, more...) }

func (k keywords) names() (all []string) {
	for _, known := range k {
		all = append(all, known.name)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// readAll is read for a mapping that may hold nothing else.
func (p *parser) readAll(k keywords, node *yamlfile.Node, of string) {
	for _, pair := range k.read(node) {
		p.unknownKeyword(pair, of, k.names())
	}
}

func (p *parser) unknownKeyword(pair yamlfile.Pair, of string, known []string) {
	if remedy, refused := unsupported[pair.Name()]; refused {
		p.fail(pair.Key.Pos, diag.Hint(fmt.Errorf("the keyword %q is not supported", pair.Name()), "%s", remedy))
		return
	}
	err := fmt.Errorf("%q is not a keyword of %s", pair.Name(), of)
	if lookup, isLoop := strings.CutPrefix(pair.Name(), "with_"); isLoop && of == "a task" {
		p.fail(pair.Key.Pos, diag.Suggest(fmt.Errorf("%s: unknown lookup %q", pair.Name(), lookup), pair.Name(), known))
		return
	}
	if suggested := diag.Suggest(err, pair.Name(), known); diag.HintOf(suggested) != "" {
		p.fail(pair.Key.Pos, suggested)
		return
	}
	p.fail(pair.Key.Pos, diag.Hint(err, "check this line's indentation"))
}

// inherited are the keywords that plays, roles, blocks and tasks all have.
func (p *parser) inherited(c *Context) keywords {
	return keywords{
		{"become", setting[bool](p, &c.Become)},
		{"become_user", setting[string](p, &c.BecomeUser)},
		{"become_method", setting[string](p, &c.BecomeMethod)},
		{"remote_user", setting[string](p, &c.RemoteUser)},
		{"connection", setting[string](p, &c.Connection)},
		{"port", setting[int](p, &c.Port)},
		{"check_mode", setting[bool](p, &c.CheckMode)},
		{"diff", setting[bool](p, &c.Diff)},
		{"no_log", setting[bool](p, &c.NoLog)},
		{"timeout", setting[time.Duration](p, &c.Timeout)},
		{"throttle", setting[int](p, &c.Throttle)},
		{"run_once", setting[bool](p, &c.RunOnce)},
		{"ignore_errors", setting[bool](p, &c.IgnoreErrors)},
		{"ignore_unreachable", setting[bool](p, &c.IgnoreUnreachable)},
		{"any_errors_fatal", setting[bool](p, &c.AnyErrorsFatal)},
		{"module_defaults", p.moduleDefaults(c)},
		// Modules have one name space, so this is only for finding roles.
		{"collections", func(node *yamlfile.Node) { c.Collections = with(names(node), c.Collections...) }},
		{"environment", func(node *yamlfile.Node) {
			for _, item := range oneOrMany(node) {
				var environment *Setting
				if setting[*value.Dict](p, &environment)(item); environment != nil {
					c.Environment = with(c.Environment, *environment)
				}
			}
		}},
		{"tags", func(node *yamlfile.Node) {
			for _, item := range oneOrMany(node) {
				var tags []string
				p.static(item, c, &tags)
				c.Tags = with(c.Tags, tags...)
			}
		}},
		{"vars", func(node *yamlfile.Node) { c.Vars = with(c.Vars, p.vars(node)) }},
	}
}

func names(node *yamlfile.Node) (all []string) {
	for _, item := range oneOrMany(node) {
		all = append(all, item.Text)
	}
	return all
}

// belowPlay are the keywords of roles, blocks and tasks.
func (p *parser) belowPlay(c *Context) keywords {
	return p.inherited(c).and(keywords{
		{"when", p.conditions(&c.When)},
		{"check_only", func(node *yamlfile.Node) {
			if p.static(node, c, &c.CheckOnly) && c.CheckOnly {
				c.CheckMode = &Setting{true, node.Pos}
			}
		}},
		{"delegate_to", setting[string](p, &c.DelegateTo)},
		{"delegate_facts", setting[bool](p, &c.DelegateFacts)},
		{"disruptive", setting[bool](p, &c.Disruptive)},
		{"notify", setting[[]any](p, &c.Notify)},
	})
}

// setting reads a keyword whose value must be a T once it is evaluated.
func setting[T any](p *parser, into **Setting) func(*yamlfile.Node) {
	return func(node *yamlfile.Node) {
		if node.Null() {
			return
		}
		v := node.Value()
		if value.Literal(v) {
			p.fail(node.Pos, args.Into(v, new(T)))
		} else {
			p.fail(node.Pos, template.Check(v))
		}
		*into = &Setting{v, node.Pos}
	}
}

func (p *parser) conditions(into *[]Setting) func(*yamlfile.Node) {
	return func(node *yamlfile.Node) {
		for _, item := range oneOrMany(node) {
			if item.Kind != yamlfile.Scalar {
				p.fail(item.Pos, diag.Hint(fmt.Errorf("expected a condition, found %s", item.Describe()),
					"quote a condition that holds \": \""))
				continue
			}
			p.fail(item.Pos, template.CheckCondition(item.Scalar, item.Pos))
			*into = with(*into, Setting{item.Scalar, item.Pos})
		}
	}
}

func (p *parser) vars(node *yamlfile.Node) *value.Dict {
	vars, err := p.Vars(node)
	p.fail(node.Pos, err)
	p.fail(node.Pos, template.Check(vars))
	return vars
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// CheckVariableName refuses a name that no expression could read.
func CheckVariableName(name string) error {
	if identifier.MatchString(name) {
		return nil
	}
	return diag.Hint(fmt.Errorf("%q is not a variable name", name), "use letters, digits and underscores, and start with a letter")
}

func (p *parser) variableName(into *string) func(*yamlfile.Node) {
	return func(node *yamlfile.Node) {
		p.fail(node.Pos, CheckVariableName(node.Text))
		*into = node.Text
	}
}
