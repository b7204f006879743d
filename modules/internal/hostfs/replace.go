package hostfs

import (
	"context"
	"fmt"
	"strings"

	"example.com/runner/runner"
)

// The exit statuses of writeScript and removeScript that are no tool's.
const (
	exitStale  = 119
	exitUnkept = 118
)

// guardFunctions tie a rename to the text that was read: $size bytes with the SHA-256 $was. The old
// file stays open as descriptor 8, so that what reaches it between the check and the rename is not lost.
const guardFunctions = `held=/proc/self/fd/8
begins_as_read() {
	[ "$size" = 0 ] || [ "$(dd bs="$size" count=1 2>/dev/null | sha256sum)" = "$was  -" ]
}
hold_as_read() {
	[ -f "$path" ] && [ ! -L "$path" ] || exit 119
	exec 8<"$path"
	if [ "$growing" ]; then begins_as_read <&8; else [ "$(sha256sum <&8)" = "$was  -" ]; fi || exit 119
}
still_held() { [ ! -e "$held" ] || [ "$path" -ef "$held" ]; }
read_late() { IFS= read -r late <&8 && late="$late
"; }
append_late() { [ -z "$late" ] || { printf %s "$late" && cat <&8; } >>"$path" || exit; }
rescue_late() {
	read_late
	if [ -s "$held" ] && { [ "$late" ] || ! [ "$path" -nt "$held" ]; } && ! begins_as_read <"$held"; then
		cat <"$held" >"$path" && exit 119
		exit 1
	fi
	append_late
}
`

// keepFunctions give the new content all that the old file had. BusyBox can neither see nor copy ACLs
// and extended attributes, so there the old inode is filled while it has no name, and then put back.
// A user may replace a file that they cannot give away; its new owners then gain no rights by that.
const keepFunctions = `keep_owner() {
	[ -O "$path" ] && [ -G "$path" ] && [ -O "$scratch" ] && [ -G "$scratch" ] && return
	chown -- "$keep" "$scratch" 2>/dev/null && return
	narrow=u-s
	chown -- ":${keep#*:}" "$scratch" 2>/dev/null || narrow=ug-s,g=o
}
copy_attributes() {
	cp --attributes-only --preserve=mode,xattr -- "$path" "$scratch" 2>/dev/null || return
	[ ! -e /sys/fs/selinux/enforce ] || chcon --reference="$path" -- "$scratch" 2>/dev/null ||
		[ "$(stat -c %C -- "$path")" = "$(stat -c %C -- "$scratch")" ]
}
in_use() {
	for open in /proc/[0-9]*/fd/*; do [ "$open" -ef "$path" ] && return; done
	grep -qs " $1 " /proc/[0-9]*/maps
}
borrow_inode() {
	[ -O "$path" ] || [ -O / ] || return
	# shellcheck disable=SC2046 # two numbers
	set -- $(stat -c '%h %i' -- "$path")
	[ "$1" = 1 ] || return
	in_use "$2" && { sleep 0.1; in_use "$2"; } && return 1
	ln -- "$path" "$stem.before" 2>/dev/null && inode=$stem.before
}
return_inode() {
	exec 8<"$path"
	set_access "$inode"
	[ -w "$inode" ] || chmod u+w -- "$inode" || exit
	cat <&8 >"$inode" && chmod -- "$mode" "$inode" || exit
	still_held || return 0
	mv -f -- "$inode" "$path" || exit
	read_late; append_late
}
keep_attributes() {
	keep_owner
	[ -z "$owner" ] || chown -h -- "$owner" "$scratch" || exit
	if copy_attributes; then
		copied=yes
		[ -z "$asked" ] || chmod -- "$mode" "$scratch" || exit
	elif borrow_inode; then
		chmod -- "$cautious" "$scratch" || exit
	elif [ "$unsafe" ]; then
		in_place=yes
	else
		[ "$asked" ] || [ "$mode" = "$cautious" ] || exit 118
		chmod -- "$mode" "$scratch" || exit
		unkept=yes
	fi
	[ -z "$narrow" ] || [ "$asked$owner" ] || chmod -- "$narrow" "$scratch" || exit
}
`

// A private folder hides the new content while it has the old file's wider mode or other owner.
const writeScript = attrFunctions + guardFunctions + keepFunctions + `narrow= copied= inode= in_place= unkept=
[ -d "${stem%/*}/" ] || mkdir -p -- "${stem%/*}" || exit
[ "$unsafe" ] && [ ! -w "${stem%/*}/" ] && stem=${TMPDIR:-/tmp}/${stem##*/} in_place=yes
if [ "$private" ]; then scratch=$(mktemp -d "$stem.XXXXXX")/new; else scratch=$(mktemp "$stem.XXXXXX"); fi || exit
receive "$scratch"
[ -f "$path" ] && [ ! -L "$path" ] || keep=
if [ "$keep" ]; then keep_attributes; elif [ "$owner$private" ] || [ "$mode" != 00600 ]; then set_access "$scratch"; fi
if [ "$validate" ]; then
	said=$(eval "$validate" 2>&1 </dev/null) || { printf 'validation failed with status %s: %s\n' "$?" "$said" >&2; exit 1; }
fi
[ -z "$was" ] || hold_as_read
if [ "$backup" ] && [ -f "$path" ]; then
	if [ "$copied" ]; then cp -pL -- "$path" "$backup"; else (umask 077; cat <"$path" >"$backup"); fi || exit
fi
[ -L "$path" ] && [ -d "$path" ] && rm -f -- "$path"
[ -d "$path" ] && { echo 'it is a directory' >&2; exit 1; }
` + Uninterrupted + `[ -z "$unfinished" ] || printf '' >"$unfinished" || exit
[ -z "$growing" ] || cat <&8 >>"$scratch" || exit
[ -z "$was" ] || still_held || exit 119
if [ "$new" ] && [ ! -L "$path" ]; then
	mv -n -- "$scratch" "$path"
	[ ! -e "$scratch" ] || { [ -e "$path" ] && exit 119; exit 1; }
elif [ -z "$unsafe" ]; then
	mv -f -- "$scratch" "$path" || exit
elif [ "$in_place" ] || ! mv -f -- "$scratch" "$path" 2>/dev/null; then
	[ "$private" ] || [ -z "$keep" ] || mode= owner=
	[ -z "$keep" ] || set_access "$path"
	cat <"$scratch" >"$path" || exit
	set_access "$path"
	was= inode= in_place=yes
fi
[ -z "$was" ] || rescue_late
[ -z "$inode" ] || return_inode
[ -z "$copied$inode$in_place" ] && [ -e /sys/fs/selinux/enforce ] && restorecon -- "$path" 2>/dev/null
set_marks "$path"
[ -z "$narrow" ] || [ "$inode$in_place" ] || echo owner
[ -z "$unkept" ] || echo attributes
`

func (f File) write(ctx context.Context, h runner.Writer, path string, vars Vars) error {
	result, err := f.Content.Deliver(ctx, h, path, writeScript, vars)
	switch {
	case err == nil:
		if strings.Contains(result.Stdout, "owner") && f.Owner == "" {
			h.Warn("%s could not keep its owner and group, which needs become: true", path)
		}
		if strings.Contains(result.Stdout, "attributes") {
			h.Warn("%s has lost any ACL or extended attribute that it had: %s", path, whyUnkept)
		}
		return nil
	case result.Exit == exitStale:
		return stale(path)
	case strings.Contains(strings.ToLower(result.Stderr), "resource busy"):
		return runner.Hint(fmt.Errorf("write %s: it is a mount point, so it cannot be replaced in one step", path),
			"set unsafe_writes: true to write it in place")
	case result.Exit == exitUnkept:
		return runner.Hint(fmt.Errorf("write %s: its group might gain the rights of an ACL: %s", path, whyUnkept),
			"give a mode, set unsafe_writes: true to write it in place, or install coreutils")
	}
	return fmt.Errorf("write %s: %w", path, err)
}

const whyUnkept = "the host's cp cannot copy those, and the file is in use, has a second name or is another user's"

func stale(path string) error { return fmt.Errorf("%s was %w", path, runner.ErrStale) }
