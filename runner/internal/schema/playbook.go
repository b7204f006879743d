package schema

import (
	"maps"
	"strings"

	"example.com/runner/internal/args"
)

// Module is a module under all its names, the short one first.
type Module struct {
	Names []string
	Doc   string
	Args  *args.Schema
}

// Playbook describes a list of plays. lookups are the names that may follow "with_".
func Playbook(modules []Module, lookups []string) *Schema {
	s := listOf(ref("play"))
	s.Dialect, s.Title, s.Definitions = dialect, "runner playbook", taskDefinitions(modules, lookups)
	s.Definitions["play"] = &Schema{
		If:   &Schema{AnyOf: []*Schema{{Required: []string{"import_playbook"}}, {Required: []string{"ansible.builtin.import_playbook"}}}},
		Then: closed(importKeywords()),
		Else: closed(merged(inheritedKeywords(), playKeywords())),
	}
	// Its other keys are the role's parameters.
	s.Definitions["role"] = &Schema{Type: []string{"object", "string"}, Properties: merged(inheritedKeywords(), belowPlayKeywords(), roleKeywords())}
	return s
}

// Tasks describes a file of tasks or handlers.
func Tasks(modules []Module, lookups []string) *Schema {
	s := listOf(ref("task"))
	s.Dialect, s.Title, s.Definitions = dialect, "runner tasks", taskDefinitions(modules, lookups)
	return s
}

const fromCollection = `^\w+\.\w+\.[\w.]+$`

func taskDefinitions(modules []Module, lookups []string) properties {
	definitions, call := common(), merged(inheritedKeywords(), belowPlayKeywords(), taskKeywords())
	for _, lookup := range lookups {
		call["with_"+lookup] = &Schema{Description: "Run the task for each result of the lookup " + lookup + "."}
	}
	for _, module := range modules {
		key := "module." + module.Names[0]
		definitions[key] = arguments(module.Args).described(module.Doc)
		for _, name := range module.Names {
			name = strings.TrimPrefix(name, "ansible.builtin.")
			if call[name] = ref(key); !strings.Contains(name, ".") {
				call["ansible.builtin."+name], call["ansible.legacy."+name] = ref(key), ref(key)
			}
		}
	}
	task := closed(call)
	task.PatternProperties = properties{fromCollection: {Description: "A collection's module, which runs through the bridge."}}
	definitions["task"] = &Schema{
		If:   &Schema{Required: []string{"block"}},
		Then: closed(merged(inheritedKeywords(), belowPlayKeywords(), blockKeywords())),
		Else: task,
	}
	return definitions
}

func merged(all ...properties) properties {
	result := properties{}
	for _, some := range all {
		maps.Copy(result, some)
	}
	return result
}
