package firewall

import (
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
)

// iptablesRule is what a rule matches and does. A value that starts with ! is negated.
type iptablesRule struct {
	Protocol         string   `yaml:"protocol" doc:"The protocol, such as tcp. Here and below, a leading ! negates."`
	Source           string   `yaml:"source" doc:"The source address or network."`
	Destination      string   `yaml:"destination" doc:"The destination address or network."`
	InInterface      string   `yaml:"in_interface" doc:"The link that a packet came in on."`
	OutInterface     string   `yaml:"out_interface" doc:"The link that it leaves on."`
	Match            []string `yaml:"match" doc:"More match extensions to load."`
	SourcePort       string   `yaml:"source_port" doc:"A source port, or FIRST:LAST."`
	DestinationPort  string   `yaml:"destination_port" doc:"A destination port, or FIRST:LAST."`
	DestinationPorts []string `yaml:"destination_ports" doc:"Several destination ports or ranges."`
	Syn              string   `yaml:"syn" default:"ignore" choices:"ignore,match,negate" doc:"Whether it must, or must not, open a TCP connection."`
	ICMPType         string   `yaml:"icmp_type" doc:"The type of ICMP message."`
	CTState          []string `yaml:"ctstate" doc:"Connection states, such as NEW or ESTABLISHED."`
	SrcRange         string   `yaml:"src_range" doc:"Source addresses, as FIRST-LAST."`
	DstRange         string   `yaml:"dst_range" doc:"Destination addresses, as FIRST-LAST."`
	MatchSet         string   `yaml:"match_set" doc:"An IP set."`
	MatchSetFlags    string   `yaml:"match_set_flags" doc:"What to look up in the set, such as src or dst."`
	Limit            string   `yaml:"limit" doc:"The highest rate that matches, such as 5/minute."`
	LimitBurst       string   `yaml:"limit_burst" doc:"How many match before the limit holds."`
	UIDOwner         string   `yaml:"uid_owner" doc:"The user who sends it."`
	GIDOwner         string   `yaml:"gid_owner" doc:"The group that sends it."`
	Comment          string   `yaml:"comment" doc:"A comment, which is part of what makes the rule itself."`
	Jump             string   `yaml:"jump" doc:"The target, such as ACCEPT, or a chain."`
	Goto             string   `yaml:"goto" doc:"A chain to continue in, without returning."`
	RejectWith       string   `yaml:"reject_with" doc:"The error to answer with. The target is then REJECT."`
	ToDestination    string   `yaml:"to_destination" doc:"The new destination, for DNAT."`
	ToSource         string   `yaml:"to_source" doc:"The new source, for SNAT."`
	ToPorts          string   `yaml:"to_ports" doc:"The new port, for REDIRECT or MASQUERADE."`
	LogPrefix        string   `yaml:"log_prefix" doc:"What log lines start with. The target is then LOG."`
	LogLevel         string   `yaml:"log_level" doc:"The level of log lines."`
}

// words come in Ansible's order, because iptables tells rules apart by the order of their matches.
func (r iptablesRule) words(v6 bool) hostcmd.Line {
	var line hostcmd.Line
	option := func(name, text string) {
		text, negated := strings.CutPrefix(text, "!")
		line = line.If(negated, "!").Option(name, strings.TrimSpace(text))
	}
	extension := func(name string, texts ...string) {
		line = line.If(strings.Join(texts, "") != "" && !slices.Contains(r.Match, name), "-m", name)
	}
	option("-p", r.Protocol)
	option("-s", r.Source)
	option("-d", r.Destination)
	for _, name := range r.Match {
		option("-m", name)
	}
	line = line.Option("-j", r.Jump).If(r.Jump == "" && r.LogPrefix+r.LogLevel != "", "-j", "LOG").
		Option("--log-prefix", r.LogPrefix).Option("--log-level", r.LogLevel).Option("--to-destination", r.ToDestination)
	extension("multiport", r.DestinationPorts...)
	option("--dports", strings.Join(r.DestinationPorts, ","))
	line = line.Option("--to-source", r.ToSource).Option("-g", r.Goto)
	option("-i", r.InInterface)
	option("-o", r.OutInterface)
	option("--source-port", r.SourcePort)
	option("--destination-port", r.DestinationPort)
	line = line.Option("--to-ports", r.ToPorts).If(r.Syn == "negate", "!").If(r.Syn != "ignore", "--syn")
	if slices.Contains(r.Match, "state") && !slices.Contains(r.Match, "conntrack") {
		option("--state", strings.Join(r.CTState, ","))
	} else {
		extension("conntrack", r.CTState...)
		option("--ctstate", strings.Join(r.CTState, ","))
	}
	extension("iprange", r.SrcRange, r.DstRange)
	option("--src-range", r.SrcRange)
	option("--dst-range", r.DstRange)
	extension("set", r.MatchSet)
	option("--match-set", r.MatchSet)
	line = line.If(r.MatchSet != "", r.MatchSetFlags)
	extension("limit", r.Limit, r.LimitBurst)
	line = line.Option("--limit", r.Limit).Option("--limit-burst", r.LimitBurst)
	extension("owner", r.UIDOwner, r.GIDOwner)
	option("--uid-owner", r.UIDOwner)
	option("--gid-owner", r.GIDOwner)
	line = line.If(r.Jump == "" && r.RejectWith != "", "-j", "REJECT").Option("--reject-with", r.RejectWith)
	if v6 {
		option("--icmpv6-type", r.ICMPType)
	} else {
		option("--icmp-type", r.ICMPType)
	}
	extension("comment", r.Comment)
	return line.Option("--comment", r.Comment)
}
