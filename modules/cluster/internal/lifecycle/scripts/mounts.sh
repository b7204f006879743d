# Unmounting and deleting. rm's --one-file-system is no help here, since it enters a bind mount.
nl='
'

decode_mount() { printf "$(printf %s "$1" | sed 's/%/%%/g')"; }

# The mount points as the kernel escapes them, newest first.
escaped_mounts() { awk '{ point[NR] = $5 } END { for (i = NR; i; i--) print point[i] }' /proc/self/mountinfo; }

read_mounts() {
	mounts=$nl$(escaped_mounts | while read -r point; do
		case $point in *\\*) decode_mount "$point"; echo ;; *) printf '%s\n' "$point" ;; esac
	done)$nl
	case $mounts in *"$nl/$nl"*) ;; *) echo 'cannot read the mounts' >&2; return 1 ;; esac
}

is_mount() { case $mounts in *"$nl$1$nl"*) ;; *) return 1 ;; esac; }
has_mounts() { case $mounts in *"$nl$1/"*) ;; *) return 1 ;; esac; }

# Links are followed up to the last name, which is how the kernel lists a mount.
resolve() { parent=$(readlink -f "${1%/*}/") && printf %s "${parent%/}/${1##*/}"; }

mounts_in() { # FOLDER...
	for folder; do
		[ -e "$folder" ] || continue
		folder=$(readlink -f "$folder" | sed 's/\\/\\134/g; s/ /\\040/g')
		escaped_mounts | while read -r point; do
			case $point/ in "$folder"/*) printf '%s\n' "$point" ;; esac
		done
	done
}

unmount_in() { # FOLDER...
	found=$(mounts_in "$@" | sort -r)
	[ -n "$found" ] || return 0
	# Otherwise, unmounting inside a bind mount would unmount the same in its source.
	printf '%s\n' "$found" | while read -r point; do mount --make-rprivate "$(decode_mount "$point")"; done
	printf '%s\n' "$found" | while read -r point; do
		point=$(decode_mount "$point")
		timeout 30 umount "$point" || umount -l "$point"
	done
}

# Calls ACTION on the largest parts of a folder that hold no mount, and SPARED on each mount in it.
# A folder that is itself a mount point is emptied. No link is followed.
each_part() { # ACTION SPARED PATH
	if [ -L "$3" ] || ! { is_mount "$3" || has_mounts "$3"; }; then
		"$1" "$3"
	elif [ ! -d "$3" ]; then
		"$2" "$3"
	else
		for part in "$3"/* "$3"/.[!.]* "$3"/..?*; do
			if is_mount "$part"; then
				"$2" "$part"
			elif [ "${part##*/}" != lost+found ] && { [ -e "$part" ] || [ -L "$part" ]; }; then
				each_part "$1" "$2" "$part"
			fi
		done
	fi
}

any_exists() { for found; do [ ! -e "$found" ] || return 0; done; return 1; }

delete() { rm -rf -- "$1"; }

remove() { # PATH...
	read_mounts || return
	for target; do
		if [ -e "$target" ] || [ -L "$target" ]; then each_part delete : "$(resolve "$target")"; fi
	done
}
