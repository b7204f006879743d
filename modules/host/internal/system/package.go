package system

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"example.com/runner/internal/args"
	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// packageArgs are those of all managers, so that a misspelt one is refused before the host's is known.
type packageArgs struct {
	Name           []string      `yaml:"name" aliases:"pkg,package" doc:"Packages, written as for the host's package manager."`
	State          string        `yaml:"state" default:"present" choices:"present,installed,latest,absent,removed,fixed" doc:"What must hold for them. Only apt has fixed."`
	Use            string        `yaml:"use" default:"auto" choices:"auto,apt,dnf,dnf5,yum,pacman" doc:"The package manager that the host must have."`
	UpdateCache    bool          `yaml:"update_cache" aliases:"update-cache,expire-cache" doc:"Refresh the package index first."`
	CacheValidTime time.Duration `yaml:"cache_valid_time" doc:"With apt, refresh the index if it is older than this."`
	Upgrade        upgradeKind   `yaml:"upgrade" doc:"As for apt or pacman."`
	Force          bool          `yaml:"force" doc:"As for apt or pacman."`
	Autoremove     bool          `yaml:"autoremove" doc:"As for apt or dnf."`
	AllowDowngrade bool          `yaml:"allow_downgrade" aliases:"allow-downgrade,allow_downgrades,allow-downgrades" doc:"As for apt or dnf."`
	LockTimeout    time.Duration `yaml:"lock_timeout" doc:"As for apt or dnf."`
	aptOptions
	dnfOptions
}

func (a packageArgs) Validate() error {
	if a.Name == nil && a.Deb == "" && a.Upgrade == "" && a.State != "fixed" &&
		!a.UpdateCache && a.CacheValidTime == 0 && !a.Autoremove && !a.Autoclean && !a.Clean {
		return errors.New("give name, or something else to do, such as update_cache")
	}
	return checkSpecs(a.Name)
}

func planPackage(ctx context.Context, h runner.Reader, a packageArgs) (runner.Plan, error) {
	db, index, err := readPackages(ctx, h, a.CacheValidTime)
	if err != nil {
		return runner.Plan{}, err
	}
	switch auto := a.Use == "auto"; {
	case a.Use == "apt", auto && db.Manager == packages.Apt:
		apt, err := a.forApt()
		if err != nil {
			return runner.Plan{}, err
		}
		return apt.plan(ctx, h, db, index)
	case a.Use == "pacman", auto && db.Manager == "":
		return a.planWithPacman(ctx, h)
	}
	dnf, err := a.forDnf()
	if err != nil {
		return runner.Plan{}, err
	}
	return dnf.plan(ctx, h, db)
}

func (a packageArgs) forApt() (aptArgs, error) {
	apt := aptArgs{Name: a.Name, State: a.State, Upgrade: a.Upgrade, UpdateCache: a.UpdateCache, CacheValidTime: a.CacheValidTime,
		Autoremove: a.Autoremove, AllowDowngrade: a.AllowDowngrade, LockTimeout: a.LockTimeout, Force: a.Force, aptOptions: a.aptOptions}
	return apt, errors.Join(lacks("apt", given(a.dnfOptions)), apt.Validate())
}

func (a packageArgs) forDnf() (dnfArgs, error) {
	dnf := dnfArgs{Name: a.Name, State: a.State, UpdateCache: a.UpdateCache, Autoremove: a.Autoremove, AllowDowngrade: a.AllowDowngrade,
		LockTimeout: a.LockTimeout, dnfOptions: a.dnfOptions}
	others := flags(map[string]bool{"upgrade": a.Upgrade != "", "force": a.Force, "state fixed": a.State == "fixed"})
	return dnf, errors.Join(lacks("dnf", append(others, given(a.aptOptions)...)), dnf.Validate())
}

func (a packageArgs) planWithPacman(ctx context.Context, h runner.Reader) (runner.Plan, error) {
	others := flags(map[string]bool{"autoremove": a.Autoremove, "allow_downgrade": a.AllowDowngrade, "state fixed": a.State == "fixed"})
	if err := lacks("pacman", append(append(others, given(a.aptOptions)...), given(a.dnfOptions)...)); err != nil {
		return runner.Plan{}, err
	}
	pacman := pacmanArgs{Name: a.Name, State: a.State, Force: a.Force, UpdateCache: a.UpdateCache, Upgrade: a.Upgrade != ""}
	if len(a.Name) > 0 && pacman.Upgrade {
		return runner.Plan{}, pacman.Validate()
	}
	plan, err := planPacman(ctx, h, pacman)
	if errors.Is(err, errNoPacman) && a.Use == "auto" {
		err = fmt.Errorf("%w, nor pacman", packages.ErrNoManager)
	}
	return plan, err
}

// given names the arguments that are not at their defaults.
func given[A any](options A) (names []string) {
	var defaults A
	_ = args.Into(&runner.Dict{}, &defaults) // none is required
	standard := value.From(defaults).(*runner.Dict)
	for name, v := range value.From(options).(*runner.Dict).All() {
		if usual, _ := standard.Get(name); !reflect.DeepEqual(v, usual) {
			names = append(names, value.Text(name))
		}
	}
	return names
}

func lacks(manager string, arguments []string) error {
	if len(arguments) == 0 {
		return nil
	}
	return runner.Hint(fmt.Errorf("%s, the host's package manager, takes no %s", manager, strings.Join(arguments, " and no ")),
		"give it only on the hosts that have it, with a condition on ansible_pkg_mgr")
}
