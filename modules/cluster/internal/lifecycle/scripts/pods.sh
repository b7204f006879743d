# Stopping a node's pods, which outlive its service. Needs $units, $socket (containerd's) and $vip.

# k3s and RKE2 also leave processes in their unit's cgroup. Docker's shims have another namespace,
# and those of a cluster inside a container another PID namespace.
pod_roots() {
	own=$(readlink /proc/self/ns/pid)
	for file in $(grep -ls containerd-shim /proc/[0-9]*/cmdline); do
		line=$({ tr '\0' ' ' <"$file"; } 2>/dev/null)
		case ${line%% *} in *containerd-shim*) ;; *) continue ;; esac
		case $line in *" -namespace k8s.io "*"-address $socket "*) ;; *) continue ;; esac
		[ "$(readlink "${file%/*}/ns/pid")" != "$own" ] || echo "$file shim"
	done
	for unit in $units; do
		grep -ls ":/system.slice/$unit.service\$" /proc/[0-9]*/cgroup
	done
	grep -ls RUNNER_LOADS_SNAPSHOT= /proc/[0-9]*/environ
}

# Prints process ids. With "workloads" it leaves the shims out.
pod_processes() {
	{ pod_roots; grep -Hs '^PPid:' /proc/[0-9]*/status; } | awk -v only="${1:-}" '
		{ split($1, path, "/"); pid = path[3] }
		$1 ~ /PPid:$/ { parent[pid] = $2; next }
		{ root[pid] = 1; if ($2 == "shim") shim[pid] = 1 }
		END {
			for (pid in parent) {
				for (up = pid; up > 1 && !(up in root) && (up in parent); up = parent[up]) continue
				if (up > 1 && (up in root) && !(only == "workloads" && (pid in shim))) print pid
			}
		}'
}

signal_pods() { # SIGNAL SECONDS [workloads]
	pids=$(pod_processes "${3:-}") left=$2
	[ -z "$pids" ] || kill "-$1" $pids 2>/dev/null
	while [ -n "$pids" ]; do
		[ "$left" -gt 0 ] || return 1
		sleep 1
		left=$((left - 1)) pids=$(pod_processes "${3:-}")
		[ "$1" != KILL ] || [ -z "$pids" ] || kill -KILL $pids 2>/dev/null
	done
	return 0
}

# The units are disabled too, so that a reboot starts nothing on half of its data.
stop_node() {
	for unit in $units; do
		systemctl disable --quiet "$unit.service" 2>/dev/null
		systemctl stop "$unit.service" 2>/dev/null
		case $(systemctl show --value -p ActiveState "$unit.service") in
		inactive | failed) systemctl reset-failed "$unit.service" 2>/dev/null ;;
		*) echo "$unit does not stop" >&2; return 1 ;;
		esac
	done
	signal_pods TERM 10 workloads
	# shellcheck disable=SC2046 # on one line
	signal_pods KILL 60 || { echo "these processes of pods do not end:" $(pod_processes) >&2; return 1; }
	# A kube-vip that was killed has not given its address up.
	for link in $(vip_links); do ip address delete "$vip" dev "$link" || return; done
}

vip_links() { [ -z "$vip" ] || ip -o address show | awk -v vip="$vip" '$4 == vip { print $2 }'; }
