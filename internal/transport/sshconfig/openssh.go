package sshconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// askTimeout allows for Match exec and for canonical names, which need DNS.
const askTimeout = 30 * time.Second

// askOpenSSH lets the user's ssh evaluate its configuration.
func askOpenSSH(ctx context.Context, program, host string, line *commandLine, files []string) (options, error) {
	args := []string{"-G", "-T"}
	switch {
	case files == nil:
		args = append(args, "-F", "none")
	case line.file != "":
		args = append(args, "-F", files[0])
	case home() != accountHome():
		for _, file := range append(files, os.DevNull) {
			if _, err := os.Stat(file); err == nil {
				args = append(args, "-F", file)
				break
			}
		}
	}
	// These decide which Match blocks apply.
	for _, option := range [][2]string{{"user", "-l"}, {"port", "-p"}, {"hostname", "-oHostName="}, {"canonicalizehostname", "-oCanonicalizeHostname="}} {
		if value := line.options.get(option[0]); value != "" {
			args = append(args, option[1]+value)
		}
	}
	for _, option := range line.unknown {
		args = append(args, "-o", option)
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, append(args, "--", host)...)
	var complaint bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	output, err := cmd.Output()
	if err != nil {
		if said := strings.Join(strings.Fields(complaint.String()), " "); said != "" {
			err = errors.New(said)
		}
		return nil, fmt.Errorf("SSH configuration: ssh -G %s: %w", host, err)
	}
	found := options{}
	for text := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimRight(text, "\r\n"), " ")
		found.add(keyword, value)
	}
	if own := accountHome() + "/.ssh/known_hosts"; found.get("userknownhostsfile") == own+" "+own+"2" {
		delete(found, "userknownhostsfile") // the default, which we take from $HOME
	}
	return found, nil
}

// defaultKeyFiles knows ssh's own list, new or old, by two files that nobody would name together.
func defaultKeyFiles(files []string) bool {
	both := func(a, b string) bool { return slices.Contains(files, a) && slices.Contains(files, b) }
	return both("~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519_sk") || both("~/.ssh/id_dsa", "~/.ssh/id_ecdsa")
}
