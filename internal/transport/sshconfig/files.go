package sshconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kevinburke/ssh_config"

	"example.com/runner/internal/diag"
)

const (
	systemFile = "/etc/ssh/ssh_config"
	// askTimeout allows for Match exec and for canonical names, which need DNS.
	askTimeout   = 30 * time.Second
	deepestFiles = 16
)

// configured returns the command line's options followed by the files'.
func configured(ctx context.Context, host string, line *commandLine) (options, error) {
	files := []string{filepath.Join(home(), ".ssh", "config"), systemFile}
	if line.file == "none" {
		files = nil
	} else if line.file != "" {
		files = []string{expandHome(line.file)}
		if _, err := os.Stat(files[0]); err != nil {
			return nil, fmt.Errorf("SSH configuration: %w", err)
		}
	}
	var config flattened
	for _, file := range files {
		if err := config.read(file, file == systemFile, "Host *", 0); err != nil {
			return nil, fmt.Errorf("SSH configuration: %w", err)
		}
	}
	// Running ssh costs as much as a login, and distributions ship a file that says nothing else of note.
	matters := len(line.unknown) > 0 || slices.ContainsFunc(config.keywords, func(k string) bool { return k != "hashknownhosts" })
	program, missing := exec.LookPath("ssh")
	var found options
	var err error
	if matters && missing == nil {
		found, err = askOpenSSH(ctx, program, host, line, files)
	} else {
		found, err = config.lookUp(host, matters)
	}
	if err != nil {
		return nil, err
	}
	for _, keyword := range append(config.keywords, "hostname") {
		values := found[keyword]
		if keyword == "identityfile" && len(line.options[keyword]) > 0 && slices.Contains(values, "~/.ssh/id_ecdsa_sk") {
			continue // ssh's defaults, which a named key replaces
		}
		if keyword == "hostname" && len(line.options[keyword]) > 0 && matters && missing == nil {
			line.options[keyword] = nil // ssh has expanded it
		}
		line.options.merge(keyword, values...)
	}
	return line.options, nil
}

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
	return found, nil
}

// flattened is configuration files with their includes in place and only the keywords that we
// understand. The library would look for includes in the wrong home, and misreads tabs.
type flattened struct {
	text     strings.Builder
	keywords []string
	// beyondLibrary is the first line that the library would reject or get wrong.
	beyondLibrary error
}

func (f *flattened) read(file string, system bool, block string, depth int) error {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if depth > deepestFiles {
		return fmt.Errorf("%s: Include goes round in a circle", file)
	}
	outer := block
	fmt.Fprintln(&f.text, block)
	for i, text := range strings.Split(string(content), "\n") {
		keyword, value := splitOption(text)
		keyword = strings.ToLower(keyword)
		switch {
		case keyword == "host" || keyword == "match":
			block = "Host " + strings.Join(strings.Fields(strings.ReplaceAll(value, `"`, "")), " ")
			if keyword == "match" && strings.EqualFold(value, "all") {
				block = "Host *"
			} else if keyword == "match" || outer != "Host *" {
				block = "Host !*"
				if f.beyondLibrary == nil {
					f.beyondLibrary = diag.Errorf(diag.Pos{File: file, Line: i + 1}, "only OpenSSH can tell where %q applies", strings.TrimSpace(text))
				}
			}
			fmt.Fprintln(&f.text, block)
		case keyword == "include":
			if err := f.include(value, system, block, depth); err != nil {
				return err
			}
			fmt.Fprintln(&f.text, block)
		case slices.Contains(understood, keyword):
			fmt.Fprintln(&f.text, keyword, value)
			if !slices.Contains(f.keywords, keyword) {
				f.keywords = append(f.keywords, keyword)
			}
		}
	}
	return nil
}

func (f *flattened) include(value string, system bool, block string, depth int) error {
	patterns, err := splitWords(value)
	if err != nil {
		return fmt.Errorf("Include %s: %w", value, err) //nolint:staticcheck // a keyword
	}
	for _, pattern := range patterns {
		if pattern = expandHome(pattern); !filepath.IsAbs(pattern) && system {
			pattern = filepath.Join(filepath.Dir(systemFile), pattern)
		} else if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(home(), ".ssh", pattern)
		}
		files, _ := filepath.Glob(pattern) // a malformed pattern matches nothing, as for ssh
		for _, file := range files {
			if info, err := os.Stat(file); err == nil && info.IsDir() {
				continue
			}
			if err := f.read(file, system, block, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *flattened) lookUp(host string, matters bool) (options, error) {
	if matters && f.beyondLibrary != nil {
		return nil, diag.Hint(f.beyondLibrary, "install the OpenSSH client, or name a simpler file with -F in ansible_ssh_common_args")
	}
	config, err := ssh_config.Decode(strings.NewReader(f.text.String()))
	if err != nil {
		return nil, fmt.Errorf("SSH configuration: %w", err)
	}
	found := options{}
	for _, block := range config.Hosts {
		if !block.Matches(host) {
			continue
		}
		for _, node := range block.Nodes {
			if setting, ok := node.(*ssh_config.KV); ok {
				found.merge(setting.Key, setting.Value)
			}
		}
	}
	return found, nil
}
