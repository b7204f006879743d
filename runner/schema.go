package runner

import (
	"encoding/json"
	"slices"

	"example.com/runner/runner/internal/playbook"
	"example.com/runner/runner/internal/schema"
)

// SchemaOptions say what the schemas know of.
type SchemaOptions struct {
	Modules []Module
	// Variables are offered in an inventory. Choices limits the values of some.
	Variables []string
	Choices   map[string][]string
}

// Schemas returns a JSON Schema for each kind of file: "playbook", "tasks" and "inventory".
func Schemas(options SchemaOptions) (map[string][]byte, error) {
	var modules []schema.Module
	for _, directive := range playbook.Directives() {
		modules = append(modules, schema.Module{Names: []string{directive.Name}, Args: directive.Args})
	}
	for _, m := range slices.Concat(engineModules(), options.Modules) {
		modules = append(modules, schema.Module{Names: append([]string{m.name}, m.aliases...), Doc: m.doc, Args: m.args})
	}
	encoded := map[string][]byte{}
	for kind, s := range map[string]*schema.Schema{
		"playbook":  schema.Playbook(modules, lookupNames()),
		"tasks":     schema.Tasks(modules, lookupNames()),
		"inventory": schema.Inventory(options.Variables, options.Choices),
	} {
		data, err := json.Marshal(s)
		if err != nil {
			return nil, err
		}
		encoded[kind] = append(data, '\n')
	}
	return encoded, nil
}

// ModuleNames lists the short names of modules and of the engine's own, in order.
func ModuleNames(modules []Module) (names []string) {
	for _, m := range slices.Concat(engineModules(), modules) {
		names = append(names, m.name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
