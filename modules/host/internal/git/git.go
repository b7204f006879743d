// Package git holds the module that keeps a checkout on a host, with the host's git.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("git", "Keeps a checkout of a Git repository at a version.", planGit).
			Returning(gitValues{}),
	}
}

type gitArgs struct {
	Repo             string      `yaml:"repo" aliases:"name" required:"true" doc:"The repository's address, as the host reaches it. A user and password in an http or https one are not saved in the checkout."`
	Dest             string      `yaml:"dest" doc:"The checkout's folder. Required unless clone is false."`
	Version          string      `yaml:"version" default:"HEAD" doc:"A branch, a tag, a commit, or HEAD for the repository's default branch."`
	Remote           string      `yaml:"remote" default:"origin" doc:"What the checkout calls the repository."`
	Refspec          string      `yaml:"refspec" doc:"More to fetch, for a version that is on no branch or tag."`
	Clone            bool        `yaml:"clone" default:"true" doc:"Make the checkout if it is missing."`
	Update           bool        `yaml:"update" default:"true" doc:"Bring a checkout that exists to the version."`
	Force            bool        `yaml:"force" doc:"Discard edits of tracked files, and overwrite untracked ones that are in the way."`
	Depth            int         `yaml:"depth" doc:"Fetch only this many commits, of the version alone."`
	SingleBranch     bool        `yaml:"single_branch" doc:"Fetch only the version."`
	Recursive        bool        `yaml:"recursive" default:"true" doc:"Check out submodules too."`
	KeyFile          string      `yaml:"key_file" doc:"The SSH key on the host."`
	SSHOpts          string      `yaml:"ssh_opts" doc:"Options for the host's ssh."`
	AcceptHostkey    bool        `yaml:"accept_hostkey" doc:"Accept any SSH host key."`
	AcceptNewHostkey bool        `yaml:"accept_newhostkey" doc:"Accept the SSH host key of a server that is not known yet."`
	Umask            hostfs.Mode `yaml:"umask" doc:"The umask for what git writes, as in \"0027\"."`
	Executable       string      `yaml:"executable" default:"git" doc:"The program."`
}

func (a gitArgs) Validate() error {
	switch {
	case a.Dest == "" && a.Clone:
		return errors.New("give dest, unless clone is false")
	case a.Repo == "" || a.Repo[0] == '-':
		return errors.New("repo is not the address of a repository")
	case strings.Trim(string(a.Umask), "01234567") != "":
		return fmt.Errorf("umask %q is not an octal number", a.Umask)
	case a.AcceptHostkey && a.AcceptNewHostkey:
		return errors.New("give accept_hostkey or accept_newhostkey, not both")
	case a.Version == "" || a.Version[0] == '-':
		return fmt.Errorf("%q is not a version", a.Version)
	case strings.HasPrefix(a.Refspec, "-"):
		return fmt.Errorf("%q is not a refspec", a.Refspec)
	}
	return hostcmd.CheckName("remote", a.Remote)
}

type gitValues struct {
	Before            *string `yaml:"before"`
	After             string  `yaml:"after"`
	RemoteURLChanged  bool    `yaml:"remote_url_changed"`
	SubmodulesChanged bool    `yaml:"submodules_changed,omitempty"`
}

func planGit(ctx context.Context, h runner.Reader, a gitArgs) (runner.Plan, error) {
	s := newSession(h, a)
	result, err := h.Read(ctx, s.command(observeScript, true, nil))
	if err == nil && result.Exit == hostcmd.NotInstalled {
		return hostcmd.Lacking(a.Executable), nil
	}
	if err := cmp.Or(err, runner.ExitError(runner.Command{Script: observeScript}, result)); err != nil {
		return runner.Plan{}, err
	}
	have, values := parseCheckout(result.Stdout), &gitValues{}
	plan := runner.Plan{Values: values}
	if have.commit != "" {
		values.Before, values.After = &have.commit, have.commit
	}
	cloned := have.commit != "" && !have.unfinished
	switch {
	case cloned && !a.Update:
		return plan, nil
	case have.occupied && a.Clone:
		return plan, runner.Hint(fmt.Errorf("%s is neither empty nor a checkout", a.Dest), "choose another dest, or move what is there")
	case have.edited && !a.Force:
		// Playbooks written for Ansible look for these words in msg.
		return plan, runner.Hint(fmt.Errorf("Local modifications exist in the destination: %s", a.Dest), //nolint:staticcheck // see above
			"commit or stash them, or set force to discard them")
	}
	want, err := s.resolve(ctx, h, have)
	if err != nil {
		return plan, err
	}
	values.After = cmp.Or(want.commit, a.Version)
	if have.commit == "" && !a.Clone {
		return plan, nil
	}
	values.RemoteURLChanged = have.url != "" && !sameRepository(have.url, s.url)
	if change, needed := s.change(have, want, values); needed {
		plan.Add(change)
	}
	return plan, nil
}

func (s session) change(have checkout, want target, values *gitValues) (change runner.Change, needed bool) {
	untidy := have.edited || have.unfinished || have.staleSubmodules && s.Recursive || have.url == "" || values.RemoteURLChanged
	change = runner.Change{Summary: fmt.Sprintf("check out %s of %s in %s", s.Version, s.url, s.Dest), Path: s.Dest,
		Before: have.commit + "\n", After: values.After + "\n",
		// Moving to another branch at the same commit alters no file.
		Passive: !untidy && want.commit == have.commit}
	if have.edited {
		change.Summary += ", discarding edits"
	}
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		runner.Progress(ctx, "fetching %s", s.url)
		command := s.update(have, want)
		result, err := h.Exec(ctx, command)
		if err != nil {
			return err
		}
		for line := range strings.Lines(result.Stdout) {
			switch word, text, _ := strings.Cut(strings.TrimSpace(line), " "); word {
			case "warn":
				h.Warn("%s: %s", s.Dest, text)
			case "submodules":
				values.SubmodulesChanged = true
			case "commit":
				values.After = text
			}
		}
		if err := runner.ExitError(command, result); err != nil || untidy || values.After != have.commit {
			return err
		}
		return runner.ErrUnchanged
	}
	return change, !change.Passive || want.branch != have.branch && want.ref != ""
}
