package listing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/internal/value"
	"example.com/runner/inventory"
)

const notSet = "  is not set\n"

// Explain says what a variable is on the hosts of a pattern, where that is set, and what it
// overrides. Hosts with the same story share it.
func (l Listing) Explain(variable, pattern string) (string, error) {
	hosts, _, err := l.inventory.Match(pattern)
	if err != nil {
		return "", err
	}
	if len(hosts) == 0 {
		return "", diag.Suggest(fmt.Errorf("%q matches no host", pattern), pattern, slices.Concat(l.inventory.Groups(), l.inventory.Hosts("all")))
	}
	var stories []string
	hostsOf := map[string][]string{}
	for _, host := range hosts {
		story := l.story(variable, host)
		if hostsOf[story] == nil {
			stories = append(stories, story)
		}
		hostsOf[story] = append(hostsOf[story], host)
	}
	if len(hostsOf[notSet]) == len(hosts) {
		err := diag.Hint(fmt.Errorf("the inventory does not set %q for %s", variable, pattern), "a role's defaults, a play or -e may set it")
		if nearest := diag.Nearest(variable, l.inventory.Vars(hosts[0]).Keys()); nearest != "" {
			err = diag.Hint(err, "did you mean %q?", nearest)
		}
		return "", err
	}
	for i, story := range stories {
		stories[i] = fmt.Sprintf("%s on %s\n%s", variable, strings.Join(l.secrets.names(hostsOf[story]), ", "), story)
	}
	return report.Printable(strings.Join(stories, "\n")), nil
}

func (l Listing) story(variable, host string) string {
	settings := slices.DeleteFunc(l.inventory.Settings(host), func(s inventory.Setting) bool { return s.Name != variable })
	// Some, such as group_names, are the inventory's own doing.
	if v, has := l.inventory.Vars(host).Get(variable); has && (len(settings) == 0 || !value.Equal(v, settings[len(settings)-1].Value)) {
		settings = append(settings, inventory.Setting{Name: variable, Value: v})
	}
	var b strings.Builder
	verb := "is"
	for _, s := range slices.Backward(settings) {
		place := cmp.Or(l.secrets.vault.Text(s.Pos.String()), "no file")
		if s.Group != "" {
			place += ", for the group " + l.secrets.vault.Name(s.Group)
		} else {
			place += ", for the host"
		}
		fmt.Fprintf(&b, "  %s %s\n    from %s\n", verb, report.CompactJSON(l.secrets.shown(s)), place)
		verb = "overrides"
	}
	return cmp.Or(b.String(), notSet)
}
