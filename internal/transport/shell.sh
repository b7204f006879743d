# The host's half of the protocol, loaded once into each long-lived sh. The shell reads requests
# on stdin. Commands' output comes back as it is, with frames (see frames.go) in between.
# NONCE and SHELL_PATH are replaced before sending. Nothing here starts a program for a plain read.

_r_say() { printf '\036NONCE %s\n' "$*"; }
_r_begin() { _r_say begin; _r_say begin >&2; }
_r_end() { _r_last=$1; _r_say end "$1"; _r_say end >&2; }

# _r_self sets _r_pid to the calling subshell's process id, which $$ is not.
_r_self() { set -- /proc/self/task/*; _r_pid=${1##*/}; }
_r_self
[ "$_r_pid" = $$ ] || _r_self() { _r_pid=$(exec SHELL_PATH -c 'echo $PPID'); }

# _r_name sets the calling shell's name in the process list.
_r_name() { { printf %s "$1" >/proc/self/comm; } 2>/dev/null; }

_r_widen() {
	for _r_dir in /usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin; do
		case :$PATH: in *:$_r_dir:*) ;; *) PATH=${PATH:+$PATH:}$_r_dir ;; esac
	done
	export PATH
}
_r_widen
[ -x . ] || cd /
_r_setsid=$(command -v setsid)
_r_locals() { local _r_word; }
if _r_locals 2>/dev/null; then _r_locals=local; else eval 'local() { :; }'; fi

# _r_share puts each line of $2, less its first character, in a variable named $1 and its number.
_r_share() {
	_r_prefix=$1 _r_count=0 _r_ifs=$IFS IFS='
'
	set -f; set -- $2; set +f; IFS=$_r_ifs
	for _r_word; do
		eval "$_r_prefix$_r_count=\${_r_word#?}"
		_r_count=$((_r_count + 1))
	done
}

_r_find() {
	case $1 in */*) return ;; esac
	command -v -- "$1" >/dev/null && return
	printf '%s: not found\n' "$1" >&2
	exit 127
}
_r_exec() { _r_find "$1"; exec "$@"; }
_r_detach() { _r_find "$1"; exec ${_r_setsid:+"$_r_setsid"} "$@"; }

# _r_stop ends a process and its group: politely, so that they can tidy up, then by force.
# It waits only for the process, because a group lives on in zombies that nobody has reaped.
_r_stop() {
	kill -s TERM -- "$@"
	for _r_wait in 0.1 0.1 0.2 0.2 0.4 0.5 0.5; do
		sleep $_r_wait
		kill -s 0 "$1" || break
	done
	kill -s KILL -- "$@"
}

# _r_isolate runs _r_job with pipes apart from the shell's, each copied by a relay. A daemon that keeps
# a pipe can thus neither write into a later result nor, once the relays are killed, hold us.
_r_isolate() {
	if [ "$1" != stream ] && _r_stand; then
		(_r_start "$1") >/proc/self/fd/6 2>/proc/self/fd/7 6>&- 7>&- || _r_begin
	else
		{ _r_watch "$1" 2>&1 >&3 3>&- | _r_relay >&2 3>&-; } 3>&1 | _r_relay
		_r_begin
	fi
}
_r_relay() { trap '' HUP PIPE; _r_self; _r_say relay "$_r_pid"; _r_copy; }
# Unlike cat, tee reads on when the connection is gone, so that printing does not kill the command.
_r_copy() { export LC_ALL=C; exec tee /dev/null; }

# _r_stand has relays stand by on the descriptors 6 and 7, for one command after another. That needs
# a /proc that shows every process and the newest id, and a shell whose here-documents are pipes.
_r_standing= _r_can_stand=$_r_setsid
[ /proc/self -ef /proc/$$ ] && [ -e /proc/1/stat ] || _r_can_stand=
_r_stand() {
	_r_serves "$_r_standing" 8 6 && _r_serves "$_r_standing_too" 9 7 && return
	_r_dismiss
	[ "$_r_can_stand" ] || return
	if [ -p /proc/self/fd/8 ] && read -r _r_word <&8 && read -r _r_word <&9 && command exec 6>/proc/self/fd/8 7>/proc/self/fd/9; then
		{ trap '' HUP PIPE; exec 6>&- 7>&- 9<&- <&8; _r_copy; } &
		_r_standing=$!
		{ trap '' HUP PIPE; exec 6>&- 7>&- 8<&- <&9 >&2; _r_copy; } &
		_r_standing_too=$!
		_r_newest && [ "$_r_id" -ge $! ] && [ "$_r_id" -lt $(($! + 200)) ] || _r_dismiss
	fi 8<<END 9<<END
stdout
END
stderr
END
	[ "$_r_standing" ] || { _r_can_stand=; false; }
}
# A relay is known by its pipe, since the id of one that was killed may have gone to another process.
_r_serves() { [ "/proc/${1:-0}/fd/$2" -ef "/proc/self/fd/$3" ]; }
_r_dismiss() {
	{
		_r_serves "$_r_standing" 8 6 && kill -s KILL $_r_standing && wait $_r_standing
		_r_serves "$_r_standing_too" 9 7 && kill -s KILL $_r_standing_too && wait $_r_standing_too
	} 2>/dev/null
	_r_standing=
	exec 6>&- 7>&-
}
_r_newest() { { read -r _r_id </proc/loadavg; } 2>/dev/null && _r_id=${_r_id##* }; }

# _r_alone succeeds if no process that is younger than the calling subshell is left, and so none can hold its pipes.
_r_alone() {
	_r_self
	_r_seen=$_r_pid
	while _r_newest && [ "$_r_id" -gt "$_r_pid" ] && [ "$_r_id" -ge "$_r_seen" ] && [ "$_r_id" -lt $((_r_pid + 200)) ]; do
		[ "$_r_id" != "$_r_seen" ] || return 0
		while [ "$_r_seen" != "$_r_id" ]; do
			_r_seen=$((_r_seen + 1))
			[ ! -e "/proc/$_r_seen" ] || return
		done
	done
	return 1
}

_r_start() {
	exec 4>&2 5>&1 2>/dev/null
	case $1 in
	none) _r_once </dev/null ;;
	inline) _r_input | _r_once ;;
	stream) _r_feed | { _r_once gated; cat >/dev/null; } ;;
	esac
}

_r_watch() {
	_r_standing=
	_r_start "$1"
	# Only the controller knows when the relays have passed everything on.
	if read -r _r_word _r_relays && [ "$_r_word" = NONCE ]; then
		kill -s KILL $_r_relays
	else
		kill -s KILL $$
	fi
}

# $? is the same for a signal as for "exit 143". Only the shell's notice, such as "Terminated", tells
# them apart, so that goes into a here-document's pipe, which costs no process.
_r_once() {
	_r_name "$_r_label"
	command exec 8<<END && command exec 2>>/proc/self/fd/8
notices
END
	(
		exec 2>&4 4>&- 5>&- 6>&- 7<&- 8<&-
		_r_self
		_r_say pid "$_r_pid"
		[ -z "$1" ] || read -r _r_word || exit 125
		_r_job
	)
	set -- $?
	exec 2>/dev/null
	_r_name sh
	if [ "$1" -gt 128 ] && { read -r _r_word && read -r _r_word; } <&8; then _r_say killed; fi
	if [ "$_r_standing" ] && _r_alone; then set -- "$1 alone"; fi
	_r_end "$1" 2>&4
}

# _r_feed copies counted chunks to the command. If they stop short, it ends the command
# before it lets go of the pipe, so that the command never sees an end of input. For that,
# the command is held at a gate until its process id is known here.
_r_feed() {
	trap '' HUP PIPE
	if read -r _r_word _r_victims && [ "$_r_word" = NONCE ]; then
		echo start
		while read -r _r_word _r_size && [ "$_r_word" = NONCE ]; do
			[ "$_r_size" != 0 ] || return 0
			head -c "$_r_size" || break
			_r_say more >&5
		done
		_r_stop $_r_victims
	fi
	kill -s KILL $$
}

# A terminal has one stream, so there stderr waits in a private, nameless file.
_r_terminal() {
	_r_spool() {
		_r_file=$(mktemp /dev/shm/runner.XXXXXX || mktemp || mktemp "$HOME/.runner.XXXXXX") || exit
		exec 6>>"$_r_file" 7<"$_r_file"
		rm -f "$_r_file"
	}
	_r_begin() { _r_say begin; }
	_r_end() { _r_last=$1; _r_say stderr; cat <&7; _r_say end "$1"; }
	_r_isolate() { _r_spool; _r_watch "$1" 2>&6 | _r_relay; _r_begin; }
}
