package command

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

func playFlags() []cli.Flag {
	return append([]cli.Flag{
		repeated("inventory", "read `SOURCE`: a file, a folder or \"host1,host2,\"", "inventory-file", "i"),
		text("limit", "run only on the hosts of `PATTERN` or @FILE", "l"),
		repeated("extra-vars", "set `VARS`: \"a=1 b=2\", YAML, JSON or @FILE", "e"),
		repeated("module-path", "look for modules in `FOLDERS` first, with colons between them", "M"),
		repeated("tags", "run only tasks with these `TAGS`", "t"),
		repeated("skip-tags", "leave out tasks with these `TAGS`"),
		text("start-at-task", "begin at the task called `NAME`"),
		toggle("step", "ask before each task"),
		toggle("check", "change nothing; show what would change", "C"),
		toggle("diff", "show how files change", "D"),
		text("forks", fmt.Sprintf("work on `N` hosts at a time (default: %d)", runner.DefaultForks), "f"),
		toggle("force-handlers", "run notified handlers on failed hosts too"),
		toggle("allow-quorum-loss", "disrupt a server even if etcd cannot spare it"),
		text("connection", "reach hosts by `KIND`: ssh or local", "c"),
		text("user", "log in as `USER`", "u"),
		text("private-key", "log in with the key in `FILE`", "key-file"),
		toggle("ask-pass", "ask for the SSH password", "k"),
		text("connection-password-file", "get the SSH password from `FILE`", "conn-pass-file"),
		text("timeout", "give up connecting after `SECONDS`", "T"),
		text("ssh-common-args", "use these ssh `OPTIONS`, such as \"-J bastion\""),
		text("ssh-extra-args", "use these ssh `OPTIONS` too"),
		toggle("accept-new-host-keys", "trust and save the keys of unknown hosts"),
		toggle("become", "run tasks with sudo", "b"),
		text("become-method", "become by `METHOD`, which must be sudo"),
		text("become-user", "become `USER` instead of root"),
		toggle("ask-become-pass", "ask for the sudo password", "K"),
		text("become-password-file", "get the sudo password from `FILE`", "become-pass-file"),
		toggle("verbose", "show returned values and skipped tasks", "v"),
		&cli.StringFlag{Name: "output", Value: "text", Usage: "print `FORMAT`: text or json"},
		repeated("report", "also write `FILE`: a page (.html) or JUnit (.xml)"),
		toggle("list-hosts", "list each play's hosts, and run nothing"),
		toggle("list-tasks", "list each play's tasks, and run nothing"),
		toggle("list-tags", "list the tags of each play's tasks, and run nothing"),
		toggle("syntax-check", "check the playbooks, and run nothing"),
		toggle("flush-cache", "no effect: no facts are kept between runs"),
		text("scp-extra-args", "no effect: `OPTIONS` for scp, which is not used"),
		text("sftp-extra-args", "no effect: `OPTIONS` for sftp, which is not used"),
	}, projectFlags()...)
}

// playOptions is everything about a run that the command line alone decides.
func playOptions(c *cli.Context) (runner.Options, error) {
	options, flagsErr := flagOptions(c)
	options, err := withOperands(c, options)
	return options, errors.Join(flagsErr, err)
}

var connections = []string{"ssh", "local", "smart", "paramiko", "paramiko_ssh"}

func flagOptions(c *cli.Context) (runner.Options, error) {
	forks, forksErr := positive(c, "forks")
	seconds, timeoutErr := positive(c, "timeout")
	errs := []error{forksErr, timeoutErr, oneOf(c, "output", "text", "json")}
	if c.IsSet("become-method") && strings.TrimPrefix(c.String("become-method"), "ansible.builtin.") != "sudo" {
		errs = append(errs, oneOf(c, "become-method", "sudo"))
	}
	if c.IsSet("connection") && !slices.Contains(connections, strings.TrimPrefix(c.String("connection"), "ansible.builtin.")) {
		errs = append(errs, diag.Hint(fmt.Errorf("--connection cannot be %q", c.String("connection")), "use ssh or local; check mode is -C"))
	}
	// An unset shell variable must not widen a run to every host or task.
	for name, given := range map[string]string{
		"limit": c.String("limit"), "tags": strings.Join(tags(c, "tags"), ""), "start-at-task": c.String("start-at-task"),
	} {
		if c.IsSet(name) && strings.TrimSpace(given) == "" {
			errs = append(errs, diag.Hint(fmt.Errorf("--%s is empty", name), "leave the flag out to run everything"))
		}
	}
	return runner.Options{
		Limit:             c.String("limit"),
		ExtraVars:         c.StringSlice("extra-vars"),
		Tags:              tags(c, "tags"),
		SkipTags:          tags(c, "skip-tags"),
		StartAtTask:       c.String("start-at-task"),
		Step:              c.Bool("step"),
		Check:             c.Bool("check"),
		ReadOnly:          c.Command.Name == "plan",
		Diff:              c.Bool("diff"),
		Forks:             forks,
		Verbosity:         c.Count("verbose"),
		ForceHandlers:     c.Bool("force-handlers"),
		User:              c.String("user"),
		PrivateKey:        c.String("private-key"),
		SSHArgs:           strings.TrimSpace(c.String("ssh-common-args") + " " + c.String("ssh-extra-args")),
		ConnectTimeout:    time.Duration(seconds) * time.Second,
		AcceptNewHostKeys: c.Bool("accept-new-host-keys"),
		Become:            c.Bool("become"),
		BecomeUser:        c.String("become-user"),
	}, errors.Join(errs...)
}

func tags(c *cli.Context, flag string) []string {
	var all []string
	for tag := range strings.SplitSeq(strings.Join(c.StringSlice(flag), ","), ",") {
		if tag = strings.TrimSpace(tag); tag != "" {
			all = append(all, tag)
		}
	}
	return all
}

// positive returns 0 for a flag that is not given.
func positive(c *cli.Context, flag string) (int, error) {
	if !c.IsSet(flag) {
		return 0, nil
	}
	n, err := strconv.ParseInt(c.String(flag), 10, 32)
	if err != nil || n < 1 {
		return 0, diag.Hint(fmt.Errorf("--%s cannot be %q", flag, c.String(flag)), "give a whole number, 1 or more")
	}
	return int(n), nil
}

// modulePath lists the folders of --module-path. As in Ansible, the last flag's come first.
func modulePath(c *cli.Context) (folders []string) {
	for _, list := range slices.Backward(c.StringSlice("module-path")) {
		for _, folder := range filepath.SplitList(list) {
			if absolute, err := filepath.Abs(folder); err == nil && folder != "" {
				folders = append(folders, absolute)
			}
		}
	}
	return folders
}
