package importer

import (
	"regexp"
	"slices"

	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/inventory"
)

// variables reads an Ansible inventory's variables, and remembers which were read.
type variables struct {
	*inventory.Inventory
	c    *cluster
	read map[string]bool
}

// hostVariables is one host's, as its templates see them.
type hostVariables struct {
	*variables
	host string
}

func (h hostVariables) Names() []string { return h.Vars(h.host).Keys() }

func (h hostVariables) Lookup(name string) (any, bool) {
	switch name {
	case "hostvars":
		return everyHost{h.variables}, true
	case "groups":
		groups := &value.Dict{}
		for _, group := range h.Groups() {
			groups.Set(group, value.From(h.Hosts(group)))
		}
		return groups, true
	}
	h.read[name] = true
	return h.Vars(h.host).Get(name)
}

type everyHost struct{ *variables }

func (e everyHost) Names() []string { return e.Hosts("all") }

func (e everyHost) Lookup(host string) (any, bool) {
	return hostVariables{e.variables, host}, e.Has(host)
}

// omit names the place that sets the variable for this host. what is the variable, or a part of it.
func (h hostVariables) omit(name, what, why string) {
	for _, setting := range slices.Backward(h.Settings(h.host)) {
		if setting.Name == name {
			h.c.omit(setting.Pos, what, why)
			return
		}
	}
}

// evaluated is nil for a variable that is not set, or that is omitted because its template cannot be worked out here.
func (h hostVariables) evaluated(name string) any {
	written, _ := h.Lookup(name)
	v, err := template.Env{Scope: h}.Eval(written)
	if err != nil {
		// The error may quote a value.
		h.omit(name, name, "its template is malformed, or needs a fact, a lookup, a vault password or a variable that the inventory lacks; set it by hand")
		return nil
	}
	// Ansible built the cluster with the number, however it was typed.
	return value.ReplaceNumerals(v, "", func(_ string, n *value.Numeral) any { return n.Number })
}

func (h hostVariables) text(name string) string { return scalarText(h.evaluated(name)) }

var (
	oneVariable = regexp.MustCompile(`^\{\{\s*([A-Za-z_]\w*)\s*\}\}$`)
	// An import has no lookups, so it takes each for a problem.
	callsLookup = regexp.MustCompile(`\b(lookup|query|q)\(`)
)

// portable is evaluated, but leaves a vault value encrypted, and keeps a template that needs no variable, such as a lookup.
func (h hostVariables) portable(name string) any {
	for next, seen := name, map[string]bool{}; !seen[next]; {
		seen[next] = true
		written, _ := h.Lookup(next)
		t, isTemplate := written.(*value.Template)
		if !isTemplate {
			break
		}
		var usage template.Usage
		if usage.AddValue(t); t.Decrypt != nil || len(usage.Reads) == 0 && (len(usage.Problems) == 0 || callsLookup.MatchString(t.Source)) {
			return t
		}
		if match := oneVariable.FindStringSubmatch(t.Source); match != nil {
			next = match[1]
		}
	}
	return h.evaluated(name)
}

// scalarText spells a value as a flag has it.
func scalarText(v any) string {
	switch v {
	case nil:
		return ""
	case true:
		return "true"
	case false:
		return "false"
	}
	return value.Text(v)
}
