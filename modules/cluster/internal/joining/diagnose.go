// Package joining proves that a host can join its cluster, or says why it is not a working node. It only reads, and sends no secret anywhere.
package joining

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/ports"
)

// Cause is a kind of reason for not being a working node. The names are part of runner status's JSON.
type Cause string

// The causes.
const (
	OtherDistribution Cause = "other-distribution"
	DuplicateName     Cause = "duplicate-name"
	BlockedPort       Cause = "blocked-port"
	ServerDown        Cause = "server-down"
	OtherCA           Cause = "other-ca"
	MissingName       Cause = "missing-tls-name"
	WrongToken        Cause = "wrong-token"
	StalePassword     Cause = "stale-node-password"
	NotInstalled      Cause = "not-installed"
	UnfinishedJoin    Cause = "unfinished-join"
	ServiceStopped    Cause = "service-stopped"
	ServiceCrashing   Cause = "service-crashing"
	Unexplained       Cause = "unexplained"
)

// Finding is a cause, with what shows it and what to do.
type Finding struct {
	Cause        Cause
	Text, Remedy string
}

// Evidence is what is known of a host that is not a working node. What could not be found out stays zero.
type Evidence struct {
	Distribution cluster.DistributionName
	Role         cluster.Role
	// Name is the host's in the inventory, and Node the one that it has or would get in the cluster.
	Name, Node string
	Host       cluster.Info

	// Cluster is a server that holds the cluster, and Holder that server's name.
	Cluster cluster.Info
	Holder  string
	// NodeExists is about any Node of this name. TakenAt is its address, if another machine keeps it alive.
	NodeExists bool
	TakenAt    string
	// Namesakes are other hosts of the inventory that have as much right to the name.
	Namesakes []string

	Probes                   []Probe
	BootstrapToken, Password Fit
	// LastLog is the last line that the service logged.
	LastLog string
}

// Diagnose gives at least one finding. What would stop a join comes first, and then why none is being tried.
func Diagnose(e Evidence) []Finding {
	if e.Host.Foreign != "" && !e.Host.Installed {
		return []Finding{{OtherDistribution, fmt.Sprintf("the host runs %s, not %s", e.Host.Foreign, e.Distribution),
			"correct distribution in the inventory, or take the host out of it"}}
	}
	name, otherCA := e.name(), e.otherCA()
	found := slices.Concat(name, e.route(), otherCA)
	// Another cluster's token and another machine's password are bound to differ.
	if otherCA == nil {
		found = append(found, e.token()...)
	}
	if name == nil {
		found = append(found, e.password()...)
	}
	if found = append(found, e.service()...); len(found) > 0 {
		return found
	}
	text := e.Host.Unit.String()
	if i := slices.IndexFunc(e.Probes, func(p Probe) bool { return p.Verdict == ports.Unchecked }); i >= 0 {
		text += fmt.Sprintf("; %s is unchecked: %s", e.Probes[i].Address, e.Probes[i].Reason)
	}
	return []Finding{{Unexplained, text + e.lastLog(), e.seeJournal()}}
}

func (e Evidence) name() []Finding {
	remedy := "give this host another node_name, and run site.yaml"
	if e.Host.Installed {
		remedy = "give this host another node_name; run reset.yaml --limit " + e.Name + ", and site.yaml"
	}
	switch {
	case len(e.Namesakes) > 0:
		return []Finding{{DuplicateName, fmt.Sprintf("%s is also the node name of %s", e.Node, e.Namesakes[0]), remedy}}
	case e.TakenAt != "":
		return []Finding{{DuplicateName, fmt.Sprintf("the Node %s is another machine, at %s", e.Node, e.TakenAt), remedy}}
	}
	return nil
}

func (e Evidence) route() (found []Finding) {
	var blocked []string
	reason := ""
	for _, p := range e.Probes {
		switch {
		case p.Verdict == ports.Open && p.Misnamed:
			found = append(found, Finding{MissingName, "the certificate at " + p.Address + " lacks that name", "add it to tls_san on the servers, and run site.yaml"})
		case p.Verdict == ports.Open || p.Verdict == ports.Unchecked:
		case p.Down != "":
			if !slices.ContainsFunc(found, func(f Finding) bool { return f.Cause == ServerDown }) {
				found = append(found, Finding{ServerDown, fmt.Sprintf("it joins through %s, and %s does not serve", p.Address, p.Down), "bring " + p.Down + " back"})
			}
		case p.Verdict == ports.Refused:
			blocked, reason = append(blocked, p.Address), cmp.Or(reason, "the connection was refused")
		default:
			blocked, reason = append(blocked, p.Address), cmp.Or(reason, p.Reason)
		}
	}
	if len(blocked) > 0 {
		found = append(found, Finding{BlockedPort, fmt.Sprintf("it cannot reach %s: %s", strings.Join(blocked, ", "), reason),
			"open that port in the firewalls at both ends and between them; check that the address leads to a server"})
	}
	return found
}

func (e Evidence) otherCA() []Finding {
	if i := slices.IndexFunc(e.Probes, func(p Probe) bool { return p.Foreign }); i >= 0 {
		return []Finding{{OtherCA, fmt.Sprintf("%s answers for another cluster than that of %s", e.Probes[i].Address, e.Holder),
			"check api_endpoint and api_vip, and where they lead; then run site.yaml"}}
	}
	if e.Host.CA != "" && e.Cluster.CA != "" && !certs.SameCA(e.Host.CA, e.Cluster.CA) {
		return []Finding{{OtherCA, "it has the CA of another cluster than that of " + e.Holder,
			"check the inventory; to move the host here, run reset.yaml --limit " + e.Name + ", and site.yaml"}}
	}
	if own, theirs := e.Host.Token.Pin, e.Cluster.ServerToken.Pin; own != "" && theirs != "" && own != theirs {
		return []Finding{{OtherCA, "its token was made for another cluster than that of " + e.Holder, e.useClusterToken()}}
	}
	return nil
}

func (e Evidence) useClusterToken() string {
	if e.Cluster.TokenFile == "" {
		return "run site.yaml, which makes a new token for each join"
	}
	return fmt.Sprintf("set cluster_token to what %s holds on %s, and run site.yaml", e.Cluster.TokenFile, e.Holder)
}

func (e Evidence) token() []Finding {
	own, text := e.Host.Token, ""
	switch {
	case !e.Host.Installed || own.Bootstrap && e.Host.HasCredentials:
	case own.Bootstrap:
		text = map[Fit]string{Differs: "the cluster does not accept its bootstrap token", Expired: "its bootstrap token has expired",
			Absent: "the cluster has no such bootstrap token; it may have expired"}[e.BootstrapToken]
	case e.Cluster.ServerToken.Secret == "" || sameSecret(own.Secret, e.Cluster.ServerToken.Secret):
	case own.Secret == "" && e.Host.HoldsCluster: // it goes by its own token file
	case own.Secret == "":
		text = "it has no token"
	case !sameSecret(own.Secret, e.Cluster.AgentToken.Secret):
		text = "its token is not the cluster's"
	case e.Role == cluster.Server:
		text = "it has the agents' token, which admits no server"
	}
	if text == "" {
		return nil
	}
	return []Finding{{WrongToken, text, e.useClusterToken()}}
}

func (e Evidence) password() []Finding {
	// The log alone would not do: it may be old, and a duplicate name gets the same words.
	rejected := e.Password == Opaque && e.Host.Unit.Running() && strings.Contains(e.LastLog, "Node password rejected")
	if e.Password != Differs && !rejected {
		return nil
	}
	// Deleting a server's Node would take its etcd member along.
	command := "kubectl -n kube-system delete secret " + PasswordSecret(e.Distribution, e.Node)
	if !e.Host.Installed && e.NodeExists {
		command = "kubectl delete node " + e.Node
	}
	return []Finding{{StalePassword, "the cluster keeps the password of an earlier " + e.Node, "if that was this host, or is gone for good, run: " + command}}
}

// crashes is how many restarts a healthy start never takes.
const crashes = 3

func (e Evidence) service() []Finding {
	switch unit := e.Host.Unit; {
	case !e.Host.Installed:
		return []Finding{{NotInstalled, "the host has no " + string(e.Distribution) + " node", "run site.yaml"}}
	case e.Host.Unfinished:
		return []Finding{{UnfinishedJoin, string(e.Distribution) + " did not finish here", "run site.yaml, which goes on from there"}}
	case unit.ActiveState == "failed" || unit.SubState == "auto-restart" || unit.Running() && !unit.Active() && unit.Restarts >= crashes:
		return []Finding{{ServiceCrashing, unit.Name + " has exited with an error" + e.lastLog(), e.seeJournal()}}
	case !unit.Running():
		return []Finding{{ServiceStopped, unit.String(), "run site.yaml, or on the host: systemctl start " + unit.Name}}
	}
	return nil
}

func (e Evidence) lastLog() string {
	if e.LastLog == "" {
		return ""
	}
	return "; it last logged: " + e.LastLog
}

func (e Evidence) seeJournal() string { return "on the host, see: journalctl -u " + e.Host.Unit.Name }
