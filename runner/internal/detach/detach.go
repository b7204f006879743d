// Package detach runs a command on a host so that it outlives the connection, and the run.
package detach

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/transport"
)

// The scripts keep to variables that no task's environment has. The command's input and output are
// in a private folder, which only Remove deletes; the command runs on without it.
const (
	launch = `command -v setsid >/dev/null || { echo 'async needs the program setsid' >&2; exit 1; }
_r_folder=$(mktemp -d "${TMPDIR:-/tmp}/runner-job.XXXXXX") && cat >"$_r_folder/in" || exit
exec 3<"$_r_folder/in" 4>"$_r_folder/out" 5>"$_r_folder/err"
rm -f "$_r_folder/in"
_r_supervisor=$1; shift
setsid /bin/sh -c "$_r_supervisor" sh "$_r_folder" "$@" >/dev/null 2>&1 &
printf %s "$_r_folder"`

	// The command waits for the first inspection, since it may cut the connection before the launch is
	// answered. It has a session of its own, so that ending the watchdog spares a daemon that it started.
	// It runs in the foreground, where the shell always gives notice of a signal that ends it.
	supervise = `_r_folder=$1 _r_seconds=$2 _r_waits=0; shift 2
until [ -e "$_r_folder/go" ]; do
	[ $((_r_waits += 1)) -lt 1200 ] || exec rm -rf "$_r_folder"
	sleep 0.05
done
{ sleep "$_r_seconds"; echo >"$_r_folder/late"; read -r _r_command <"$_r_folder/pid" && kill -s KILL -- "-$_r_command"; } &
exec 2>"$_r_folder/notice"
(exec /bin/sh -c 'echo $$ >"$0/pid"; exec setsid "$@"' "$_r_folder" "$@" <&3 >&4 2>&5 3<&- 4>&- 5>&-)
echo $? >"$_r_folder/status"
kill -s KILL 0`

	inspect = `if [ ! -d "$1" ]; then echo gone
elif [ -e "$1/late" ]; then echo late
elif [ ! -s "$1/status" ]; then
	echo >"$1/go" || exit
	until [ -e "$1/pid" ] || [ ! -d "$1" ]; do sleep 0.05; done
	echo running
else { [ ! -s "$1/notice" ] || printf 'killed '; } && cat "$1/status" "$1/out" && cat "$1/err" >&2
fi`
)

// ErrLate means that the command was killed for taking too long.
var ErrLate = errors.New("the time ran out")

// Launch readies command, which is killed after limit. It prints the job's folder.
func Launch(command transport.Command, limit time.Duration) transport.Command {
	program := command.Args
	if command.Script != "" {
		program = append([]string{"/bin/sh", "-c", command.Script, "sh"}, program...)
	}
	command.Script, command.Args = launch, append([]string{supervise, fmt.Sprint(int64(math.Ceil(limit.Seconds())))}, program...)
	return command
}

// Job is a launched command's folder.
type Job string

// Inspect lets the command start, and is safe to repeat. Give its result to Outcome.
func (j Job) Inspect() transport.Command {
	return transport.Command{Script: inspect, Args: []string{string(j)}}
}

// Outcome is the command's result, if it has ended.
func Outcome(inspected transport.Result) (result transport.Result, ended bool, err error) {
	state, output, _ := strings.Cut(inspected.Stdout, "\n")
	state, killed := strings.CutPrefix(state, "killed ")
	switch status, err := strconv.Atoi(state); {
	case state == "running":
		return result, false, nil
	case state == "late":
		return result, true, ErrLate
	case err != nil || inspected.Exit != 0:
		return result, true, errors.New("the job's result is gone from the host, as after a reboot")
	default:
		return transport.Result{Stdout: output, Stderr: inspected.Stderr, Exit: status, Killed: killed && status > 128}, true, nil
	}
}

// Remove forgets the job, and with kill ends it too. It is safe to repeat.
func (j Job) Remove(kill bool) transport.Command {
	// The supervisor may add its last files while the folder is being emptied.
	script := `rm -rf -- "$1" 2>/dev/null || rm -rf -- "$1" 2>/dev/null || rm -rf -- "$1"`
	if kill {
		script = `[ -e "$1/status" ] || { read -r _r_command <"$1/pid" && kill -s KILL -- "-$_r_command"; }; ` + script
	}
	return transport.Command{Script: script, Args: []string{string(j)}}
}
