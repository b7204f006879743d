package system

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

type aptArgs struct {
	Name           []string      `yaml:"name" aliases:"pkg,package" doc:"Packages: jq, jq=1.6*, jq>=1.6, jq:arm64, or * with state latest."`
	State          string        `yaml:"state" default:"present" choices:"present,installed,latest,absent,removed,fixed" doc:"What must hold for the packages. fixed mends broken dependencies."`
	Upgrade        upgradeKind   `yaml:"upgrade" doc:"Upgrade all packages: no, yes or safe (removes nothing), full or dist."`
	UpdateCache    bool          `yaml:"update_cache" aliases:"update-cache" doc:"Refresh the package index first. Alone, it is a change if the index differs afterwards."`
	CacheValidTime time.Duration `yaml:"cache_valid_time" doc:"Refresh the index if it is older than this."`
	Autoremove     bool          `yaml:"autoremove" doc:"Remove dependencies that nothing needs any more."`
	AllowDowngrade bool          `yaml:"allow_downgrade" aliases:"allow-downgrade,allow_downgrades,allow-downgrades" doc:"Allow an older version to replace a newer."`
	LockTimeout    time.Duration `yaml:"lock_timeout" doc:"How long to wait for another program to release dpkg's lock. Default: 120 seconds."`
	Force          bool          `yaml:"force" doc:"Allow what apt-get holds to be dangerous: downgrades, unsigned packages, changing held ones and removing essential ones."`
	aptOptions
}

// aptOptions are the arguments that no other package manager has.
type aptOptions struct {
	Deb                      string        `yaml:"deb" doc:"A package file to install: its path on the host, or a URL that the host downloads on every run. Check mode skips a URL."`
	UpdateCacheRetries       int           `yaml:"update_cache_retries" default:"5" doc:"How often to try the refresh."`
	Autoclean                bool          `yaml:"autoclean" doc:"Delete downloaded package files that are out of date."`
	Clean                    bool          `yaml:"clean" doc:"Delete all downloaded package files."`
	Purge                    bool          `yaml:"purge" doc:"Remove configuration files too."`
	InstallRecommends        *bool         `yaml:"install_recommends" aliases:"install-recommends" doc:"Install recommended packages. Default: as the host is configured."`
	DefaultRelease           string        `yaml:"default_release" aliases:"default-release" doc:"The release to prefer, such as bookworm-backports."`
	OnlyUpgrade              bool          `yaml:"only_upgrade" doc:"Leave out the packages that are not installed."`
	AllowChangeHeldPackages  bool          `yaml:"allow_change_held_packages" doc:"Allow changes to packages that are on hold."`
	AllowUnauthenticated     bool          `yaml:"allow_unauthenticated" aliases:"allow-unauthenticated" doc:"Accept packages whose signature cannot be checked."`
	FailOnAutoremove         bool          `yaml:"fail_on_autoremove" doc:"Fail rather than remove any package."`
	DpkgOptions              []string      `yaml:"dpkg_options" default:"force-confdef,force-confold" doc:"Options for dpkg, without their dashes."`
	ForceAptGet              bool          `yaml:"force_apt_get" doc:"Makes no difference: apt-get is always used."`
	UpdateCacheRetryMaxDelay time.Duration `yaml:"update_cache_retry_max_delay" doc:"Makes no difference: runner has its own pauses between tries."`
	AutoInstallModuleDeps    *bool         `yaml:"auto_install_module_deps" doc:"Makes no difference: Python is not used."`
	PolicyRCD                *uint8        `yaml:"policy_rc_d" doc:"What policy-rc.d answers during this task. With 101, no package starts or restarts its service."`
}

// upgradeKind is apt-get's command, or empty. YAML reads a bare yes or no as a boolean.
type upgradeKind string

func (u *upgradeKind) DecodeArg(v any) error {
	switch on, err := value.Bool(v); {
	case on, v == "safe":
		*u = "upgrade"
	case v == "full", v == "dist":
		*u = "dist-upgrade"
	case err != nil:
		return fmt.Errorf("%s is not one of no, yes, safe, full and dist", value.Repr(v))
	}
	return nil
}

func (a aptArgs) Validate() error {
	switch {
	case len(flags(map[string]bool{"name": len(a.Name) > 0, "deb": a.Deb != "", "upgrade": a.Upgrade != ""})) > 1:
		return errors.New("give only one of name, deb and upgrade")
	case download.IsURL(a.Deb) && httpclient.Redact(a.Deb) != a.Deb:
		return runner.Hint(errors.New("the credentials in deb would show on the host's command line"), "download it with get_url first")
	case a.Deb != "" && !download.IsURL(a.Deb) && (!strings.HasPrefix(a.Deb, "/") || !strings.HasSuffix(a.Deb, ".deb")):
		return fmt.Errorf("deb %q is neither a URL nor the absolute path of a .deb file", a.Deb)
	case a.Deb != "" && wantedState(a.State) != "present":
		return errors.New("deb works only with state present")
	case slices.Contains(a.Name, "*") && (len(a.Name) > 1 || a.State != "latest"):
		return errors.New("the name * stands alone, with state latest")
	}
	return checkSpecs(a.Name)
}

type aptValues struct {
	CacheUpdated    bool  `yaml:"cache_updated"`
	CacheUpdateTime int64 `yaml:"cache_update_time"`
	managerOutput
}

func planApt(ctx context.Context, h runner.Reader, a aptArgs) (runner.Plan, error) {
	db, index, err := readPackages(ctx, h, a.CacheValidTime)
	if err != nil {
		return runner.Plan{}, err
	}
	return a.plan(ctx, h, db, index)
}

func (a aptArgs) plan(ctx context.Context, h runner.Reader, db packages.Database, index aptIndex) (runner.Plan, error) {
	if db.Manager != packages.Apt {
		return runner.Plan{}, wrongManager(db, "apt")
	}
	values := &aptValues{CacheUpdateTime: index.refreshed}
	plan := runner.Plan{Values: values}
	if index.policyLeft {
		plan.Add(restorePolicy())
	}
	refresh := index.due(a.UpdateCache, a.CacheValidTime)
	if values.CacheUpdated = refresh; refresh {
		plan.Add(refreshIndex(max(a.UpdateCacheRetries, 1), len(a.Name) == 0 && a.Deb == "" && a.Upgrade == "", values))
	}
	planned := len(plan.Changes)
	if download.IsURL(a.Deb) {
		plan.Add(a.installFromURL(db, values))
	} else if operation := a.operation(db); operation != nil {
		if err := a.planOperation(ctx, h, &plan, operation, db, refresh, values); err != nil {
			return plan, err
		}
	}
	if installs := len(plan.Changes) > planned; a.Clean || a.Autoclean {
		change, err := planAptClean(ctx, h, a.Clean, installs)
		plan.Add(change...)
		return plan, err
	}
	return plan, nil
}

// operation is apt-get's command and its packages, or nil if the database shows that all is well.
func (a aptArgs) operation(db packages.Database) []string {
	verb, specs := "install", []string(nil)
	switch state := wantedState(a.State); {
	case a.Upgrade == "dist-upgrade":
		return []string{"dist-upgrade"}
	case a.Upgrade == "upgrade", slices.Contains(a.Name, "*"):
		return []string{"upgrade", "--with-new-pkgs"}
	case state == "fixed":
		return append([]string{"install", "--fix-broken", "--"}, a.Name...)
	case a.Deb != "":
		specs = []string{a.Deb}
	case state == "absent":
		verb, specs = "remove", a.removable(db)
	default:
		for _, spec := range a.Name {
			parsed := packages.ParseSpec(spec)
			if state == "present" && db.Has(spec) || a.OnlyUpgrade && !db.Provides(parsed.Name) {
				continue
			}
			if parsed.Operator == "=" {
				parsed.Name += "=" + parsed.Version
			}
			specs = append(specs, parsed.Name) // apt-get knows no ">=": the newest version is the answer
		}
	}
	switch {
	case len(specs) > 0:
		return append([]string{verb, "--"}, specs...)
	case a.Autoremove:
		return []string{"autoremove"}
	}
	return nil
}

// removable spells out the names, because apt-get would take one it does not know for a regular expression.
func (a aptArgs) removable(db packages.Database) []string {
	var names []string
	for _, spec := range a.Name {
		for _, p := range db.Find(spec) {
			if p.Status != "config-files" || a.Purge {
				names = append(names, p.Name+":"+p.Arch)
			}
		}
	}
	return names
}

func (a aptArgs) options() []string {
	options := flags(map[string]bool{
		"--auto-remove":                a.Autoremove,
		"--purge":                      a.Purge,
		"--install-recommends":         isTrue(a.InstallRecommends),
		"--no-install-recommends":      a.InstallRecommends != nil && !*a.InstallRecommends,
		"--allow-downgrades":           a.AllowDowngrade || a.Force,
		"--allow-change-held-packages": a.AllowChangeHeldPackages || a.Force,
		"--allow-unauthenticated":      a.AllowUnauthenticated || a.Force,
		"--allow-remove-essential":     a.Force,
		"--no-remove":                  a.FailOnAutoremove,

		"--target-release=" + a.DefaultRelease:                             a.DefaultRelease != "",
		fmt.Sprintf("-oDPkg::Lock::Timeout=%.0f", a.LockTimeout.Seconds()): a.LockTimeout > 0,
	})
	for _, option := range a.DpkgOptions {
		options = append(options, "-oDpkg::Options::=--"+strings.TrimLeft(option, "- "))
	}
	return options
}

// What apt-get says of a package that a new source, index or file could still provide.
var aptUnknown = regexp.MustCompile(`Unable to locate package|has no installation candidate|was not found|Unsupported file|is invalid for APT::Default-Release`)

// planOperation asks apt-get what it would do. With a refresh still to come, the answer is only a forecast.
func (a aptArgs) planOperation(ctx context.Context, h runner.Reader, plan *runner.Plan, operation []string, db packages.Database, refresh bool, values *aptValues) error {
	result, err := h.Read(ctx, packages.Simulate(append(a.options(), operation...)...))
	if err != nil {
		return err
	}
	change := runner.Change{Summary: strings.Join(keep(operation, func(word string) bool { return word[0] != '-' }), " "), Path: "packages"}
	before, after := packages.Simulated(result.Stdout)
	change.Before, change.After = lists.Lines(before), lists.Lines(after)
	idle := result.Exit == 0 && change.Before == "" && change.After == ""
	switch {
	case refresh:
		change.Opaque = idle
	case result.Exit != 0 && aptUnknown.MatchString(result.Stderr):
		plan.Deferred = runner.Hint(errors.New(packages.AptErrors(result)), "check the name and the host's sources, or add update_cache: true")
		return nil
	case result.Exit != 0:
		return fmt.Errorf("apt-get cannot %s: %s", change.Summary, packages.AptErrors(result))
	case idle:
		return a.checkMinimums(db)
	}
	values.add(result) // what check mode returns
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		values.managerOutput = managerOutput{}
		runner.Progress(ctx, "apt-get %s", change.Summary)
		command := withPolicy(packages.Apt.Command(append(a.options(), operation...)...), a.PolicyRCD)
		after, err := transact(ctx, h, command, db, &values.managerOutput)
		if tooOld := a.checkMinimums(after); tooOld != nil && (err == nil || errors.Is(err, runner.ErrUnchanged)) {
			return tooOld
		}
		return err
	}
	plan.Add(change)
	return nil
}

func (a aptArgs) checkMinimums(db packages.Database) error {
	for _, spec := range a.Name {
		parsed := packages.ParseSpec(spec)
		if strings.ContainsAny(parsed.Operator, "<>") && wantedState(a.State) != "absent" && db.Has(parsed.Name) && !db.Has(spec) {
			return fmt.Errorf("the newest %s in the host's sources does not satisfy %s", parsed.Name, spec)
		}
	}
	return nil
}
