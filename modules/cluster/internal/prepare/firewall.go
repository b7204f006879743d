package prepare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// firewallKind is the program to use. The zero value is none.
type firewallKind string

const (
	noFirewall  firewallKind = ""
	anyFirewall firewallKind = "auto"
	ufw         firewallKind = "ufw"
	firewalld   firewallKind = "firewalld"
)

var firewallUnits = []string{string(firewalld), guardUnit}

func (k *firewallKind) DecodeArg(v any) error {
	switch on, err := value.Bool(v); {
	case on:
		*k = anyFirewall
	case v == string(anyFirewall), v == string(ufw), v == string(firewalld):
		*k = firewallKind(value.Text(v))
	case err != nil && v != "none":
		return fmt.Errorf("%s is not one of none, auto, ufw and firewalld", value.Repr(v))
	}
	return nil
}

type firewallArgs struct {
	Firewall firewallKind `var:"firewall"`
	cluster.FirewallSpec
	Server           bool `yaml:"server" derive:"is_server" doc:"Open a server's ports, not an agent's. Default: whether the host is in the group servers."`
	EmbeddedRegistry bool `var:"embedded_registry" doc:"Open the ports of the embedded registry mirror."`
	MetalLB          bool `yaml:"metallb" derive:"has_metallb" doc:"Open the port on which MetalLB's speakers find each other. Default: whether metallb_pools is set."`
}

func (a prepareArgs) checkFirewall() error {
	if a.Firewall == noFirewall {
		return nil
	}
	_, err := a.policy(nil, nil, 0)
	if a.FirewallUndoAfter < 5*time.Second {
		err = errors.Join(err, errors.New("firewall_undo_after must be at least 5 seconds"))
	}
	return err
}

// policy is what a firewall must let in, whichever program it is.
type policy struct {
	// openings has those for everyone first. Port 22 is not among them: it is always open, at a limited rate.
	openings []opening
	// Whatever comes from pods and services is let in, and whatever goes to pods is forwarded.
	pods, services []netip.Prefix
}

type opening struct {
	from  netip.Prefix // the zero value is everyone
	ports []ports.Port
}

var portShape = regexp.MustCompile(`^(\d{1,5})(?:[-:](\d{1,5}))?/(tcp|udp)$`)

func parsePort(text string) (ports.Port, error) {
	if parts := portShape.FindStringSubmatch(text); parts != nil {
		first, _ := strconv.Atoi(parts[1])
		last, _ := strconv.Atoi(cmp.Or(parts[2], parts[1]))
		if 0 < first && first <= last && last <= 65535 {
			return ports.Port{First: first, Last: last, Protocol: parts[3], From: ports.Anyone}, nil
		}
	}
	return ports.Port{}, runner.Hint(fmt.Errorf("firewall_ports: %q is not a port", text), "write it like 443/tcp or 5000-5010/udp")
}

func (a prepareArgs) policy(servers, agents []netip.Prefix, sshPort int) (policy, error) {
	var p policy
	p.pods, p.services, _ = a.Prefixes(a.Distribution) // Validate reports these
	networks, err := cluster.ParseRanges("firewall_node_sources", strings.Join(a.FirewallNodeSources, ","))
	findings := []error{err}

	needed := ports.Of(ports.Node{CNI: a.CNI, Server: a.Server, EmbeddedRegistry: a.EmbeddedRegistry, MetalLB: a.MetalLB},
		a.Distribution.Traits().Ports)
	if a.FirewallNodePorts {
		needed = append(needed, ports.NodePorts()...)
	}
	if sshPort != 0 {
		needed = append(needed, ports.Port{First: sshPort, Last: sshPort, Protocol: "tcp", From: ports.Anyone})
	}
	for _, text := range a.FirewallPorts {
		port, err := parsePort(text)
		needed, findings = append(needed, port), append(findings, err)
	}
	open := func(from netip.Prefix, audiences ...ports.Source) {
		chosen := slices.DeleteFunc(slices.Clone(needed), func(port ports.Port) bool {
			return !slices.Contains(audiences, port.From) || port.String() == "22/tcp"
		})
		if !slices.ContainsFunc(p.openings, func(o opening) bool { return o.from == from }) {
			p.openings = append(p.openings, opening{from, chosen})
		}
	}
	open(netip.Prefix{}, ports.Anyone)
	for _, from := range slices.Concat(networks, servers) {
		open(from, ports.Servers, ports.Nodes)
	}
	for _, from := range agents {
		open(from, ports.Nodes)
	}
	return p, errors.Join(findings...)
}

// sudo hides SSH_CONNECTION, so it is read from the login that this shell descends from. Its
// last word is the port on the host, which differs from the one we dial behind NAT.
const sshPortScript = `pid=$$
while [ "$pid" -gt 1 ]; do
	connection=$(tr '\000' '\n' <"/proc/$pid/environ" | grep '^SSH_CONNECTION=') && { echo "ssh-port ${connection##* }"; break; }
	pid=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$pid/status")
done 2>/dev/null
exit 0`

func surveyFirewall(h *host) {
	h.ask(sshPortScript)
	h.ask(ufwScript)
	h.readFiles(inputPolicyFile, podsPolicyFile)
}

func (a prepareArgs) readPolicy(ctx context.Context, h runner.Reader, found host) (policy, error) {
	_, sshPort, err := h.Endpoint(ctx)
	if err != nil {
		return policy{}, err
	}
	if sshPort == 0 {
		return policy{}, runner.Hint(errors.New("no fresh login can confirm a firewall change over a local connection"), "reach the host over SSH, or set firewall: none")
	}
	if onHost, err := strconv.Atoi(found.says.One("ssh-port")); err == nil {
		sshPort = onHost
	}
	if len(a.FirewallNodeSources) > 0 {
		return a.policy(nil, nil, sshPort)
	}
	servers, serversErr := cluster.AddressesOf(ctx, h, cluster.Servers)
	agents, agentsErr := cluster.AddressesOf(ctx, h, cluster.Agents)
	if err := cmp.Or(serversErr, agentsErr); err != nil {
		return policy{}, runner.Hint(fmt.Errorf("the firewall needs the address of %w", err), "set its node_ip, or set firewall_node_sources")
	}
	return a.policy(lists.Map(servers, cluster.Alone), lists.Map(agents, cluster.Alone), sshPort)
}

func activeFirewall(h host) firewallKind {
	switch {
	case h.units[string(firewalld)].Running():
		return firewalld
	case h.says.One("ufw-enabled") != "":
		return ufw
	}
	return noFirewall
}

func (a prepareArgs) planFirewall(d *draft, h host, p policy) {
	kind, active := a.Firewall, activeFirewall(h)
	if kind == anyFirewall {
		if kind = cmp.Or(active, firewalld); active == noFirewall && h.packages.Manager == packages.Apt {
			kind = ufw
		}
	}
	if active != noFirewall && active != kind {
		d.Refuse(fmt.Sprintf("set firewall: %s, or turn %s off", active, active), "%s is active, and would fight with %s", active, kind)
		return
	}
	plan := planUFW
	if kind == firewalld {
		plan = planFirewalld
	}
	// A change that an earlier run left unconfirmed looks complete, but is about to be undone.
	if job := plan(d, h, p); !job.settled || h.units[guardUnit].Running() {
		d.Add(job.change(a.FirewallUndoAfter))
	}
}

// sourceText writes one address without its length, as both programs do.
func sourceText(from netip.Prefix) string {
	if from.IsSingleIP() {
		return from.Addr().String()
	}
	return from.String()
}
