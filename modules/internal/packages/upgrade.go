package packages

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// Upgrade brings all of a host's packages to their newest versions, but for some. It removes none, and sets no hold.
type Upgrade struct {
	Database
	// Except are patterns of names.
	Except []string
}

func (u Upgrade) keeps(name string) bool {
	return slices.ContainsFunc(u.Except, func(pattern string) bool { return glob(pattern, name) })
}

// args hold a package back from apt by asking for the version that it has.
func (u Upgrade) args(verb string, options ...string) []string {
	if u.Manager != Apt {
		return slices.Concat([]string{verb, "--setopt=best=false"}, options, lists.Map(u.Except, func(pattern string) string { return "--exclude=" + pattern }))
	}
	kept := lists.Where(u.Packages, func(p Package) bool { return p.Installed() && u.keeps(p.Name) })
	return slices.Concat(keepConfigs, options, []string{"--with-new-pkgs", "--only-upgrade", "--no-remove", verb, "--"},
		lists.Map(kept, func(p Package) string { return p.Name + ":" + p.Arch + "=" + p.Version }))
}

// Forecast lists the packages that would change, each as its name and version. With apt, it goes by the index that the host has.
func (u Upgrade) Forecast(ctx context.Context, h runner.Reader) (before, after []string, err error) {
	if u.Manager != Apt {
		after, err = u.forecastDnf(ctx, h)
		return nil, after, err
	}
	result, err := h.Read(ctx, Simulate(u.args("upgrade")...))
	if err != nil {
		return nil, nil, err
	} else if result.Exit != 0 {
		return nil, nil, fmt.Errorf("apt-get cannot upgrade: %s", AptErrors(result))
	}
	before, after = Simulated(result.Stdout)
	if moved := lists.Where(before, func(line string) bool { return u.keeps(line[:strings.IndexAny(line, ": ")]) }); len(moved) > 0 {
		return nil, nil, fmt.Errorf("apt-get would change %s, which must stay", strings.Join(moved, ", "))
	}
	return before, after, nil
}

// forecastDnf keeps of the newer versions those that dnf can install: check-update does not look at what they need.
func (u Upgrade) forecastDnf(ctx context.Context, h runner.Reader) ([]string, error) {
	command, err := egress.Proxied(ctx, h, u.Manager.Command(u.args("check-update", "--quiet")...))
	if err != nil {
		return nil, err
	}
	updates, err := ReadUpdates(ctx, h, command)
	if err != nil || len(updates) == 0 {
		return nil, err
	}
	command.Args = u.Manager.Command(u.args("upgrade", "--assumeno")...).Args
	result, err := h.Read(ctx, command)
	if err != nil || !strings.Contains(result.Stdout, "Transaction Summary") {
		return nil, cmp.Or(err, runner.ExitError(command, result))
	}
	solved, _, _ := strings.Cut(result.Stdout, "Skipping packages")
	words := strings.Fields(solved)
	return lists.Where(updates, func(update string) bool {
		name := strings.Fields(update)[0]
		return slices.Contains(words, strings.TrimSuffix(name, path.Ext(name)))
	}), nil
}

// interrupted means that an earlier run of dpkg has left work.
func (u Upgrade) interrupted() bool {
	return slices.ContainsFunc(u.Packages, func(p Package) bool { return p.Status != "installed" && p.Status != "config-files" })
}

// Download refreshes the index and fetches the packages. Unlike apt-get by itself, it fails if a source does not answer.
func (u Upgrade) Download(ctx context.Context, h runner.Writer) error {
	if u.Manager != Apt {
		return do(ctx, h, u.Manager.Command(u.args("upgrade", "--refresh", "--downloadonly")...))
	}
	if err := do(ctx, h, Apt.Command("-oAPT::Update::Error-Mode=any", "update")); err != nil || u.interrupted() {
		return err // apt-get would refuse to download
	}
	return do(ctx, h, Apt.Command(u.args("upgrade", "--download-only")...))
}

// Install first finishes what an earlier run of dpkg has left.
func (u Upgrade) Install(ctx context.Context, h runner.Writer) error {
	upgrade := u.Manager.Command(u.args("upgrade")...)
	if !u.interrupted() {
		return do(ctx, h, upgrade)
	}
	return do(ctx, h, runner.Command{Args: finishDpkg, Env: upgrade.Env}, upgrade)
}

func do(ctx context.Context, h runner.Writer, commands ...runner.Command) error {
	for _, command := range commands {
		proxied, err := egress.Proxied(ctx, h.Reader, command)
		if err != nil {
			return err
		}
		if err := h.Do(ctx, proxied); err != nil {
			return err
		}
	}
	return nil
}
