# Keeps a module's payload on a host and runs it: VERB DIGEST INTERPRETER SLOT. Standard input is the
# payload for "keep", and else the arguments. What stops it is named on stderr after a NUL.
_stop() { printf '\0%s' "$1" >&2; exit 1; }

_uid=$(id -u)
# shellcheck disable=SC2046 # the fields of the listing
_mode() { set -- $(ls -ldn "$1" 2>/dev/null); _seen="$3 $1"; }

# _private tests that nobody else can write to a folder, or put another in its place.
_private() {
	_mode "${1%/*}/."
	case $_seen in
	0\ d????-??-* | 0\ d????????[tT]* | "$_uid "d????-??-*) ;;
	*) return 1 ;;
	esac
	[ -d "$1" ] || mkdir -m 700 "$1" 2>/dev/null
	_mode "$1"
	case $_seen in "$_uid "drwx--[-S]---*) [ -w "$1" ] ;; *) return 1 ;; esac
}

# _executes tests for a noexec mount, which only matters to a compiled module.
_executes() { : >>"$1/probe" && chmod 700 "$1/probe" && [ -x "$1/probe" ]; }

# _is_python tests for Python itself. A wrapper, such as sudo or a script, must run anew for each module.
_is_python() {
	case ${1##*/} in python* | platform-python*) ;; *) return 1 ;; esac
	read -r _line <"$1"
	case $_line in ?ELF*) ;; *) return 1 ;; esac
}

# _resident has the slot's Python (resident.py) run the module, and returns only if that has not begun to.
_resident() {
	_new=
	[ -d "$_pipes" ] || { _new=yes && mkdir "$_pipes" && mkfifo "$_pipes/in" "$_pipes/out"; } || return
	# With a writer of our own the opening cannot block, and without it a dead Python reads as the end.
	command exec 3<>"$_pipes/in" 5<>"$_pipes/out" 4<"$_pipes/out" || return
	if [ "$_new" ]; then "$@" "$_payload" "$_pipes" 5>"$_pipes/out" 4<&- </dev/null >/dev/null 2>&1 & fi
	# The worker takes these copies, since each redirection below replaces a standard stream for a while.
	exec 5>&- 6<&0 7>&1 8>&2
	printf '%s\n%s\n%s\n' $$ "$_payload" "$*" >&3
	read -r _worker <&4 || return
	read -r _status <&4 || _abandon 137
	rm -f "$_pipes.busy"
	exit "$_status"
}

# _abandon ends the worker's group, which is not ours, as the transport would: politely, then by force.
_abandon() {
	if [ "$_worker" ] && kill -s TERM -- "-$_worker"; then
		for _wait in 0.1 0.1 0.2 0.2 0.4; do
			sleep $_wait
			kill -s 0 "$_worker" || break
		done
		kill -s KILL -- "-$_worker"
	fi 2>/dev/null
	rm -rf "$_pipes" "$_pipes.busy"
	exit "$1"
}

for _parent in /var/tmp /tmp "${HOME:-/}" ''; do
	[ "$_parent" ] || _stop folder
	_folder=$_parent/.runner-modules.$_uid
	_private "$_folder" && { [ "$3" ] || _executes "$_folder"; } && break
done
_verb=$1 _payload=$_folder/$2 _scratch=$_folder/scratch.$$ _slot=$4 _pipes=$_folder/resident.$4

if [ "$_verb" = keep ]; then
	find "$_folder"/* -prune -mtime +30 -exec rm -rf {} + 2>/dev/null
	cat >"$_scratch" && chmod 700 "$_scratch" && mv -f "$_scratch" "$_payload" && exit
	rm -f "$_scratch"
	exit 1
fi

set -f
set -- $3
if [ "$1" = auto ]; then
	shift
	for _python in python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 /usr/bin/python3 python3 /usr/libexec/platform-python ''; do
		[ "$_python" ] || _stop interpreter
		_python=$(command -v "$_python") && [ -x "$_python" ] || continue
		# pyenv has a shim for every version, and most of them refuse to run.
		case $_python in */shims/python3.*) ;; *) break ;; esac
	done
	set -- "$_python" "$@"
elif [ "$1" ]; then
	_python=$(command -v "$1") && [ -x "$_python" ] || _stop interpreter
fi
[ -s "$_payload" ] || _stop payload
if [ "$_verb" = pipe ]; then
	# The pipes serve one caller at a time. Any other starts a Python of its own.
	set -C
	if [ "$_slot" ] && [ -d /proc/$$/fd ] && { _is_python "$_python" && true >"$_pipes.busy"; } 2>/dev/null; then
		_worker=
		trap '_abandon 143' HUP INT TERM
		_resident "$@"
		trap - HUP INT TERM
		rm -rf "$_pipes" "$_pipes.busy"
	fi
	exec "$@" "$_payload" 3<&- 4<&- 5<&- 6<&- 7>&- 8>&-
fi

trap 'rm -f "$_scratch"' EXIT
trap 'exit 143' HUP INT TERM
(umask 077 && rm -f "$_scratch" && cat >"$_scratch") || exit
case $_verb in
file) "$@" "$_payload" "$_scratch" ;;
inline) "$@" "$_scratch" ;;
esac
