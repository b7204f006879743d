# Keeps a module's payload on a host and runs it: VERB DIGEST INTERPRETER. Standard input is the
# payload for "keep", and else the arguments. What stops it is named on stderr after a NUL.
_stop() { printf '\0%s' "$1" >&2; exit 1; }

_uid=$(id -u)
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

for _parent in /var/tmp /tmp "${HOME:-/}" ''; do
	[ "$_parent" ] || _stop folder
	_folder=$_parent/.runner-modules.$_uid
	_private "$_folder" && { [ "$3" ] || _executes "$_folder"; } && break
done
_verb=$1 _payload=$_folder/$2 _scratch=$_folder/scratch.$$

if [ "$_verb" = keep ]; then
	find "$_folder" -type f -mtime +30 -exec rm -f {} + 2>/dev/null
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
	_found=$(command -v "$1") && [ -x "$_found" ] || _stop interpreter
fi
[ -s "$_payload" ] || _stop payload
[ "$_verb" != pipe ] || exec "$@" "$_payload"

trap 'rm -f "$_scratch"' EXIT
trap 'exit 143' HUP INT TERM
(umask 077 && rm -f "$_scratch" && cat >"$_scratch") || exit
case $_verb in
file) "$@" "$_payload" "$_scratch" ;;
inline) "$@" "$_scratch" ;;
esac
