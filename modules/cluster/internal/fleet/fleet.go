// Package fleet holds the checks that compare a cluster's hosts with each other.
package fleet

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("fleet_check", "Compares all servers and agents, whatever --limit says: names, addresses, machine ids, clocks, ranges and the VIP. Use it with run_once.", planFleetCheck).Returning(checkValues{}),
		runner.NewModule("port_check", "Proves that the nodes reach each other on the cluster's TCP ports, and names the blocked pairs. Use it with run_once.", planPortCheck).Returning(portValues{}),
	}
}

// scope is the argument that both modules share.
type scope struct {
	Hosts []string `yaml:"hosts" derive:"limit" doc:"The hosts that this run works on. A finding about other hosts alone is a warning. Default: all servers and agents that --limit leaves."`
}

// member is a host of the groups servers and agents.
type member struct {
	host          string
	server, agent bool
	inRun         bool
}

// members lists the servers and then the agents, each host once.
func (s scope) members(h runner.Reader) (all []member) {
	servers, agents, inRun := sets.New(h.Group(cluster.Servers)...), sets.New(h.Group(cluster.Agents)...), sets.New(s.Hosts...)
	for _, host := range cluster.ServersFirst(h) {
		all = append(all, member{host, servers.Has(host), agents.Has(host), s.Hosts == nil || inRun.Has(host)})
	}
	return all
}

// findings are refusals and warnings, gathered so that one run reports them all.
type findings struct {
	refusals []error
	warnings []string
}

func (f *findings) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

// add is a refusal if it is grave, and otherwise a warning.
func (f *findings) add(grave bool, cause, remedy string) {
	if grave {
		f.refusals = append(f.refusals, runner.Hint(errors.New(cause), "%s", remedy))
	} else {
		f.warn("%s: %s", cause, remedy)
	}
}

func (f *findings) refuse(cause, remedy string) { f.add(true, cause, remedy) }

func (f findings) report(h runner.Reader) error {
	cluster.Warn(h, f.warnings)
	return errors.Join(f.refusals...)
}

const longestList = 10

// list writes "a, b and c", and cuts a long one short.
func list(names []string) string {
	if last := len(names) - 1; last > 0 && last <= longestList {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return diag.FirstFew(names, longestList, ", ")
}
