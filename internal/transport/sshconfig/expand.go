package sshconfig

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"
)

// expander fills in the ~, %h and ${NAME} of ssh_config's values.
type expander struct{ tokens *strings.Replacer }

func newExpander(s *Settings, given, alias string) expander {
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	port := strconv.Itoa(s.Port)
	return expander{strings.NewReplacer(
		"%%", "%", "%h", s.HostName, "%p", port, "%r", s.User, "%n", given, "%k", cmp.Or(alias, given),
		"%d", home(), "%u", localUser(), "%i", strconv.Itoa(os.Getuid()), "%l", local, "%L", short,
		"%C", fmt.Sprintf("%x", sha1.Sum([]byte(local+s.HostName+port+s.User))),
	)}
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func (e expander) path(path string) string {
	return variable.ReplaceAllStringFunc(e.tokens.Replace(expandHome(unquote(path))), os.ExpandEnv)
}

func (e expander) paths(paths []string) (expanded []string) {
	for _, path := range paths {
		if path != "none" {
			expanded = append(expanded, e.path(path))
		}
	}
	return expanded
}

func expandHome(path string) string {
	first, rest, _ := strings.Cut(path, "/")
	if first == "~" {
		return home() + "/" + rest
	}
	if name, ok := strings.CutPrefix(first, "~"); ok {
		if account, err := user.Lookup(name); err == nil {
			return account.HomeDir + "/" + rest
		}
	}
	return path
}

func home() string { return cmp.Or(os.Getenv("HOME"), accountHome()) }

// accountHome is where OpenSSH looks, whatever $HOME says.
func accountHome() string {
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		return account.HomeDir
	}
	return ""
}

func unquote(value string) string {
	if len(value) >= 2 && strings.ContainsRune(`"'`, rune(value[0])) && value[len(value)-1] == value[0] {
		return value[1 : len(value)-1]
	}
	return value
}
