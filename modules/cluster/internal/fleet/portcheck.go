package fleet

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

type portArgs struct {
	scope
	Distribution     cluster.DistributionName `var:"distribution" required:"true"`
	CNI              string                   `var:"cni"`
	EmbeddedRegistry bool                     `var:"embedded_registry" doc:"Also check the ports of the embedded registry mirror."`
	Timeout          time.Duration            `yaml:"timeout" var:"port_check_timeout"`
}

// station is a host at either end of a probe.
type station struct {
	member
	reader  runner.Reader
	address netip.Addr
	needs   []ports.Port
	// unread is why the host takes no part.
	unread error
}

// pair is a probe that did not pass, as register gets it.
type pair struct {
	From   string `yaml:"from"`
	To     string `yaml:"to"`
	Port   int    `yaml:"port"`
	Reason string `yaml:"reason"`
}

type portValues struct {
	Open      int    `yaml:"open"`
	Blocked   []pair `yaml:"blocked"`
	Unchecked []pair `yaml:"unchecked"`
}

func planPortCheck(ctx context.Context, h runner.Reader, a portArgs) (runner.Plan, error) {
	var stations []*station
	for _, m := range a.members(h) {
		stations = append(stations, &station{member: m,
			needs: ports.Of(ports.Node{CNI: a.CNI, Server: m.server, EmbeddedRegistry: a.EmbeddedRegistry},
				a.Distribution.Traits().Ports)})
	}
	probes := chooseProbes(stations)
	involved := map[*station]bool{}
	for _, p := range probes {
		involved[p.from], involved[p.to] = true, true
	}
	stations = slices.DeleteFunc(stations, func(s *station) bool { return !involved[s] })
	parallel.Each(stations, cluster.Forks(h), func(_ int, s *station) { s.unread = s.locate(ctx, h) })
	runProbes(ctx, probes, a.Timeout, cluster.Forks(h))
	if ctx.Err() != nil {
		return runner.Plan{}, context.Cause(ctx)
	}
	f, values := judgeProbes(stations, probes)
	return runner.Plan{Values: values}, f.report(h)
}

func (s *station) locate(ctx context.Context, h runner.Reader) (err error) {
	if s.reader, err = h.Peer(s.host); err != nil {
		return err
	}
	// Logging in now keeps the login's time out of the probes'.
	if _, err := s.reader.Read(ctx, runner.Command{Script: ":"}); err != nil {
		return err
	}
	n, err := cluster.PeerNode(ctx, h, s.host)
	if err == nil {
		s.address = n.Address()
	}
	return err
}

func judgeProbes(stations []*station, probes []*probe) (f findings, values portValues) {
	for _, s := range stations {
		if s.unread != nil {
			f.add(s.inRun, fmt.Sprintf("the ports to and from %s are unchecked: %v", s.host, s.unread), "bring it back, or leave it out with --limit")
		}
	}
	type finding struct {
		at     *station
		port   int
		use    string
		reason string
	}
	var blockedPorts, deafPorts lists.Groups[finding, string]
	var muteSources lists.Groups[string, string]
	values.Blocked, values.Unchecked = []pair{}, []pair{}
	for _, p := range probes {
		described := pair{p.from.host, p.to.host, p.port, p.reason}
		switch p.verdict {
		case ports.Open:
			values.Open++
		case ports.Blocked:
			values.Blocked = append(values.Blocked, described)
			blockedPorts.Add(finding{p.to, p.port, p.use, p.reason}, p.from.host)
		case ports.Refused:
			values.Unchecked = append(values.Unchecked, described)
			deafPorts.Add(finding{at: p.to}, fmt.Sprint(p.port))
		case ports.Unchecked:
			values.Unchecked = append(values.Unchecked, described)
			if p.from.unread == nil && p.to.unread == nil {
				muteSources.Add(p.reason, p.from.host)
			}
		}
	}
	for found, sources := range blockedPorts.All {
		f.refuse(fmt.Sprintf("%s cannot reach %s at %s (%s): %s", list(sources), found.at.host,
			netip.AddrPortFrom(found.at.address, uint16(found.port)), found.use, found.reason),
			fmt.Sprintf("allow %d/tcp to %s in the firewalls on and between these hosts, or set node_ip if that is the wrong address", found.port, found.at.host))
	}
	for found, numbers := range deafPorts.All {
		f.warn("on %s, %s/tcp is unchecked: nothing could be made to listen at %s, so a refusal may be a firewall's; that takes systemd-socket-activate, or GatewayPorts clientspecified in sshd_config",
			found.at.host, list(lists.Union(numbers)), found.at.address)
	}
	for reason, sources := range muteSources.All {
		f.warn("connections from %s are unchecked: %s", list(lists.Union(sources)), reason)
	}
	return f, values
}
