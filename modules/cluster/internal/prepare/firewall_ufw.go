package prepare

import (
	"cmp"
	"slices"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/modules/internal/lists"
)

// ufwMark tells our rules from the operator's, in the form that "ufw show added" prints.
const ufwMark = " comment 'runner'"

const ufwScript = `command -v ufw >/dev/null || exit 0
export LC_ALL=C
ufw show added && status=$(ufw status) || exit
case $status in 'Status: active'*) echo 'ufw-active yes' ;; esac`

// ufwRules spells each rule as "ufw show added" does, so that the two can be compared.
func ufwRules(p policy) []string {
	rules := []string{"limit 22/tcp"}
	for _, o := range p.openings {
		if !o.from.IsValid() {
			for _, port := range o.ports {
				rules = append(rules, "allow "+port.Range(":")+"/"+port.Protocol)
			}
			continue
		}
		for _, protocol := range []string{"tcp", "udp"} {
			if list := portList(o.ports, protocol); list != "" {
				rules = append(rules, "allow from "+sourceText(o.from)+" to any port "+list+" proto "+protocol)
			}
		}
	}
	for _, network := range slices.Concat(p.pods, p.services) {
		rules = append(rules, "allow from "+sourceText(network))
	}
	for _, network := range p.pods {
		rules = append(rules, "route allow from "+sourceText(network), "route allow to "+sourceText(network))
	}
	return lists.Distinct(rules)
}

func portList(all []ports.Port, protocol string) string {
	var list []string
	for _, port := range slices.SortedFunc(slices.Values(all), func(a, b ports.Port) int { return cmp.Compare(a.First, b.First) }) {
		if port.Protocol == protocol {
			list = append(list, port.Range(":"))
		}
	}
	return strings.Join(list, ",")
}

func planUFW(d *draft, h host, p policy) firewallJob {
	d.Take(h.packages.Install(string(ufw))) // it comes turned off
	wanted, active := ufwRules(p), h.says.One("ufw-active") != ""
	var have, ours, commands []string
	for _, line := range h.says["ufw"] {
		rule, _, _ := strings.Cut(line, " comment '")
		if have = append(have, rule); strings.HasSuffix(line, ufwMark) {
			ours = append(ours, rule)
		}
	}
	// With an earlier change still to be undone, what is there now says nothing.
	unconfirmed := h.units[guardUnit].Running()
	for _, rule := range wanted {
		if unconfirmed && slices.Contains(ours, rule) || !slices.Contains(have, rule) {
			commands = append(commands, "ufw "+transport.Quote(strings.Fields(rule)...)+ufwMark)
		}
	}
	for _, rule := range ours {
		if !slices.Contains(wanted, rule) {
			words := strings.Fields(rule)
			words = slices.Insert(words, slices.Index(words, "route")+1, "delete")
			commands = append(commands, "ufw "+transport.Quote(words...))
		}
	}
	present := slices.DeleteFunc(slices.Clone(wanted), func(rule string) bool { return !slices.Contains(have, rule) })
	status := map[bool]string{true: "active\n", false: "inactive\n"}
	return firewallJob{
		kind: ufw, settled: active && len(commands) == 0, folder: "/etc/ufw",
		before: status[active] + lists.Lines(lists.Union(present, ours)), after: status[true] + lists.Lines(lists.Union(wanted)),
		apply:  strings.Join(append(commands, "ufw status | grep -q '^Status: active' || ufw --force enable", "systemctl enable ufw"), "\n"),
		stop:   `grep -qx ENABLED=yes saved/ufw.conf || ufw --force disable`,
		resume: `! grep -qx ENABLED=yes saved/ufw.conf || ufw reload`,
	}
}
