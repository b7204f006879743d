package firewall

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type iptablesArgs struct {
	Table           string `yaml:"table" default:"filter" choices:"filter,nat,mangle,raw,security" doc:"The table."`
	Chain           string `yaml:"chain" doc:"The chain."`
	State           string `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the rule exists."`
	Action          string `yaml:"action" default:"append" choices:"append,insert" doc:"Where a new rule goes."`
	RuleNum         string `yaml:"rule_num" doc:"The position to insert at. Default: the first."`
	IPVersion       string `yaml:"ip_version" default:"ipv4" choices:"ipv4,ipv6,both" doc:"Whose rules."`
	Flush           bool   `yaml:"flush" doc:"Delete all rules of the chain, or of the table. This always counts as a change."`
	Policy          string `yaml:"policy" choices:"ACCEPT,DROP,QUEUE,RETURN" doc:"Set the chain's policy."`
	ChainManagement bool   `yaml:"chain_management" doc:"Make the chain if it is missing; with state absent and no rule, delete it."`
	Wait            string `yaml:"wait" default:"60" doc:"How many seconds to wait for another program's lock."`
	Numeric         bool   `yaml:"numeric" doc:"Makes no difference: no names are looked up for listing."`
	iptablesRule
}

func (a iptablesArgs) Validate() error {
	switch {
	case a.Flush && a.Policy != "":
		return errors.New("give flush or policy, not both")
	case a.Chain == "" && !a.Flush:
		return errors.New("give a chain, or flush")
	case strings.HasPrefix(a.Chain, "-"):
		return errors.New("a chain's name cannot start with -")
	case (a.MatchSet == "") != (a.MatchSetFlags == ""):
		return errors.New("match_set and match_set_flags go together")
	}
	return nil
}

func planIptables(ctx context.Context, h runner.Reader, a iptablesArgs) (runner.Plan, error) {
	programs := map[string][]string{"ipv4": {"iptables"}, "ipv6": {"ip6tables"}, "both": {"iptables", "ip6tables"}}[a.IPVersion]
	values := value.NewDict("ip_version", a.IPVersion, "table", a.Table, "chain", nil, "flush", a.Flush,
		"rule", strings.Join(a.words(a.IPVersion == "ipv6"), " "), "state", a.State, "chain_management", a.ChainManagement)
	if a.Chain != "" {
		values.Set("chain", a.Chain)
	}
	plan := runner.Plan{Values: values}
	var reads []runner.Command
	for _, program := range programs {
		reads = append(reads, a.line(program, "-S").Command(), a.line(program, "-C").With(a.words(program == "ip6tables")...).Command())
	}
	results, err := h.ReadAll(ctx, reads...)
	if err != nil {
		return plan, err
	}
	for i, program := range programs {
		listed, checked := results[2*i], results[2*i+1]
		switch {
		case listed.Exit == hostcmd.NotInstalled:
			return hostcmd.Lacking(program), nil
		case listed.Exit != 0 && !saysMissing(listed):
			return plan, runner.ExitError(reads[2*i], listed)
		case checked.Exit > 1 && !a.Flush && a.Policy == "" && !saysMissing(checked):
			return plan, runner.ExitError(reads[2*i+1], checked)
		}
		plan.Add(a.changes(program, listed, checked.Exit == 0)...)
	}
	return plan, nil
}

// saysMissing knows how the versions of iptables speak of a chain that is not there.
func saysMissing(result runner.Result) bool {
	for _, words := range []string{"No chain/target/match", "does not exist\n", "Couldn't load target", "is incompatible, use 'nft' tool"} {
		if strings.Contains(result.Stderr, words) {
			return true
		}
	}
	return false
}

func (a iptablesArgs) line(program, verb string) hostcmd.Line {
	return hostcmd.Line{program, "-w", a.Wait, "-t", a.Table, verb}.If(a.Chain != "", a.Chain)
}

func (a iptablesArgs) changes(program string, listed runner.Result, hasRule bool) (changes []runner.Change) {
	rule, hasChain := a.words(program == "ip6tables"), listed.Exit == 0
	add := func(needed bool, summary, verb string, words ...string) {
		if needed {
			changes = append(changes, hostcmd.Change(program+": "+summary, a.line(program, verb).With(words...)...))
		}
	}
	text := a.Chain + ": " + strings.Join(rule, " ")
	switch {
	case a.Flush:
		add(true, "flush "+cmp.Or(a.Chain, a.Table), "-F")
	case a.Policy != "":
		add(!strings.Contains(listed.Stdout, "-P "+a.Chain+" "+a.Policy+"\n"), "set the policy of "+a.Chain+" to "+a.Policy, "-P", a.Policy)
	case a.State == "absent" && len(rule) == 0:
		add(hasChain && a.ChainManagement, "delete the chain "+a.Chain, "-X")
	case a.State == "absent":
		add(hasRule, "delete from "+text, "-D", rule...)
	default:
		add(!hasChain && a.ChainManagement, "make the chain "+a.Chain, "-N")
		needed := len(rule) > 0 && !hasRule
		add(needed && a.Action == "append", "append to "+text, "-A", rule...)
		add(needed && a.Action == "insert", "insert in "+text, "-I", hostcmd.Line{cmp.Or(a.RuleNum, "1")}.With(rule...)...)
	}
	return changes
}
