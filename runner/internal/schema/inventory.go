package schema

import (
	"strings"

	"example.com/runner/internal/args"
)

// Inventory describes a YAML inventory. It offers the variables, and lets any other be set too.
func Inventory(variables []*args.Field) *Schema {
	known := properties{
		"ansible_become":               flag().described("Run tasks through sudo."),
		"ansible_connection":           text().described("ssh or local."),
		"ansible_host":                 text().described("The address to connect to."),
		"ansible_port":                 number().described("The SSH port."),
		"ansible_ssh_common_args":      text().described("ssh options, such as -J bastion."),
		"ansible_ssh_private_key_file": text().described("The SSH key."),
		"ansible_user":                 text().described("The SSH user."),
	}
	for _, field := range variables {
		s, doc := fieldSchema(field), field.Doc
		if field.Name == "version" || strings.HasSuffix(field.Name, "_version") {
			s, doc = ofType("string"), doc+" Quote it, or 1.20 is read as 1.2."
		}
		known[field.Name] = s.described(doc)
		known[field.Name].Default = field.Default
	}
	named := func(each string) *Schema {
		return &Schema{Type: []string{"object", "string", "null"}, Additional: ref(each)}
	}
	group := closed(properties{
		"children": named("group").described("The groups in this group."),
		"hosts":    named("variables").described("The hosts in this group, each with its own variables."),
		"vars":     ref("variables").described("Variables for every host in this group."),
	})
	group.Type = append(group.Type, "null")
	return &Schema{
		Dialect: dialect, Title: "runner inventory", Type: []string{"object", "null"},
		Properties: properties{"all": ref("group")}, Additional: ref("group"),
		Definitions: merged(common(), properties{"group": group, "variables": {Type: []string{"object", "null"}, Properties: known}}),
	}
}
