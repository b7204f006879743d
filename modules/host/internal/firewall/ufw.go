package firewall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type ufwArgs struct {
	State     string `yaml:"state" choices:"enabled,disabled,reloaded,reset" doc:"Turn it on or off, reload it, or turn it off and forget all rules. It is turned on last."`
	Default   string `yaml:"default" aliases:"policy" choices:"allow,deny,reject" doc:"What happens to traffic that no rule matches."`
	Logging   string `yaml:"logging" choices:"on,off,low,medium,high,full" doc:"How much is logged."`
	Direction string `yaml:"direction" choices:"in,incoming,out,outgoing,routed" doc:"The direction of the rule or the default. Default: in."`
	ufwRule
}

type ufwRule struct {
	Rule         string `yaml:"rule" choices:"allow,deny,limit,reject" doc:"What the rule does."`
	Delete       bool   `yaml:"delete" doc:"Remove the rule."`
	Insert       int    `yaml:"insert" doc:"The number that a new rule gets. Default: the last."`
	Route        bool   `yaml:"route" doc:"The rule is for forwarded traffic."`
	Log          bool   `yaml:"log" doc:"Log the connections that it matches."`
	Interface    string `yaml:"interface" aliases:"if" doc:"The link, in the rule's direction."`
	InterfaceIn  string `yaml:"interface_in" aliases:"if_in" doc:"The link that traffic comes in on."`
	InterfaceOut string `yaml:"interface_out" aliases:"if_out" doc:"The link that it leaves on."`
	FromIP       string `yaml:"from_ip" aliases:"from,src" default:"any" doc:"The source address or network."`
	FromPort     string `yaml:"from_port" doc:"The source port."`
	ToIP         string `yaml:"to_ip" aliases:"dest,to" default:"any" doc:"The destination address or network."`
	ToPort       string `yaml:"to_port" aliases:"port" doc:"The destination port, or FIRST:LAST."`
	Proto        string `yaml:"proto" aliases:"protocol" choices:"any,tcp,udp,ipv6,esp,ah,gre,igmp,vrrp" doc:"The protocol."`
	Name         string `yaml:"name" aliases:"app" doc:"A profile in /etc/ufw/applications.d."`
	Comment      string `yaml:"comment" doc:"The rule's comment."`
}

func (a ufwArgs) Validate() error {
	switch {
	case cmp.Or(a.State, a.Default, a.Logging, a.Rule) == "":
		return errors.New("give state, default, logging or rule")
	case a.Interface != "" && a.Direction == "":
		return errors.New("interface needs a direction")
	case a.Rule != "" && a.Direction == "routed":
		return errors.New("a rule for forwarded traffic takes route: true, not direction: routed")
	case a.InterfaceIn != "" && a.InterfaceOut != "" && !a.Route:
		return errors.New("only a route has both interface_in and interface_out")
	}
	return nil
}

func (a ufwArgs) direction() string {
	return cmp.Or(map[string]string{"": "incoming", "in": "incoming", "out": "outgoing"}[a.Direction], a.Direction)
}

// words spell the rule; at is its number, or 0 for the end.
func (a ufwArgs) words(at int) hostcmd.Line {
	line := hostcmd.Line{}.If(a.Route, "route").If(a.Delete, "delete").If(at > 0 && !a.Delete, "insert", strconv.Itoa(at)).With(a.Rule).
		If(a.Direction != "", map[string]string{"incoming": "in", "outgoing": "out"}[a.direction()]).Option("on", a.Interface).
		If(a.InterfaceIn != "", "in", "on", a.InterfaceIn).If(a.InterfaceOut != "", "out", "on", a.InterfaceOut).If(a.Log, "log")
	return line.With("from", a.FromIP).Option("port", a.FromPort).With("to", a.ToIP).Option("port", a.ToPort).
		Option("proto", a.Proto).Option("app", a.Name).If(a.Comment != "" && !a.Delete, "comment", a.Comment)
}

var ufwStatus = hostcmd.Line{"ufw", "status", "verbose"}.Command()

func planUFW(ctx context.Context, h runner.Reader, a ufwArgs) (runner.Plan, error) {
	reads := []runner.Command{ufwStatus, {Args: []string{"cat", "/etc/default/ufw", "/etc/ufw/ufw.conf", "/etc/ufw/user.rules", "/etc/ufw/user6.rules"}}}
	if a.Rule != "" {
		reads = append(reads, hostcmd.Line{"ufw", "--dry-run"}.With(a.words(0)...).Command())
	}
	results, err := h.ReadAll(ctx, reads...)
	if err != nil {
		return runner.Plan{}, err
	}
	if results[0].Exit == hostcmd.NotInstalled {
		return hostcmd.Lacking("ufw"), nil
	}
	for i, result := range results {
		if err := runner.ExitError(reads[i], result); err != nil {
			return runner.Plan{}, err
		}
	}
	status, files := results[0].Stdout, results[1].Stdout
	values := value.NewDict("msg", strings.TrimSpace(status))
	plan := runner.Plan{Values: values}
	reset, active := a.State == "reset", strings.HasPrefix(status, "Status: active")
	add := func(needed bool, words ...string) {
		if needed {
			plan.Add(runner.Change{Summary: "ufw " + strings.Join(words, " "), Apply: func(ctx context.Context, h runner.Writer) error {
				if err := h.Run(ctx, append([]string{"ufw"}, words...)...); err != nil {
					return err
				}
				after, err := h.Read(ctx, ufwStatus)
				values.Set("msg", strings.TrimSpace(after.Stdout))
				return err
			}})
		}
	}
	// The rule goes in before the default and the switch, so that it can keep this very login open.
	add(reset, "--force", "reset")
	if a.Rule != "" {
		have, at := ufwTuples(files), a.Insert
		if reset || at > len(have[false])+len(have[true]) {
			at = 0 // ufw refuses a number past its last rule
		}
		add(reset || ufwWouldChange(have, ufwTuples(results[2].Stdout)), a.words(at)...)
	}
	chain := map[string]string{"incoming": "INPUT", "outgoing": "OUTPUT", "routed": "FORWARD"}[a.direction()]
	target := map[string]string{"allow": "ACCEPT", "deny": "DROP", "reject": "REJECT"}[a.Default]
	add(a.Default != "" && (reset || setting(files, fmt.Sprintf("DEFAULT_%s_POLICY", chain)) != target), "default", a.Default, a.direction())
	level := setting(files, "LOGLEVEL")
	add(a.Logging != "" && (reset || a.Logging != level && (a.Logging != "on" || level == "off")), "logging", a.Logging)
	add(a.State == "enabled" && !active, "--force", "enable")
	add(a.State == "disabled" && (active || setting(files, "ENABLED") == "yes"), "disable")
	add(a.State == "reloaded", "reload")
	return plan, nil
}

func setting(files, name string) (found string) {
	for line := range strings.Lines(files) {
		if text, ok := strings.CutPrefix(line, name+"="); ok {
			found = strings.Trim(text, "\"' \n")
		}
	}
	return found
}

// ufwTuples has the rules in each rule file of a text, by whether the file is IPv6's.
func ufwTuples(text string) map[bool][]string {
	families := map[bool][]string{}
	for _, file := range strings.Split("\n"+text, "\n*filter\n")[1:] {
		var tuples []string
		for line := range strings.Lines(file) {
			if strings.HasPrefix(line, "### tuple ###") {
				tuples = append(tuples, line)
			}
		}
		families[strings.Contains(file, ":ufw6-user-")] = tuples
	}
	return families
}

// ufwWouldChange compares with a dry run, which prints only the files that it would write.
func ufwWouldChange(have, printed map[bool][]string) bool {
	for family, tuples := range printed {
		if !slices.Equal(tuples, have[family]) {
			return true
		}
	}
	return false
}
