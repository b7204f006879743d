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

// ExpandFunction defines the shell function expand, which sets $_expanded to its argument with a
// leading ~ or ~user and each set $NAME or ${NAME} replaced, as Ansible does for paths. Its
// variables start with _ so that they spare the task's environment.
const ExpandFunction = `expand() {
	_expanded= _rest=$1
	while case $_rest in *\$*) ;; *) false;; esac; do
		_expanded=$_expanded${_rest%%\$*} _rest=${_rest#*\$}
		case $_rest in
		\{*\}*) _name=${_rest%%\}*}; _name=${_name#?}; _written="{$_name}";;
		*) _name=${_rest%%[!A-Za-z0-9_]*}; _written=$_name;;
		esac
		case $_name in ''|*[!A-Za-z0-9_]*) false;; *) _found=$(printenv "$_name");; esac &&
			_expanded=$_expanded$_found _rest=${_rest#"$_written"} || _expanded=$_expanded\$
	done
	_expanded=$_expanded$_rest
	case $_expanded in \~*)
		_name=${_expanded%%/*}; _rest=${_expanded#"$_name"}
		case ${_name#?} in *[!A-Za-z0-9_.@-]*|[0-9-]*) ;; *) eval "_found=$_name"; _expanded=$_found$_rest;; esac
	esac
}
`

// Expands reports whether the shell function expand could alter text.
func Expands(text string) bool {
	return text != "" && text[0] == '~' || slices.Contains([]byte(text), '$')
}
