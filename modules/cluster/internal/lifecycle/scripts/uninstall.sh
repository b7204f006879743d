# survey prints what uninstall would take away, as "KIND text". Needs $data_dir, $state_dir, $etcd_dir and $wal_dir.
export LC_ALL=C
# k3s brings an iptables for hosts that have none.
PATH=$PATH:/usr/sbin:/sbin
[ "$distribution" != k3s ] || PATH=$PATH:$data_dir/data/current/bin/aux
unit_dir=/etc/systemd/system
# It may hold the proxy's password.
containerd_egress=/etc/containerd/runner-egress.env

with_mount_folders() { # COMMAND
	"$@" /run/cilium/cgroupv2 /run/calico/cgroup /var/lib/kubelet/pods /var/lib/kubelet/plugins
	if [ "$distribution" = kubeadm ]; then
		"$@" /run/containerd/io.containerd.runtime.v2.task/k8s.io /run/containerd/io.containerd.grpc.v1.cri/sandboxes
	else
		"$@" /run/k3s
	fi
}

with_network_files() { # COMMAND
	"$@" /run/cilium /var/lib/cilium /run/calico /var/lib/calico /run/flannel /run/cni-ipam /opt/cni/bin/cilium-cni \
		/var/lib/cni/flannel /var/lib/cni/networks/cbr0 /var/lib/cni/networks/k8s-pod-network
	for name in 05-cilium.conflist 10-runner.conflist 10-canal.conflist 10-calico.conflist 10-flannel.conflist calico-kubeconfig; do
		"$@" "/etc/cni/net.d/$name" "/etc/cni/net.d/$name.cilium_bak"
	done
}

# The data goes before the files that say where it is, so that a second job finds what a first one left.
with_kubeadm_files() { # COMMAND
	[ -z "$wal_dir" ] || "$@" "$wal_dir"/????????????????-????????????????.wal* "$wal_dir"/[01].tmp
	[ -z "$etcd_dir" ] || "$@" "$etcd_dir/member" "$etcd_dir/.snapshot"
	"$@" "$containerd_egress" /var/lib/kubelet /etc/kubernetes "$unit_dir/kubelet.service.d/10-kubeadm.conf" "$unit_dir/kubelet.service.d/90-runner.conf" \
		"$unit_dir/kubelet.service" "$unit_dir/pod-routes.service" /usr/local/bin/kubeadm /usr/local/bin/kubelet
	! grep -qs '  /usr/local/bin/kubectl$' "$state_dir"/artifacts/* || "$@" /usr/local/bin/kubectl
}

# True if the file has only what the vendor's installer writes there.
is_untouched() { ! grep -qsvE '^((K3S|RKE2|CONTAINERD)_[A-Za-z0-9_]*=|(NO|HTTPS?|no|https?)_(PROXY|proxy)=|$)' "$1"; }

with_rancher_files() { # COMMAND
	"$@" "/var/lib/rancher/$distribution" /var/lib/kubelet /run/k3s "/etc/rancher/$distribution"
	[ "$distribution" = k3s ] || "$@" /etc/rancher/node /etc/fapolicyd/rules.d/80-rke2.rules /usr/local/share/rke2 /opt/rke2/share/rke2
	for unit in $units; do
		! is_untouched "$unit_dir/$unit.service.env" || "$@" "$unit_dir/$unit.service.env"
		"$@" "$unit_dir/$unit.service.d/runner.conf" "$unit_dir/$unit.service.d/runner-egress.conf" "$unit_dir/$unit.service"
		for prefix in /usr/local /opt/rke2; do "$@" "$prefix/lib/systemd/system/$unit.service" "$prefix/lib/systemd/system/$unit.env"; done
	done
	for bin in /usr/local/bin /opt/bin /opt/rke2/bin; do
		for name in kubectl crictl ctr; do
			case $(readlink "$bin/$name") in "$distribution" | */"$distribution") "$@" "$bin/$name" ;; esac
		done
		for name in -killall.sh -uninstall.sh -agent-uninstall.sh ''; do "$@" "$bin/$distribution$name"; done
	done
}

with_node_files() { # COMMAND
	"$@" "$unit_dir/runner-etcd-snapshot.timer" "$unit_dir/runner-etcd-snapshot.service" /etc/runner-etcd-snapshot.sh "$state_dir/restore"
	if [ "$distribution" = kubeadm ]; then with_kubeadm_files "$@"; else with_rancher_files "$@"; fi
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
	! has_own_data_dir || { with_own_data_dir report_paths; report_own_data_dir; }
	with_node_files report_paths
	report path authorities
	[ "$distribution" != kubeadm ] || [ ! -d /var/log/kubernetes/audit ] || echo 'kept the audit log in /var/log/kubernetes/audit'
	for unit in $units; do
		[ ! -e "/etc/default/$unit" ] || echo "kept /etc/default/$unit"
		is_untouched "$unit_dir/$unit.service.env" || echo "kept $unit_dir/$unit.service.env, to which somebody has added"
	done
}

# containerd stays, with its images and with the containers of other users.
forget_containers() {
	systemctl is-active --quiet containerd || return 0
	# One that no node has used is somebody else's.
	any_exists "$unit_dir/containerd.service.d/90-runner.conf" /var/lib/kubelet/config.yaml || return 0
	for id in $(ctr --namespace k8s.io containers list --quiet); do
		ctr --namespace k8s.io tasks delete --force "$id" 2>/dev/null
		ctr --namespace k8s.io containers delete "$id"
	done
	# Its CRI plugin remembers them until it starts again.
	systemctl restart containerd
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
	[ "$distribution" != kubeadm ] || remove_pod_routes
	with_network_files remove
	for file in /etc/cni/net.d/*.cilium_bak; do
		[ ! -e "$file" ] || [ -e "${file%.cilium_bak}" ] || mv "$file" "${file%.cilium_bak}"
	done
	step "remove $distribution"
	remove_authorities
	# containerd drops the proxy and the authorities at this restart.
	[ "$distribution" != kubeadm ] || { remove "$containerd_egress"; forget_containers; }
	! has_own_data_dir || remove_own_data_dir
	with_node_files remove
	for unit in $units; do
		rmdir "$unit_dir/$unit.service.d" 2>/dev/null
		rm -f "/run/runner-$unit.started"
	done
	systemctl daemon-reload
	step done
}
