package inventory

import (
	"errors"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/yamlfile"
)

var groupKeys = []string{"hosts", "vars", "children"}

func (r reader) readYAML(path string, data []byte) error {
	root, err := r.yaml().Parse(path, data)
	switch {
	case err != nil || root.Null():
		return err
	case root.Kind != yamlfile.Map:
		return diag.Hint(diag.Errorf(root.Pos, "an inventory is a mapping of groups, found %s", root.Describe()),
			"start with \"all:\", then \"hosts:\" or \"children:\" under it")
	}
	if plugin := root.Get("plugin"); !plugin.Null() && plugin.Kind == yamlfile.Scalar {
		return diag.Hint(diag.Errorf(plugin.Pos, "inventory plugins such as %s are not run", plugin.Text), exportHint, path)
	}
	var errs []error
	for _, pair := range root.Pairs {
		errs = append(errs, r.yamlGroup(pair, nil))
	}
	return errors.Join(errs...)
}

func (r reader) yamlGroup(entry yamlfile.Pair, parent *group) error {
	if err := checkName("group", entry.Name()); err != nil {
		return diag.At(entry.Key.Pos, err)
	}
	g, body := r.ensureGroup(entry.Name()), entry.Value
	if !body.Null() && body.Kind != yamlfile.Map {
		return diag.Hint(diag.Errorf(body.Pos, "the group %q must be a mapping, found %s", g.name, body.Describe()),
			"put its hosts under \"hosts:\" and its variables under \"vars:\"")
	}
	var errs []error
	for _, section := range body.Pairs {
		switch section.Name() {
		case "vars":
			errs = append(errs, yamlGroupVars(g, section.Value))
		case "hosts":
			errs = append(errs, eachMember(section, func(pair yamlfile.Pair) error { return r.yamlHost(pair, g) }))
		case "children":
			errs = append(errs, eachMember(section, func(pair yamlfile.Pair) error { return r.yamlGroup(pair, g) }))
		default:
			errs = append(errs, unknownGroupKey(g, section))
		}
	}
	if parent != nil {
		errs = append(errs, diag.At(entry.Key.Pos, r.link(parent, g)))
	}
	return errors.Join(errs...)
}

func unknownGroupKey(g *group, section yamlfile.Pair) error {
	err := diag.Errorf(section.Key.Pos, "unknown key %q in the group %q", section.Name(), g.name)
	if nearest := diag.Nearest(section.Name(), groupKeys); nearest != "" {
		return diag.Hint(err, "did you mean %q?", nearest)
	}
	return diag.Hint(err, "put a host under \"hosts:\", a variable under \"vars:\" and a group under \"children:\"")
}

// eachMember visits the entries of "hosts" or "children", where one bare name is allowed too.
func eachMember(section yamlfile.Pair, visit func(yamlfile.Pair) error) error {
	switch node := section.Value; {
	case node.Kind == yamlfile.List && len(node.Items) > 0:
		return diag.Hint(diag.Errorf(node.Pos, "%q must be a mapping, found a list", section.Name()),
			"write each as \"name:\", with no dash before it")
	case node.Kind == yamlfile.Scalar && !node.Null():
		if strings.ContainsAny(node.Text, " ,") {
			return diag.Hint(diag.Errorf(node.Pos, "%q is read as one name", node.Text), "write each on a line of its own, with a colon after it")
		}
		return visit(yamlfile.Pair{Key: node, Value: &yamlfile.Node{}})
	}
	var errs []error
	for _, pair := range section.Value.Pairs {
		errs = append(errs, visit(pair))
	}
	return errors.Join(errs...)
}

func yamlGroupVars(g *group, node *yamlfile.Node) error {
	var vars varSet
	errs := []error{vars.readYAML(node)}
	for _, setting := range vars.settings {
		errs = append(errs, g.setVar(setting))
	}
	return errors.Join(errs...)
}

func (r reader) yamlHost(entry yamlfile.Pair, g *group) error {
	if !entry.Value.Null() && entry.Value.Kind != yamlfile.Map {
		return diag.Hint(diag.Errorf(entry.Value.Pos, "the host %q needs a mapping of variables, found %s", entry.Name(), entry.Value.Describe()),
			"give an address as %s: {ansible_host: ADDRESS}", entry.Name())
	}
	var vars varSet
	if err := vars.readYAML(entry.Value); err != nil {
		return err
	}
	return r.addHosts(entry.Name(), g, &vars, entry.Key.Pos)
}
