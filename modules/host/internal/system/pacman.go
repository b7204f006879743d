package system

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type pacmanArgs struct {
	Name        []string `yaml:"name" aliases:"pkg,package" doc:"Packages or groups, from the host's repositories."`
	State       string   `yaml:"state" default:"present" choices:"present,installed,latest,absent,removed" doc:"What must hold for them."`
	Force       bool     `yaml:"force" doc:"Remove a package that others need; with update_cache, download the databases even if they are current."`
	UpdateCache bool     `yaml:"update_cache" doc:"Refresh the package databases first."`
	Upgrade     bool     `yaml:"upgrade" doc:"Upgrade all packages."`
}

func (a pacmanArgs) Validate() error {
	switch {
	case len(a.Name) > 0 && a.Upgrade:
		return errors.New("give name or upgrade, not both")
	case len(a.Name) == 0 && !a.Upgrade && !a.UpdateCache:
		return errors.New("give name, upgrade or update_cache")
	}
	return checkSpecs(a.Name)
}

type pacmanValues struct {
	Packages     []string `yaml:"packages"`
	CacheUpdated bool     `yaml:"cache_updated"`
	managerOutput
}

var pacman = hostcmd.Line{"pacman", "--noconfirm"}

var errNoPacman = errors.New("the host has no pacman")

// pending asks which packages the task would touch. A name that is not known yet is an unmet error.
func (a pacmanArgs) pending(ctx context.Context, h runner.Reader) (names []string, unmet, err error) {
	list := pacman.With("--query", "--quiet").Command()
	forecast := pacman.With("--sync", "--needed", "--print", "--print-format", "%n").
		If(!a.Upgrade, "--nodeps", "--nodeps"). // naming a dependency later would mark it as wanted for its own sake
		If(a.Upgrade, "--sysupgrade").With("--").With(a.Name...).Command()
	results, err := h.ReadAll(ctx, list, forecast)
	switch {
	case err != nil:
		return nil, nil, err
	case results[0].Exit == hostcmd.NotInstalled:
		return nil, nil, errNoPacman
	case strings.Contains(results[0].Stderr, "error:"): // it also fails, silently, when nothing is installed
		return nil, nil, runner.ExitError(list, results[0])
	}
	installed, state := strings.Fields(results[0].Stdout), wantedState(a.State)
	has := func(name string) bool { return slices.Contains(installed, path.Base(name)) }
	switch {
	case state == "absent":
		return keep(a.Name, has), nil, nil
	case !a.Upgrade && (len(a.Name) == 0 || state == "present" && len(keep(a.Name, has)) == len(a.Name)):
		return nil, nil, nil
	case results[1].Exit != 0:
		return nil, runner.Hint(runner.ExitError(forecast, results[1]), "check the name, or add update_cache: true"), nil
	}
	return keep(strings.Fields(results[1].Stdout), func(name string) bool { return a.Upgrade || state == "latest" || !has(name) }), nil, nil
}

func planPacman(ctx context.Context, h runner.Reader, a pacmanArgs) (runner.Plan, error) {
	names, unmet, err := a.pending(ctx, h)
	values := &pacmanValues{Packages: slices.Sorted(slices.Values(names)), CacheUpdated: a.UpdateCache}
	plan := runner.Plan{Values: values}
	if err != nil {
		return plan, err
	}
	if a.UpdateCache {
		plan.Add(a.refresh(values))
	} else if plan.Deferred = unmet; len(names) == 0 {
		return plan, nil
	}
	verb := map[bool]string{true: "remove", false: "install"}[wantedState(a.State) == "absent"]
	plan.Add(runner.Change{Summary: strings.TrimSpace(verb + " " + strings.Join(names, ", ")), Passive: len(names) == 0,
		Apply: func(ctx context.Context, h runner.Writer) error { return a.apply(ctx, h, values) }})
	return plan, nil
}

const pacmanDatabasesScript = `cksum "$(pacman-conf DBPath)"/sync/*.db 2>/dev/null; exit 0`

// refresh is a change if the databases differ afterwards.
func (a pacmanArgs) refresh(values *pacmanValues) runner.Change {
	return runner.Change{Summary: "refresh the package databases", Apply: func(ctx context.Context, h runner.Writer) error {
		before, err := h.Output(ctx, "sh", "-c", pacmanDatabasesScript)
		if values.CacheUpdated = false; err == nil {
			err = values.run(ctx, h, pacman.With("--sync", "--refresh").If(a.Force, "--refresh"))
		}
		if err != nil {
			return err
		}
		after, err := h.Output(ctx, "sh", "-c", pacmanDatabasesScript)
		if values.CacheUpdated = a.Force || after != before; err == nil && !values.CacheUpdated {
			return runner.ErrUnchanged
		}
		return err
	}}
}

// apply asks again, since a refresh may have changed the answer.
func (a pacmanArgs) apply(ctx context.Context, h runner.Writer, values *pacmanValues) error {
	names, unmet, err := a.pending(ctx, h.Reader)
	if err = errors.Join(err, unmet); err != nil {
		return err
	}
	if values.Packages = slices.Sorted(slices.Values(names)); len(names) == 0 {
		return runner.ErrUnchanged
	}
	line := pacman.With("--sync", "--needed").If(a.Upgrade, "--sysupgrade")
	if wantedState(a.State) == "absent" {
		line = pacman.With("--remove").If(a.Force, "--nodeps", "--nodeps")
	}
	return values.run(ctx, h, line.With("--noprogressbar", "--").With(names...))
}

func (v *pacmanValues) run(ctx context.Context, h runner.Writer, line hostcmd.Line) error {
	result, err := h.Exec(ctx, line.Command())
	v.add(result)
	return errors.Join(err, runner.ExitError(line.Command(), result))
}
