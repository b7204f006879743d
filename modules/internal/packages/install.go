package packages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/internal/egress"
	"example.com/runner/runner"
)

// Install plans the installation of the specs that are missing: one change, or none. It removes nothing.
func (db Database) Install(specs ...string) ([]runner.Change, error) {
	return db.install(specs, "--no-remove")
}

// Replace is Install, but apt may remove the packages that conflict with the new ones.
func (db Database) Replace(specs ...string) ([]runner.Change, error) { return db.install(specs) }

func (db Database) install(specs []string, aptOptions ...string) ([]runner.Change, error) {
	missing := db.Missing(specs...)
	if len(missing) == 0 {
		return nil, nil
	}
	list := strings.Join(missing, ", ")
	if db.Manager == "" {
		return nil, runner.Hint(fmt.Errorf("cannot install %s: %w", list, ErrNoManager), "install it with the host's own package manager")
	}
	return []runner.Change{{Summary: "install " + list, Apply: func(ctx context.Context, h runner.Writer) error {
		runner.Progress(ctx, "installing %s", list)
		if db.Manager == Apt {
			return installWithApt(ctx, h, aptOptions, missing)
		}
		return do(ctx, h, db.Manager.Command(append([]string{"install"}, missing...)...))
	}}}, nil
}

// A first failure is usually an index that is empty or stale, or an earlier run cut short inside dpkg.
func installWithApt(ctx context.Context, h runner.Writer, options, specs []string) error {
	install, err := egress.Proxied(ctx, h.Reader, Apt.Command(slices.Concat(keepConfigs, options, []string{"--no-install-recommends", "install", "--"}, specs)...))
	if err != nil {
		return err
	}
	if result, err := h.Exec(ctx, install); err != nil || result.Exit == 0 {
		return err
	}
	finish := runner.Command{Args: finishDpkg, Env: install.Env}
	for _, remedy := range []runner.Command{finish, {Args: Apt.Command("update").Args, Env: install.Env}} {
		// One broken repository fails an update that still helps, so only the installation is judged.
		if _, err := h.Exec(ctx, remedy); err != nil {
			return err
		}
	}
	return h.Do(ctx, install)
}

var finishDpkg = []string{"dpkg", "--force-confold", "--configure", "--pending"}

var keepConfigs = []string{"-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold"}

// Command runs the manager so that it asks nothing, speaks English and waits for its lock.
func (m Manager) Command(args ...string) runner.Command {
	if m != Apt {
		return runner.Command{Args: append([]string{string(m), "-y"}, args...), Env: map[string]string{"LC_ALL": "C"}}
	}
	return runner.Command{
		Args: append([]string{"apt-get", "-y", "-q", "-o", "DPkg::Lock::Timeout=120"}, args...),
		// Ubuntu's needrestart would restart services, containerd among them, behind the quorum guard's back.
		Env: map[string]string{"LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_MODE": "l"},
	}
}
