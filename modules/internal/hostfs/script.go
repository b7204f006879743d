// Package hostfs reads paths on a host and plans the changes that make them as wanted.
// It needs only a POSIX shell with coreutils or BusyBox.
package hostfs

import (
	"maps"
	"slices"

	"example.com/runner/runner"
)

// Vars are a script's inputs, by shell variable name.
type Vars map[string]string

// Only the name is evaluated, so a value stays text whatever it holds.
const assignVars = `for pair; do eval "${pair%%=*}=\${pair#*=}"; done
`

// Script is a command that runs constant shell text with vars set.
func Script(text string, vars Vars) runner.Command {
	command := runner.Command{Script: assignVars + text}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		command.Args = append(command.Args, name+"="+vars[name])
	}
	return command
}

// Flag is a bool as a script variable, for [ "$name" ].
func Flag(on bool) string {
	if on {
		return "yes"
	}
	return ""
}

// ExpandFunction defines the shell function expand, which sets $expanded to its argument with a
// leading ~ or ~user and each set $NAME or ${NAME} replaced, as Ansible does for paths.
const ExpandFunction = `expand() {
	expanded= rest=$1
	while case $rest in *\$*) ;; *) false;; esac; do
		expanded=$expanded${rest%%\$*} rest=${rest#*\$}
		case $rest in
		\{*\}*) name=${rest%%\}*}; name=${name#?}; written={$name};;
		*) name=${rest%%[!A-Za-z0-9_]*}; written=$name;;
		esac
		case $name in ''|*[!A-Za-z0-9_]*) false;; *) found=$(printenv "$name");; esac &&
			expanded=$expanded$found rest=${rest#"$written"} || expanded=$expanded\$
	done
	expanded=$expanded$rest
	case $expanded in \~*)
		name=${expanded%%/*}; rest=${expanded#"$name"}
		case ${name#?} in *[!A-Za-z0-9_.@-]*|[0-9-]*) ;; *) eval "found=$name"; expanded=$found$rest;; esac
	esac
}
`

// Expands reports whether the shell function expand could alter text.
func Expands(text string) bool {
	return text != "" && text[0] == '~' || slices.Contains([]byte(text), '$')
}
