package system

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

type packageFactsArgs struct {
	Manager  []string `yaml:"manager" default:"auto" choices:"auto,apt,rpm,dnf,dnf5,yum,zypper,pacman" doc:"Whose packages to list."`
	Strategy string   `yaml:"strategy" default:"first" choices:"first,all" doc:"Whether to stop at the first manager that has packages."`
}

// A packageSource prints a line of fields for each installed package, and nothing on a host that lacks it.
type packageSource struct {
	names, fields []string
	script        string
}

var packageSources = []packageSource{
	{[]string{"apt"}, []string{"name", "version", "arch", "category"}, `command -v dpkg-query >/dev/null || exit 0
all=$(dpkg-query -W -f '${db:Status-Status}\t${Package}\t${Version}\t${Architecture}\t${Section}\n') || exit
printf '%s\n' "$all" | grep -v -e ^config-files -e ^not-installed | cut -f2-`},
	{[]string{"rpm", "dnf", "dnf5", "yum", "zypper"}, []string{"name", "version", "release", "epoch", "arch"}, `command -v rpm >/dev/null || exit 0
[ ! -e "$(rpm -E '%{_dbpath}')" ] || rpm -qa --nodigest --nosignature --qf '%{NAME}\t%{VERSION}\t%{RELEASE}\t%{EPOCH}\t%{ARCH}\n'`},
	{[]string{"pacman"}, []string{"name", "version"}, `command -v pacman >/dev/null || exit 0
pacman -Q | tr ' ' '\t'`},
}

func planPackageFacts(ctx context.Context, h runner.Reader, a packageFactsArgs) (runner.Plan, error) {
	sources := slices.DeleteFunc(slices.Clone(packageSources), func(s packageSource) bool {
		return !slices.ContainsFunc(a.Manager, func(name string) bool { return name == "auto" || slices.Contains(s.names, name) })
	})
	commands := make([]runner.Command, len(sources))
	for i, source := range sources {
		commands[i] = runner.Command{Script: source.script, Env: map[string]string{"LC_ALL": "C"}}
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return runner.Plan{}, err
	}
	installed := map[string][]*runner.Dict{}
	for i := 0; i < len(sources) && (len(installed) == 0 || a.Strategy == "all"); i++ {
		if err := runner.ExitError(commands[i], results[i]); err != nil {
			return runner.Plan{}, err
		}
		for _, line := range value.Lines(results[i].Stdout) {
			if row := strings.Split(line, "\t"); len(row) == len(sources[i].fields) {
				installed[row[0]] = append(installed[row[0]], sources[i].describe(row))
			}
		}
	}
	if len(installed) == 0 {
		return runner.Plan{}, fmt.Errorf("found no packages with the manager %s; apt, rpm and pacman are supported", strings.Join(a.Manager, " or "))
	}
	return runner.Plan{Facts: value.NewDict("packages", value.From(installed)), BareFacts: true}, nil
}

func (s packageSource) describe(row []string) *runner.Dict {
	described := &runner.Dict{}
	for i, field := range s.fields {
		switch number, err := strconv.Atoi(row[i]); {
		case row[i] == "(none)":
			described.Set(field, nil)
		case field == "epoch" && err == nil:
			described.Set(field, number)
		default:
			described.Set(field, row[i])
		}
	}
	described.Set("source", s.names[0])
	return described
}
