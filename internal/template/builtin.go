package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// table declares filters, tests, functions or methods. A key gives the names and parameters, as in
// "default|d(value?, boolean?)": ? marks an optional one, * takes further arguments and ** further
// keywords. After a leading ~, the function is called even if its input or an argument is undefined.
type table map[string]func(c *call) any

type builtin struct {
	name                     string
	params                   []string
	required                 int
	rest, options, undefined bool
	run                      func(c *call) any
}

type builtins map[string]*builtin

// Filled by init, because some of them call the others by name.
var filters, tests, globals, stringMethods, listMethods, dictMethods, loopMethods, timeMethods builtins

func init() {
	filters = define(valueFilters, numberFilters, textFilters, regexFilters, encodingFilters, pathFilters,
		listFilters, selectionFilters, combinationFilters, dictFilters, formatFilters, randomFilters, timeFilters,
		vaultFilters, addressFilters, communityFilters, markupFilters)
	tests = define(valueTests, resultTests, pathTests, regexTests, versionTests, addressTests, urlTests, vaultTests)
	globals = define(globalFunctions)
	stringMethods, listMethods, dictMethods = define(stringMethodTable, rareStringMethods), define(listMethodTable), define(dictMethodTable, rareDictMethods)
	loopMethods, timeMethods = define(loopMethodTable), define(timeMethodTable)
	for name := range define(addressFilters, addressTests) {
		collectionsOf[name] = []string{"ansible.utils.", "ansible.netcommon."}
	}
	for _, name := range slices.AppendSeq([]string{"cartesian", "filetree", "flattened", "merge_variables", "random_string"}, maps.Keys(define(communityFilters))) {
		collectionsOf[name] = []string{"community.general."}
	}
}

func define(tables ...table) builtins {
	all := builtins{}
	for _, t := range tables {
		for signature, run := range t {
			names, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
			b := builtin{run: run}
			names, b.undefined = strings.CutPrefix(names, "~")
			for param := range strings.FieldsSeq(strings.ReplaceAll(params, ",", " ")) {
				switch name, optional := strings.CutSuffix(param, "?"); {
				case name == "*":
					b.rest = true
				case name == "**":
					b.options = true
				case optional:
					b.params = append(b.params, name)
				default:
					b.params, b.required = append(b.params, name), b.required+1
				}
			}
			for name := range strings.SplitSeq(names, "|") {
				alias := b
				alias.name = name
				all[name] = &alias
			}
		}
	}
	return all
}

// collectionsOf names the filters, tests and lookups that Ansible keeps outside ansible.builtin.
var collectionsOf = map[string][]string{}

// ShortName is the name of a filter, test or lookup without its collection.
func ShortName(name string) string { return shortName(name) }

func shortName(name string) string {
	dot := strings.LastIndexByte(name, '.') + 1
	if prefix := name[:dot]; prefix == "ansible.builtin." || prefix == "ansible.legacy." || slices.Contains(collectionsOf[name[dot:]], prefix) {
		return name[dot:]
	}
	return name
}

func findPlugin(kind nodeKind, name string) (*builtin, error) {
	known, others, otherUse := filters, tests, "it is a test: write \"is %s\""
	if kind == testNode {
		known, others, otherUse = tests, filters, "it is a filter: write \"| %s\""
	}
	if b, ok := known[shortName(name)]; ok {
		return b, nil
	}
	if _, ok := others[shortName(name)]; ok {
		return nil, diag.Hint(&Unknown{string(kind), name, true}, otherUse, name)
	}
	return nil, unknownPlugin(string(kind), name, slices.Collect(maps.Keys(known)))
}

type arguments struct {
	positional []any
	named      *value.Dict
}

func gather(labels []string, values []any) (args arguments) {
	for i, label := range labels {
		if label != "" && label != "*" && args.named == nil {
			args.named = &value.Dict{}
		}
		switch label {
		case "":
			args.positional = append(args.positional, values[i])
		case "*":
			args.positional = append(args.positional, items(values[i])...)
		case "**":
			for key, v := range toDict(values[i]).entries().All() {
				args.named.Set(toString(key), force(v))
			}
		default:
			args.named.Set(label, values[i])
		}
	}
	return args
}

func (f *frame) call(callee any, args arguments) any {
	switch callee := callee.(type) {
	case *undefined:
		return callee
	case *function:
		return callee.call(f, args)
	case *loop:
		if callee.recurse == nil || len(args.positional) != 1 {
			fail("loop() takes the items to go through, in a for statement marked recursive")
		}
		return callee.recurse(args.positional[0])
	}
	fail("a value of type %s cannot be called", typeName(callee))
	return nil
}

func (b *builtin) bind(input any) *function {
	return &function{b.name, func(f *frame, args arguments) any { return b.apply(f, input, args) }}
}

// apply runs b. Whatever undefined value it is given, or trips over, becomes its result.
func (b *builtin) apply(f *frame, input any, args arguments) (result any) {
	f.run.step()
	if u, ok := input.(*undefined); ok && !u.blank && !b.undefined {
		return u
	}
	at := f.at
	err := catch(func() { result = b.run(b.newCall(f, input, args)) })
	f.at = at
	if u := bareUndefined(err); u != nil {
		return u
	}
	return must(result, within(b.name, err))
}

// within says which filter or lookup failed, unless the cause lies in another template.
func within(name string, err error) error {
	if _, elsewhere := diag.PosOf(err); err == nil || elsewhere {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
