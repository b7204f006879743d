// Package listing shows an inventory. All that it returns is free of secrets and fit for a terminal.
package listing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/mask"
	"example.com/runner/internal/report"
	"example.com/runner/internal/value"
	"example.com/runner/inventory"
)

// Listing shows one inventory.
type Listing struct {
	inventory *inventory.Inventory
	secrets   *secrets
}

// New hides what masker does, and the inventory's own secrets.
func New(inv *inventory.Inventory, masker *mask.Masker) Listing {
	return Listing{inv, newSecrets(inv.AllSettings(), masker)}
}

// Graph draws a group as ansible-inventory does.
func (l Listing) Graph(group string) (string, error) {
	if groups := l.inventory.Groups(); !slices.Contains(groups, group) {
		return "", diag.Suggest(fmt.Errorf("there is no group %q", group), group, groups)
	}
	var b strings.Builder
	l.draw(&b, group, 0)
	return report.Printable(b.String()), nil
}

func (l Listing) draw(b *strings.Builder, group string, depth int) {
	line := func(depth int, text string) {
		if depth > 0 {
			text = strings.Repeat("  |", depth) + "--" + text
		}
		b.WriteString(text + "\n")
	}
	line(depth, "@"+l.secrets.vault.Name(group)+":")
	children, hosts := l.inventory.Members(group)
	for _, child := range children {
		l.draw(b, child, depth+1)
	}
	for _, host := range l.secrets.names(hosts) {
		line(depth+1, host)
	}
}

// List is the JSON of ansible-inventory --list, which an inventory script may also print.
func (l Listing) List() (string, error) {
	hostvars := &value.Dict{}
	for _, host := range l.inventory.Hosts("all") {
		if vars := l.vars(host); vars.Len() > 0 {
			hostvars.Set(l.secrets.vault.Name(host), vars)
		}
	}
	all := value.NewDict("_meta", value.NewDict("hostvars", hostvars))
	for _, group := range l.inventory.Groups() {
		children, hosts := l.inventory.Members(group)
		members := &value.Dict{}
		if len(children) > 0 {
			members.Set("children", value.From(l.secrets.names(children)))
		}
		if len(hosts) > 0 {
			members.Set("hosts", value.From(l.secrets.names(hosts)))
		}
		if members.Len() > 0 {
			all.Set(l.secrets.vault.Name(group), members)
		}
	}
	return report.IndentedJSON(all)
}

// Host is a host's variables as JSON.
func (l Listing) Host(host string) (string, error) {
	if !l.inventory.Has(host) {
		return "", diag.Suggest(fmt.Errorf("there is no host %q", host), host, l.inventory.Hosts("all"))
	}
	return report.IndentedJSON(l.vars(host))
}

func (l Listing) vars(host string) *value.Dict {
	settings := l.inventory.Settings(host)
	last := make(map[string]int, len(settings))
	for i, setting := range settings {
		last[setting.Name] = i
	}
	vars := &value.Dict{}
	vars.Grow(len(last))
	for _, name := range slices.Sorted(maps.Keys(last)) {
		vars.Set(l.secrets.vault.Key(name), l.secrets.shown(settings[last[name]]))
	}
	return vars
}
