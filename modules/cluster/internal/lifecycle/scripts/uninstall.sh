# survey prints what uninstall would take away, as "KIND text". Needs $state_dir, and these functions of the distribution's:
#   with_runtime_mounts COMMAND  calls it with the folders in which the container runtime mounts
#   with_owned_paths COMMAND     calls it with the files and folders that go
#   survey_extras                prints what else goes or is kept
#   remove_extras                removes that, before the paths go
export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin
unit_dir=/etc/systemd/system

with_mount_folders() { # COMMAND
	"$@" /run/cilium/cgroupv2 /run/calico/cgroup /var/lib/kubelet/pods /var/lib/kubelet/plugins
	with_runtime_mounts "$@"
}

with_network_files() { # COMMAND
	"$@" /run/cilium /var/lib/cilium /run/calico /var/lib/calico /run/flannel /run/cni-ipam /opt/cni/bin/cilium-cni \
		/var/lib/cni/flannel /var/lib/cni/networks/cbr0 /var/lib/cni/networks/k8s-pod-network
	for name in 05-cilium.conflist 10-runner.conflist 10-canal.conflist 10-calico.conflist 10-flannel.conflist calico-kubeconfig; do
		"$@" "/etc/cni/net.d/$name" "/etc/cni/net.d/$name.cilium_bak"
	done
}

with_node_files() { # COMMAND
	"$@" "$unit_dir/runner-etcd-snapshot.timer" "$unit_dir/runner-etcd-snapshot.service" /etc/runner-etcd-snapshot.sh "$state_dir/restore"
	with_owned_paths "$@"
	"$@" /var/log/pods /var/log/containers
}

report() { kind=$1; shift; "$@" | while read -r line; do printf '%s %s\n' "$kind" "$line"; done; }

note_part() { deletable=yes; }
note_mount() { [ -n "$(mounts_in "$1" | grep -Fx "$pod_mounts")" ] && deletable=yes || printf 'kept the mount %s\n' "$1"; }

report_paths() {
	for target; do
		[ -e "$target" ] || [ -L "$target" ] || continue
		deletable=
		each_part note_part note_mount "$(resolve "$target")"
		[ -z "$deletable" ] || printf 'path %s\n' "$target"
		[ ! -L "$target" ] || [ ! -d "$target" ] || printf 'kept %s, to which the link %s leads\n' "$(readlink -f "$target")" "$target"
	done
}

survey() {
	[ "$(id -u)" = 0 ] || { echo 'this needs root; set become: true' >&2; return 1; }
	for tool in awk ip systemd-run; do has "$tool" || { echo "the host has no $tool" >&2; return 1; }; done
	read_mounts || return
	pod_mounts=$(with_mount_folders mounts_in)
	for tool in tc $(printf '%s-save ' $backends); do has "$tool" || echo "unchecked $tool"; done
	report process pod_processes workloads
	tc_filters | awk '{ print "filter on", $1, "(" $2 ")" }'
	xdp_programs | awk '{ print "filter on", $1, "(XDP)" }'
	report vip vip_links
	report pin pins
	report link links
	report rules rule_backends
	report rules proxy_tables
	report mount printf %s "${pod_mounts:+$pod_mounts$nl}"
	ip_rules | awk '{ print "ip-rule", $2, "(IPv" substr($1, 2) ", table " $3 ")" }'
	with_network_files report_paths
	survey_extras
	with_node_files report_paths
	report path authorities
	for unit in $units; do [ ! -e "/etc/default/$unit" ] || echo "kept /etc/default/$unit"; done
}

step() { echo "step $1"; }

# What fails here shows in the survey afterwards.
uninstall() {
	step 'stop the services and the pods'
	systemctl disable --now runner-etcd-snapshot.timer 2>/dev/null
	stop_node || return
	step 'remove tc filters'
	remove_tc_filters
	remove_xdp_programs
	step 'remove BPF pins'
	remove /sys/fs/bpf/cilium /sys/fs/bpf/tc/globals/cilium_*
	step 'remove links'
	remove_links
	for name in $(pod_namespaces); do ip netns delete "$name"; done
	step 'remove chains'
	remove_rules
	proxy_tables | while read -r family name; do nft delete table "$family" "$name"; done
	step 'unmount'
	with_mount_folders unmount_in
	step 'remove ip rules'
	remove_ip_rules
	with_network_files remove
	for file in /etc/cni/net.d/*.cilium_bak; do
		[ ! -e "$file" ] || [ -e "${file%.cilium_bak}" ] || mv "$file" "${file%.cilium_bak}"
	done
	step "remove $distribution"
	remove_authorities
	remove_extras
	with_node_files remove
	for unit in $units; do
		rmdir "$unit_dir/$unit.service.d" 2>/dev/null
		rm -f "/run/runner-$unit.started"
	done
	systemctl daemon-reload
	step "done"
}
