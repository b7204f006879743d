package system

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

type dnfArgs struct {
	Name           []string      `yaml:"name" aliases:"pkg" doc:"Packages: jq, jq-1.6, jq >= 1.6, @group, an .rpm file or URL, or * with state latest."`
	State          string        `yaml:"state" default:"present" choices:"present,installed,latest,absent,removed" doc:"What must hold for the packages."`
	UpdateCache    bool          `yaml:"update_cache" aliases:"expire-cache" doc:"Refresh the repositories' metadata. This alone is no change."`
	Autoremove     bool          `yaml:"autoremove" doc:"Remove dependencies that nothing needs any more."`
	AllowDowngrade bool          `yaml:"allow_downgrade" doc:"Install the named version even if a newer one is installed."`
	LockTimeout    time.Duration `yaml:"lock_timeout" doc:"Makes no difference: dnf waits for its lock."`
	dnfOptions
}

// dnfOptions are the arguments that no other package manager has.
type dnfOptions struct {
	EnableRepo      []string `yaml:"enablerepo" doc:"Repositories to use for this task only."`
	DisableRepo     []string `yaml:"disablerepo" doc:"Repositories to leave out for this task only."`
	Exclude         []string `yaml:"exclude" doc:"Packages to leave alone."`
	DisableExcludes string   `yaml:"disable_excludes" doc:"Ignore the configured excludes of all, main or one repository."`
	DisableGPGCheck bool     `yaml:"disable_gpg_check" doc:"Accept packages whose signature cannot be checked."`
	AllowErasing    bool     `yaml:"allowerasing" doc:"Remove packages that are in the way."`
	InstallWeakDeps *bool    `yaml:"install_weak_deps" doc:"Install recommended packages. Default: as the host is configured."`
	NoBest          bool     `yaml:"nobest" doc:"Settle for an older version if the newest cannot be installed."`
	SkipBroken      bool     `yaml:"skip_broken" doc:"Leave out packages whose dependencies cannot be met."`
	Security        bool     `yaml:"security" doc:"With state latest, take only security updates."`
	UseBackend      string   `yaml:"use_backend" default:"auto" choices:"auto,dnf,dnf4,dnf5,yum,yum4" doc:"Makes no difference: the host's dnf is used, or else its yum."`
	UpdateOnly      bool     `yaml:"update_only" doc:"With state latest, leave out the packages that are not installed."`
	Bugfix          bool     `yaml:"bugfix" doc:"With state latest, take only updates that fix bugs."`
	EnablePlugin    []string `yaml:"enable_plugin" doc:"Plugins to use for this task only."`
	DisablePlugin   []string `yaml:"disable_plugin" doc:"Plugins to leave out for this task only."`
	ConfFile        string   `yaml:"conf_file" doc:"Another configuration file on the host."`
	Releasever      string   `yaml:"releasever" doc:"The release to take packages from."`
	CacheOnly       bool     `yaml:"cacheonly" doc:"Download no metadata."`
}

func (a dnfArgs) Validate() error {
	if slices.Contains(a.Name, "*") && a.State != "latest" {
		return errors.New("the name * needs state latest")
	}
	return checkSpecs(a.Name)
}

type dnfValues struct {
	RC      int      `yaml:"rc"`
	Results []string `yaml:"results"`
	Msg     string   `yaml:"msg"`
	managerOutput
}

func planDnf(ctx context.Context, h runner.Reader, a dnfArgs) (runner.Plan, error) {
	db, err := packages.Read(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	return a.plan(ctx, h, db)
}

func (a dnfArgs) plan(ctx context.Context, h runner.Reader, db packages.Database) (runner.Plan, error) {
	if db.Manager != packages.Dnf && db.Manager != packages.Yum {
		return runner.Plan{}, wrongManager(db, "dnf")
	}
	values := &dnfValues{}
	plan := runner.Plan{Values: values}
	inFiles, err := readRPMFiles(ctx, h, keep(a.Name, isRPMFile), &plan)
	if err != nil || plan.Deferred != nil {
		return plan, err
	}
	if a.UpdateCache {
		plan.Add(runner.Change{Summary: "refresh the package metadata", Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
			if err := h.Do(ctx, a.command(db, "clean", "expire-cache")); err != nil {
				return err
			}
			return runner.ErrUnchanged
		}})
	}
	for _, step := range a.steps(db, inFiles) {
		change := step.describe()
		if step.verb == "upgrade" {
			if change.After, err = a.readUpdates(ctx, h, db, step.specs); err != nil {
				return plan, err
			}
			if change.Opaque = change.After == ""; change.Opaque && !a.UpdateCache {
				continue
			}
		}
		change.Apply = func(ctx context.Context, h runner.Writer) error {
			runner.Progress(ctx, "%s %s", db.Manager, change.Summary)
			after, err := transact(ctx, h, a.command(db, step.verb, step.specs...), db, &values.managerOutput)
			values.Results = slices.Concat(values.Results, onlyIn(after, db, "Installed: "), onlyIn(db, after, "Removed: "))
			if err != nil && !errors.Is(err, runner.ErrUnchanged) {
				values.RC = 1
			}
			db = after
			return err
		}
		plan.Add(change)
	}
	if !slices.ContainsFunc(plan.Changes, func(change runner.Change) bool { return !change.Passive }) {
		values.Msg = "Nothing to do" // playbooks look for these words
	}
	return plan, nil
}

type dnfStep struct {
	verb  string
	specs []string
}

// describe is opaque for what rpm's list of packages cannot show: groups, modules, paths and orphans.
func (s dnfStep) describe() runner.Change {
	change := runner.Change{Summary: strings.TrimSpace(s.verb + " " + strings.Join(s.specs, ", ")), Path: "packages"}
	known := keep(s.specs, func(spec string) bool { return !isIndirect(spec) })
	if change.Opaque = len(known) == 0; s.verb == "remove" {
		change.Before = lists.Lines(known)
	} else {
		change.After = lists.Lines(known)
	}
	return change
}

func isRPMFile(spec string) bool { return strings.HasSuffix(spec, ".rpm") }

func isIndirect(spec string) bool { return spec[0] == '@' || spec[0] == '/' && !isRPMFile(spec) }

// steps decides what dnf must do. inFiles has the full name of the package in each .rpm file.
func (a dnfArgs) steps(db packages.Database, inFiles map[string]string) []dnfStep {
	var install, upgrade, remove []string
	state := wantedState(a.State)
	for _, spec := range a.Name {
		name, isFile := inFiles[spec]
		if !isFile {
			name = spec
		}
		switch {
		case state == "absent":
			if db.Has(name) || isIndirect(name) {
				remove = append(remove, name)
			}
		case db.Provides(name):
			if state == "latest" && !isFile {
				upgrade = append(upgrade, spec)
			}
		case state == "latest" && a.UpdateOnly, !a.AllowDowngrade && hasNewer(db, name):
		default:
			install = append(install, spec)
		}
	}
	steps := slices.DeleteFunc([]dnfStep{{"remove", remove}, {"install", install}, {"upgrade", upgrade}},
		func(s dnfStep) bool { return len(s.specs) == 0 })
	if a.Autoremove && len(a.Name) == 0 {
		steps = append(steps, dnfStep{verb: "autoremove"})
	}
	return steps
}

// hasNewer reports whether a spec such as jq-1.5 names an older version of an installed package.
func hasNewer(db packages.Database, spec string) bool {
	if parsed := packages.ParseSpec(spec); parsed.Operator == "=" {
		return db.Has(parsed.Name + ">" + parsed.Version)
	}
	return slices.ContainsFunc(db.Packages, func(p packages.Package) bool {
		version, named := strings.CutPrefix(strings.TrimSuffix(spec, "."+p.Arch), p.Name+"-")
		return named && version != "" && version[0] >= '0' && version[0] <= '9' &&
			!strings.HasPrefix(p.Name, "kernel") && // kernels are installed side by side
			db.Has(p.Name+">"+strings.TrimRight(version, ".*"))
	})
}

func (a dnfArgs) command(db packages.Database, verb string, specs ...string) runner.Command {
	var args []string
	// The order counts: "disable all, then enable one".
	for _, repo := range a.DisableRepo {
		args = append(args, "--disablerepo="+repo)
	}
	for _, repo := range a.EnableRepo {
		args = append(args, "--enablerepo="+repo)
	}
	for _, spec := range a.Exclude {
		args = append(args, "--exclude="+spec)
	}
	for _, plugin := range a.DisablePlugin {
		args = append(args, "--disableplugin="+plugin)
	}
	for _, plugin := range a.EnablePlugin {
		args = append(args, "--enableplugin="+plugin)
	}
	updates := verb == "upgrade" || verb == "check-update"
	adds := verb == "install" || verb == "upgrade"
	args = append(append(args, verb), flags(map[string]bool{
		"--disableexcludes=" + a.DisableExcludes: a.DisableExcludes != "",
		"--nogpgcheck":                           a.DisableGPGCheck,
		"--allowerasing":                         adds && a.AllowErasing,
		"--nobest":                               adds && a.NoBest,
		"--skip-broken":                          adds && a.SkipBroken,
		"--security":                             updates && a.Security,
		"--bugfix":                               updates && a.Bugfix,
		"--cacheonly":                            a.CacheOnly,
		"--config=" + a.ConfFile:                 a.ConfFile != "",
		"--releasever=" + a.Releasever:           a.Releasever != "",

		fmt.Sprint("--setopt=install_weak_deps=", isTrue(a.InstallWeakDeps)): adds && a.InstallWeakDeps != nil,
		fmt.Sprint("--setopt=clean_requirements_on_remove=", a.Autoremove):   verb == "remove",
	})...)
	return db.Manager.Command(append(args, specs...)...)
}

// readUpdates lists the newer versions that the repositories offer.
func (a dnfArgs) readUpdates(ctx context.Context, h runner.Reader, db packages.Database, specs []string) (string, error) {
	updates, err := packages.ReadUpdates(ctx, h, a.command(db, "check-update", append([]string{"--quiet"}, specs...)...))
	return lists.Lines(updates), err
}

func readRPMFiles(ctx context.Context, h runner.Reader, files []string, plan *runner.Plan) (map[string]string, error) {
	names := map[string]string{}
	for _, file := range files {
		query := runner.Command{Args: []string{"rpm", "-qp", "--nosignature", "--qf", "%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}", "--", file},
			Env: map[string]string{"LC_ALL": "C"}}
		result, err := h.Read(ctx, query)
		if err != nil {
			return nil, err
		}
		if err := runner.ExitError(query, result); err != nil && strings.Contains(result.Stderr, "No such file") {
			plan.Deferred = fmt.Errorf("%s is not on the host", file)
		} else if err != nil {
			return nil, err
		}
		names[file] = result.Stdout
	}
	return names, nil
}

func onlyIn(db, other packages.Database, label string) []string {
	fullName := func(p packages.Package) string { return p.Name + "-" + p.Version + "." + p.Arch }
	known := map[string]bool{}
	for _, p := range other.Packages {
		known[fullName(p)] = true
	}
	var names []string
	for _, p := range db.Packages {
		if !known[fullName(p)] {
			names = append(names, label+fullName(p))
		}
	}
	return names
}
