package prepare

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// Policies apply whatever zone a link is in, so the operator's zones stay as they are.
const (
	inputPolicyFile = "/etc/firewalld/policies/runner-input.xml"
	podsPolicyFile  = "/etc/firewalld/policies/runner-pods.xml"
)

func policyXML(egress string, rules []string) string {
	return "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<!-- " + marker + " -->\n<policy target=\"CONTINUE\" priority=\"-10\">\n" +
		"  <ingress-zone name=\"ANY\"/>\n  <egress-zone name=\"" + egress + "\"/>\n  " + strings.Join(rules, "\n  ") + "\n</policy>\n"
}

// acceptRule accepts what comes from or goes to a network, and also matches the element, if any.
func acceptRule(end string, network netip.Prefix, element string) string {
	family := "ipv6"
	if network.Addr().Is4() {
		family = "ipv4"
	}
	return fmt.Sprintf(`<rule family="%s"><%s address="%s"/>%s<accept/></rule>`, family, end, sourceText(network), element)
}

func firewalldFiles(p policy) map[string]string {
	// firewalld counts the logins from all addresses together, so the limit is generous.
	input := []string{
		`<rule priority="-2"><port port="22" protocol="tcp"/><accept><limit value="60/m"/></accept></rule>`,
		`<rule priority="-1"><port port="22" protocol="tcp"/><reject/></rule>`,
	}
	for _, o := range p.openings {
		for _, port := range o.ports {
			rule := fmt.Sprintf(`<port port="%s" protocol="%s"/>`, port.Range("-"), port.Protocol)
			if o.from.IsValid() {
				rule = acceptRule("source", o.from, rule)
			}
			input = append(input, rule)
		}
	}
	input = lists.Distinct(input)
	for _, network := range slices.Concat(p.pods, p.services) {
		input = append(input, acceptRule("source", network, ""))
	}
	var forward []string
	for _, network := range p.pods {
		forward = append(forward, acceptRule("source", network, ""), acceptRule("destination", network, ""))
	}
	return map[string]string{inputPolicyFile: policyXML("HOST", input), podsPolicyFile: policyXML("ANY", forward)}
}

func planFirewalld(d *draft, h host, p policy) firewallJob {
	install, err := h.packages.Install(string(firewalld))
	for i := range install {
		install[i] = installStopped(install[i])
	}
	d.Take(install, err)
	unit, wanted := h.units[string(firewalld)], firewalldFiles(p)
	job := firewallJob{kind: firewalld, settled: unit.Active() && unit.Enabled(), folder: "/etc/firewalld",
		apply: `systemctl unmask --runtime firewalld
systemctl is-active --quiet firewalld && touch was-active
systemctl is-enabled --quiet firewalld && touch was-enabled
mkdir -p /etc/firewalld/policies
`,
		stop:   "[ -e was-active ] || systemctl stop firewalld\n[ -e was-enabled ] || systemctl disable firewalld",
		resume: "[ ! -e was-active ] || firewall-cmd --reload",
	}
	for _, path := range []string{inputPolicyFile, podsPolicyFile} {
		job.before += h.files.at(path).Content
		job.after += wanted[path]
		job.apply += "printf %s " + transport.Quote(wanted[path]) + " >" + path + "\n"
	}
	job.settled = job.settled && job.before == job.after
	job.apply += `firewall-offline-cmd --check-config
systemctl enable firewalld
if [ -e was-active ]; then firewall-cmd --reload; else systemctl start firewalld; fi
firewall-cmd --state
firewall-cmd --info-policy=runner-input`
	return job
}

// installStopped keeps Debian's package from starting a firewall that nothing would undo.
func installStopped(install runner.Change) runner.Change {
	apply := install.Apply
	install.Apply = func(ctx context.Context, h runner.Writer) error {
		if err := h.Run(ctx, "systemctl", "mask", "--runtime", string(firewalld)); err != nil {
			return err
		}
		installErr := apply(ctx, h)
		if err := errors.Join(installErr, h.Run(ctx, "systemctl", "unmask", "--runtime", string(firewalld))); err != nil {
			return err
		}
		return h.Run(ctx, "systemctl", "disable", string(firewalld))
	}
	return install
}
