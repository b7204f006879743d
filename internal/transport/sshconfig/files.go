package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kevinburke/ssh_config"

	"example.com/runner/internal/diag"
)

const (
	systemFile   = "/etc/ssh/ssh_config"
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
	found, err := config.evaluate(ctx, host, line, files)
	if err != nil {
		return nil, err
	}
	// ssh -G also prints its defaults, which we must not take for somebody's choice.
	for _, keyword := range append(config.keywords, "hostname") {
		if values := found[keyword]; keyword != "identityfile" || !defaultKeyFiles(values) {
			line.options.merge(keyword, values...)
		}
	}
	return line.options, nil
}

// tuning are the keywords that distributions set for everyone, and that the library reads right.
var tuning = strings.Fields("hashknownhosts kexalgorithms ciphers macs hostkeyalgorithms serveraliveinterval serveralivecountmax connecttimeout")

// evaluate runs ssh only if that could matter, because it costs as much as a login.
func (f *flattened) evaluate(ctx context.Context, host string, line *commandLine, files []string) (options, error) {
	beyond := f.beyondLibrary != nil && slices.ContainsFunc(f.keywords, func(k string) bool { return k != "hashknownhosts" })
	if beyond || len(line.unknown) > 0 || line.options.get("canonicalizehostname") != "" ||
		slices.ContainsFunc(f.keywords, func(k string) bool { return !slices.Contains(tuning, k) }) {
		if program, err := exec.LookPath("ssh"); err == nil {
			return askOpenSSH(ctx, program, host, line, files)
		}
	}
	if beyond {
		return nil, diag.Hint(f.beyondLibrary, "install the OpenSSH client, or name a simpler file with -F in ansible_ssh_common_args")
	}
	return f.lookUp(host)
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
			if keyword == "match" && outer == "Host *" && (strings.EqualFold(value, "all") || system && value == "final all") {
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

func (f *flattened) lookUp(host string) (options, error) {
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
