package firewall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type firewalldArgs struct {
	State     string `yaml:"state" required:"true" choices:"enabled,disabled,present,absent" doc:"Whether the zone has the setting; without one, whether the zone exists."`
	Zone      string `yaml:"zone" doc:"The zone. Default: the host's default zone."`
	Permanent bool   `yaml:"permanent" doc:"Change the saved settings."`
	Immediate bool   `yaml:"immediate" doc:"With permanent, change the running firewall too."`
	Offline   bool   `yaml:"offline" doc:"With permanent, change the saved settings even if firewalld is not running."`
	Timeout   int    `yaml:"timeout" doc:"How many seconds a setting of the running firewall lasts."`

	Port               string `yaml:"port" doc:"A port or range, as 6443/tcp or 2379-2381/tcp."`
	Service            string `yaml:"service" doc:"A service, such as https."`
	Protocol           string `yaml:"protocol" doc:"A protocol, such as vrrp."`
	Source             string `yaml:"source" doc:"An address or network that belongs to the zone."`
	Interface          string `yaml:"interface" doc:"A link that belongs to the zone."`
	RichRule           string `yaml:"rich_rule" doc:"A rule in firewalld's rich language."`
	ICMPBlock          string `yaml:"icmp_block" doc:"A type of ICMP message to block."`
	ICMPBlockInversion *bool  `yaml:"icmp_block_inversion" doc:"Whether only the listed ICMP types pass."`
	Masquerade         *bool  `yaml:"masquerade" doc:"Whether the zone masquerades."`
	Forward            *bool  `yaml:"forward" doc:"Whether traffic is forwarded within the zone."`
	Target             string `yaml:"target" choices:"default,ACCEPT,DROP,%%REJECT%%" doc:"What happens to traffic that nothing matches. It needs permanent."`
}

// zoneSetting is a thing that firewall-cmd can query, add and remove.
type zoneSetting struct {
	kind, text string
	wanted     bool
}

func (s zoneSetting) option(verb string) string {
	return strings.TrimSuffix("--"+verb+"-"+s.kind+"="+s.text, "=")
}

func (a firewalldArgs) on() bool { return a.State == "enabled" || a.State == "present" }

func (a firewalldArgs) settings() []zoneSetting {
	settings := slices.DeleteFunc([]zoneSetting{{"port", a.Port, a.on()}, {"service", a.Service, a.on()}, {"protocol", a.Protocol, a.on()},
		{"source", a.Source, a.on()}, {"interface", a.Interface, a.on()}, {"rich-rule", a.RichRule, a.on()},
		{"icmp-block", a.ICMPBlock, a.on()}, {"target", a.Target, a.on()}}, func(s zoneSetting) bool { return s.text == "" })
	for kind, on := range map[string]*bool{"icmp-block-inversion": a.ICMPBlockInversion, "masquerade": a.Masquerade, "forward": a.Forward} {
		if on != nil {
			settings = append(settings, zoneSetting{kind, "", *on == a.on()})
		}
	}
	return settings
}

func (a firewalldArgs) Validate() error {
	switch count := len(a.settings()); {
	case count > 1:
		return errors.New("a task takes one setting, such as a port or a source")
	case count == 0 && (a.Zone == "" || a.State != "present" && a.State != "absent"):
		return errors.New("give a setting, or a zone with state present or absent")
	case (count == 0 || a.Target != "") && (!a.Permanent || a.Immediate):
		return errors.New("zones and targets need permanent, and cannot be immediate")
	case a.Offline && !a.Permanent:
		return errors.New("offline needs permanent")
	case a.Port != "" && !strings.Contains(a.Port, "/"):
		return fmt.Errorf("port %q lacks its protocol, as in 6443/tcp", a.Port)
	}
	return nil
}

// firewall-cmd's exit statuses.
const (
	invalidZone = 112
	notRunning  = 252
	// noBus is what a host without D-Bus gives.
	noBus = 36
)

func planFirewalld(ctx context.Context, h runner.Reader, a firewalldArgs) (runner.Plan, error) {
	var tools []hostcmd.Line
	if a.Permanent {
		tools = append(tools, hostcmd.Line{"firewall-cmd", "--permanent"})
	}
	if a.Immediate || !a.Permanent {
		tools = append(tools, hostcmd.Line{"firewall-cmd"})
	}
	results, err := a.ask(ctx, h, tools)
	if err != nil {
		return runner.Plan{}, err
	}
	switch status := results[0].Exit; {
	case status == hostcmd.NotInstalled:
		return hostcmd.Lacking("firewalld"), nil
	case status != notRunning && status != noBus:
	case !a.Offline:
		return runner.Plan{Deferred: runner.Hint(errors.New("firewalld is not running"), "start it first, or set permanent and offline")}, nil
	default:
		tools = []hostcmd.Line{{offlineTool}}
		if results, err = a.ask(ctx, h, tools); err != nil {
			return runner.Plan{}, err
		}
	}
	var plan runner.Plan
	for i, result := range results {
		if err := runner.ExitError(a.query(tools[i]), result); result.Exit == invalidZone {
			return runner.Plan{Deferred: runner.Hint(err, "create the zone, and reload firewalld before changing it at run time")}, nil
		} else if err != nil && strings.TrimSpace(result.Stdout) != "no" {
			return plan, err
		}
		if options := a.remedy(tools[i], strings.Fields(result.Stdout)); options != nil {
			line := tools[i].With(options...)
			plan.Add(hostcmd.Change(strings.Join(line, " "), line...))
		}
	}
	return plan, nil
}

const offlineTool = "firewall-offline-cmd"

func (a firewalldArgs) ask(ctx context.Context, h runner.Reader, tools []hostcmd.Line) ([]runner.Result, error) {
	var queries []runner.Command
	for _, tool := range tools {
		queries = append(queries, a.query(tool))
	}
	return h.ReadAll(ctx, queries...)
}

func (a firewalldArgs) inZone(option string) hostcmd.Line {
	return hostcmd.Line{}.If(a.Zone != "", "--zone="+a.Zone).With(option)
}

func (a firewalldArgs) query(tool hostcmd.Line) runner.Command {
	switch settings := a.settings(); {
	case len(settings) == 0:
		return tool.With("--get-zones").Command()
	case a.Target != "":
		return tool.With(a.inZone("--get-target")...).Command()
	default:
		return tool.With(a.inZone(settings[0].option("query"))...).Command()
	}
}

// remedy is the tool's options for an answer that is not as wanted, and nil for one that is.
func (a firewalldArgs) remedy(tool hostcmd.Line, answer []string) hostcmd.Line {
	settings := a.settings()
	if len(settings) == 0 {
		if slices.Contains(answer, a.Zone) == a.on() {
			return nil
		}
		return hostcmd.Line{map[bool]string{true: "--new-zone=", false: "--delete-zone="}[a.on()] + a.Zone}
	}
	s := settings[0]
	switch {
	case s.kind == "target":
		target := map[bool]string{true: strings.Trim(s.text, "%"), false: "default"}[s.wanted]
		if strings.Trim(strings.Join(answer, ""), "%") == target {
			return nil
		}
		return a.inZone("--set-target=" + target)
	case slices.Contains(answer, "yes") == s.wanted:
		return nil
	case !s.wanted && s.kind == "service" && tool[0] == offlineTool:
		return a.inZone("--remove-service-from-zone=" + s.text)
	case !s.wanted:
		return a.inZone(s.option("remove"))
	case s.kind == "source" || s.kind == "interface": // each belongs to one zone
		return a.inZone(s.option("change"))
	}
	running := len(tool) == 1 && tool[0] != offlineTool
	return a.inZone(s.option("add")).If(running && a.Timeout > 0, fmt.Sprint("--timeout=", a.Timeout))
}
