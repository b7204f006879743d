// Package lint finds the mistakes that only show across a project's files. It reads documents
// and not loaded tasks, so that a task with an unknown module still defines and uses its variables.
package lint

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// Index is what a set of files defines and uses.
type Index struct {
	template.Usage
	defined, handlers names
	notified          []*yamlfile.Node
	settings          []variable // what is set for hosts, and so may be misspelt
	lostZeros         []error
}

type variable struct {
	name string
	pos  diag.Pos
}

// AddDocument adds a playbook, or a file of tasks, handlers, variables or a role's metadata.
func (x *Index) AddDocument(document *yamlfile.Node) {
	switch folder := filepath.Base(filepath.Dir(document.Pos.File)); {
	case document.Kind == yamlfile.List:
		x.steps(document, folder == "handlers")
	case folder == "meta":
		x.step(document, false)
	default:
		x.variables(document)
	}
}

// AddInventoryVariable adds a setting of an inventory. written may be nil.
func (x *Index) AddInventoryVariable(name string, v any, pos diag.Pos, written *yamlfile.Node) {
	x.settings = append(x.settings, variable{name, pos})
	x.Define(name)
	x.AddValue(v)
	x.findLostZeros(name, written)
}

// AddSettings has the names in a mapping of variables checked for slips, as the inventory's are.
func (x *Index) AddSettings(mapping *yamlfile.Node) {
	for _, pair := range mapping.Pairs {
		x.settings = append(x.settings, variable{pair.Name(), pair.Key.Pos})
	}
}

// Define takes a name, or the Shape of one, for a variable that exists.
func (x *Index) Define(name string) { x.defined.add(name) }

// DefineHandler takes a name or topic, or the Shape of one, for one that can be notified.
func (x *Index) DefineHandler(name string) { x.handlers.add(name) }

func (x *Index) variables(node *yamlfile.Node) {
	for _, pair := range node.Pairs {
		x.Define(template.Shape(pair.Key.Scalar))
		x.findLostZeros(pair.Name(), pair.Value)
	}
	x.templatesIn(node)
}

// templatesIn is AddValue without a copy of the whole, since a file of variables can be large.
func (x *Index) templatesIn(node *yamlfile.Node) {
	x.AddValue(node.Scalar)
	for _, item := range node.Items {
		x.templatesIn(item)
	}
	for _, pair := range node.Pairs {
		x.templatesIn(pair.Key)
		x.templatesIn(pair.Value)
	}
}

func (x *Index) steps(list *yamlfile.Node, areHandlers bool) {
	for _, item := range list.Items {
		x.step(item, areHandlers)
	}
}

// step reads a play, a block, a task or an entry of roles. Their keywords do not clash.
func (x *Index) step(node *yamlfile.Node, isHandler bool) {
	for _, pair := range node.Pairs {
		name, v := strings.TrimPrefix(strings.TrimPrefix(pair.Name(), "ansible.builtin."), "ansible.legacy."), pair.Value
		switch name {
		case "when", "until", "changed_when", "failed_when", "break_when":
			x.conditions(v)
		case "block", "rescue", "always", "pre_tasks", "tasks", "post_tasks", "handlers":
			x.steps(v, isHandler || name == "handlers")
		case "roles", "dependencies":
			x.roleEntries(v)
		case "loop_control", "apply":
			x.step(v, false)
		case "vars":
			x.variables(v)
			if node.Get("hosts") != nil {
				x.AddSettings(v)
			}
		case "register", "loop_var", "index_var":
			x.Define(template.Shape(v.Scalar))
		case "vars_prompt":
			for _, prompt := range v.Items {
				x.Define(template.Shape(prompt.Get("name").Value()))
			}
		case "argument_specs":
			x.argumentSpecs(v)
		case "serial": // here, the variable of that name has a default
			x.AddValue(v.Value())
			x.Given = append(x.Given, "serial")
		case "galaxy_info":
		case "name", "listen":
			x.AddValue(v.Value())
			for _, topic := range oneOrMany(v) {
				if isHandler {
					x.DefineHandler(template.Shape(topic.Scalar))
				}
			}
		case "notify":
			x.AddValue(v.Value())
			x.notified = append(x.notified, oneOrMany(v)...)
		default:
			x.call(name, v, node.Get("args"))
		}
	}
}

func (x *Index) conditions(node *yamlfile.Node) {
	for _, condition := range oneOrMany(node) {
		x.AddCondition(condition.Scalar, condition.Pos)
	}
}

func (x *Index) roleEntries(list *yamlfile.Node) {
	x.steps(list, false)
	for _, entry := range list.Items {
		for _, pair := range entry.Pairs {
			x.Define(pair.Name())
		}
	}
}

// argumentSpecs declare the variables that a role's user is to set.
func (x *Index) argumentSpecs(node *yamlfile.Node) {
	for _, entryPoint := range node.Pairs {
		if options := entryPoint.Value.Get("options"); options != nil {
			for _, option := range options.Pairs {
				x.Define(option.Name())
			}
		}
	}
}

// bareFacts are the variables that modules set whatever their arguments are.
var bareFacts = map[string]string{"service_facts": "services", "package_facts": "packages"}

// call reads a module's arguments, or any keyword that only holds values.
func (x *Index) call(module string, node, more *yamlfile.Node) {
	x.findLostZeros(module, node)
	if fact, sets := bareFacts[module]; sets {
		x.Define(fact)
	}
	if node.Get("that") == nil || module != "assert" {
		x.AddValue(node.Value())
	}
	for _, pair := range slices.Concat(argumentsOf(node), argumentsOf(more)) {
		switch argument := module + "." + pair.Name(); {
		case module == "set_fact" || module == "add_host":
			x.Define(template.Shape(pair.Key.Scalar))
		case argument == "include_vars.name":
			x.Define(template.Shape(pair.Value.Scalar))
		case argument == "getent.database":
			x.Define("getent_" + template.Shape(pair.Value.Scalar))
		case argument == "assert.that":
			x.conditions(pair.Value)
		case module == "assert":
			x.AddValue(pair.Value.Value())
		case argument == "debug.var":
			x.Words = append(x.Words, pair.Value.Text)
		case pair.Name() == "apply" && strings.HasPrefix(module, "include_"):
			x.step(pair.Value, false)
		}
	}
}

func argumentsOf(node *yamlfile.Node) (pairs []yamlfile.Pair) {
	if node == nil {
		return nil
	}
	scalar := func(text string) *yamlfile.Node {
		return &yamlfile.Node{Pos: node.Pos, Text: text, Scalar: value.Trust(text, node.Pos)}
	}
	if value.TypeName(node.Scalar) == "str" {
		for _, word := range args.Words(node.Text) {
			if word.Name != "" {
				pairs = append(pairs, yamlfile.Pair{Key: scalar(word.Name), Value: scalar(word.Value)})
			}
		}
	}
	return append(pairs, node.Pairs...)
}

func oneOrMany(node *yamlfile.Node) []*yamlfile.Node {
	if node.Kind == yamlfile.List || node.Null() {
		return node.Items
	}
	return []*yamlfile.Node{node}
}
