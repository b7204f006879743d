package lease

import (
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/transport"
)

const formatVersion = "1"

// Label is the process name of a shell while it waits for a change of that run. It fits Linux's 15 bytes.
func Label(runID string) string { return labelPrefix + runID }

const labelPrefix = "run"

const prelude = `
name=$1 run=$2 operator=$3 state=$4 holding=$5
if [ -n "$state" ]; then set -- "$state"; else set -- /run/lock /tmp; fi
{ read -r boot </proc/sys/kernel/random/boot_id; read -r now rest </proc/uptime; } 2>/dev/null || now=$(date +%s)
now=${now%.*} boot=${boot:-none}
echo "$now"`

// An entry is one line: format version, run id, boot id, the shell's PID, the host's uptime at
// the last renewal, and the operator. Uptime is immune to a clock that gets set.
// A holder whose entry has been live all along does not look at the others: they see it, and give way.
const writeEntry = `
umask 022
[ -z "$state" ] || [ -d "$state" ] || mkdir -p "$state"
written= unbroken=
for dir; do
	[ -n "$holding" ] && [ -f "$dir/$name" ] && read -r version id booted pid renewed who <"$dir/$name" &&
		[ -d "/proc/$pid" ] && [ $((now - renewed)) -lt "$holding" ] && unbroken=yes
	new=$dir/.$name.$$.$now
	(set -C; printf '` + formatVersion + ` %s %s %s %s %s\n' "$run" "$boot" $$ "$now" "$operator" >"$new") &&
		mv -f "$new" "$dir/$name" && written=yes && break
	rm -f "$new"
done
[ -z "$written" ] || [ -z "$unbroken" ] || exit 0`

// listEntries prints each other run that has a shell or a command left: its id, its last renewal,
// the process that waits for its command, and its operator.
const listEntries = `
for dir; do
	for entry in "$dir"/runner-lock.*; do
		[ -f "$entry" ] || continue
		if [ ! -r "$entry" ]; then
			id=${entry##*/runner-lock.}
			[ -z "$(find "$entry" -mmin -1 2>/dev/null)" ] || printf '%s\n' "${id%.*} $now 0 another user"
			continue
		fi
		read -r version id booted pid renewed who <"$entry" && [ "$id" != "$run" ] || continue
		busy=0
		[ "$booted" != "$boot" ] || for stat in /proc/[0-9]*/stat; do
			read -r process title condition rest <"$stat" && [ "$title" = "(` + labelPrefix + `$id)" ] && [ "$condition" != Z ] &&
				busy=$process && break
		done 2>/dev/null
		if [ "$booted" = "$boot" ] && { [ $busy != 0 ] || [ -d "/proc/$pid" ] || [ ! -d /proc/1 ]; }; then
			printf '%s\n' "$id $renewed $busy $who"
		elif [ -n "$written" ] && [ "$version" = ` + formatVersion + ` ]; then
			rm -f "$entry" 2>/dev/null
		fi
	done
done`

const (
	takeScript    = prelude + writeEntry + listEntries + "\n" + `[ -n "$written" ]`
	lookScript    = prelude + "\nwritten=" + listEntries
	releaseScript = `if [ -n "$2" ]; then rm -f "$2/$1"; else rm -f "/run/lock/$1" "/tmp/$1"; fi`
)

var glanceScript = transport.Function(`
local run dir entry
run=$1
if [ -n "$2" ]; then set -- "$2"; else set -- /run/lock /tmp; fi
for dir; do
	for entry in "$dir"/runner-lock.*; do
		case $entry in *."$run".*) ;; *) [ ! -f "$entry" ] || echo other ;; esac
	done
done`)

// Glance is a command that starts no process, and prints something if another run has an entry.
func Glance(runID, dir string) transport.Command {
	return transport.Command{Script: glanceScript, Args: []string{runID, dir}, Contained: true}
}

// otherHolder reads the uptime and the entries that a script printed. A run with a command comes first.
func otherHolder(output string) *HeldError {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	now, _ := strconv.Atoi(lines[0])
	var idle *HeldError
	for _, line := range lines[1:] {
		fields := strings.SplitN(line, " ", 4)
		if len(fields) < 4 {
			continue
		}
		stamp, err := strconv.Atoi(fields[1])
		if err != nil {
			continue
		}
		process, _ := strconv.Atoi(fields[2])
		// An entry may be newer than the uptime that was read just before it.
		age := time.Duration(now-stamp) * time.Second
		other := &HeldError{Holder: Holder{fields[0], fields[3]}, Renewed: max(age, 0), Process: process, stamp: stamp}
		if process != 0 {
			return other
		}
		if idle == nil && age.Abs() < silentAfter {
			idle = other
		}
	}
	return idle
}
