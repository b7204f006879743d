package runner

import (
	"encoding/json"
	"slices"

	"example.com/runner/runner/internal/playbook"
	"example.com/runner/runner/internal/schema"
)

func (i inspector) Schemas() (map[string][]byte, error) {
	var modules []schema.Module
	for _, directive := range playbook.Directives() {
		modules = append(modules, schema.Module{Names: []string{directive.Name}, Args: directive.Args})
	}
	for _, m := range slices.Concat(engineModules(), i.options.Modules) {
		modules = append(modules, schema.Module{Names: append([]string{m.name}, m.aliases...), Doc: m.doc, Args: m.args})
	}
	encoded := map[string][]byte{}
	for kind, s := range map[string]*schema.Schema{
		"playbook":  schema.Playbook(modules, lookupNames()),
		"tasks":     schema.Tasks(modules, lookupNames()),
		"inventory": schema.Inventory(variableFields(i.variables())),
	} {
		data, err := json.Marshal(s)
		if err != nil {
			return nil, err
		}
		encoded[kind] = append(data, '\n')
	}
	return encoded, nil
}
