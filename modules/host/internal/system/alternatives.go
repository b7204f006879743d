package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type alternativesArgs struct {
	Name     string `yaml:"name" required:"true" doc:"The generic name, such as iptables."`
	Path     string `yaml:"path" required:"true" doc:"The program."`
	Link     string `yaml:"link" doc:"The link that users run. A new name needs it."`
	Priority *int   `yaml:"priority" doc:"The program's rank in automatic mode. Default: 50 for a new one."`
	State    string `yaml:"state" default:"selected" choices:"selected,present,auto,absent" doc:"selected: it is the choice. present: it is on the list. auto: it is on the list, and rank decides."`
}

func (a alternativesArgs) Validate() error {
	if !path.IsAbs(a.Path) || a.Link != "" && !path.IsAbs(a.Link) {
		return errors.New("path and link must be absolute")
	}
	return hostcmd.CheckName("name", a.Name)
}

// alternatives is what --display says, in Debian's words or RHEL's.
type alternatives struct {
	auto          bool
	current, link string
	priorities    map[string]int
	// followers are, by program, the --slave options that registering it again must repeat.
	followers map[string][]string
}

var (
	alternativeLine = regexp.MustCompile(`^(/.*) - (?:family \S+ )?priority (-?\d+)$`)
	linkLine        = regexp.MustCompile(`^\s*(link|slave|follower) (\S+) is (/.*)$`)
	followerLine    = regexp.MustCompile(`^\s*(?:slave|follower) (\S+): (/.*)$`)
)

func parseAlternatives(display string) alternatives {
	found := alternatives{priorities: map[string]int{}, followers: map[string][]string{}}
	found.auto = strings.Contains(display, " - auto mode") || strings.Contains(display, " - status is auto")
	program, links := "", map[string]string{}
	for line := range strings.SplitSeq(display, "\n") {
		if _, target, ok := strings.Cut(line, "link currently points to "); ok {
			found.current = target
		} else if match := linkLine.FindStringSubmatch(line); match != nil && match[1] == "link" {
			found.link = match[3]
		} else if match != nil {
			links[match[2]] = match[3]
		} else if match := alternativeLine.FindStringSubmatch(line); match != nil {
			program = match[1]
			found.priorities[program], _ = strconv.Atoi(match[2]) // the pattern takes only digits
		} else if match := followerLine.FindStringSubmatch(line); match != nil && links[match[1]] != "" {
			found.followers[program] = append(found.followers[program], "--slave", links[match[1]], match[1], match[2])
		}
	}
	return found
}

func planAlternatives(ctx context.Context, h runner.Reader, a alternativesArgs) (plan runner.Plan, err error) {
	tool := hostcmd.Line{"update-alternatives"}
	display := tool.With("--display", a.Name).Command()
	results, err := h.ReadAll(ctx, display, runner.Command{Args: []string{"test", "-e", a.Path}})
	if err != nil {
		return plan, err
	}
	if results[0].Exit > 2 || strings.Contains(results[0].Stderr, "Permission denied") { // an unknown name gives 1 or 2
		return plan, runner.ExitError(display, results[0])
	}
	have := parseAlternatives(results[0].Stdout)
	priority, listed := have.priorities[a.Path]
	if a.State == "absent" {
		if listed {
			plan.Add(hostcmd.Change("take "+a.Path+" off the list for "+a.Name, tool.With("--remove", a.Name, a.Path)...))
		}
		return plan, nil
	}
	if !listed || a.Priority != nil && *a.Priority != priority {
		if priority = 50; a.Priority != nil {
			priority = *a.Priority
		}
		link := cmp.Or(a.Link, have.link)
		if link == "" {
			plan.Deferred = runner.Hint(fmt.Errorf("the host has no link for %s", a.Name), "give link, or install a package that provides it")
		} else if results[1].Exit != 0 {
			plan.Deferred = fmt.Errorf("%s does not exist", a.Path)
		}
		plan.Add(hostcmd.Change("put "+a.Path+" on the list for "+a.Name,
			tool.With("--install", link, a.Name, a.Path, strconv.Itoa(priority)).With(have.followers[a.Path]...)...))
	}
	if a.State == "selected" && have.current != a.Path {
		plan.Add(hostcmd.Change("choose "+a.Path+" for "+a.Name, tool.With("--set", a.Name, a.Path)...))
	}
	if a.State == "auto" && !have.auto {
		plan.Add(hostcmd.Change("let rank decide "+a.Name, tool.With("--auto", a.Name)...))
	}
	return plan, nil
}
