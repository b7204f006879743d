# What lifecycle/scripts/uninstall.sh asks of a distribution. Needs $etcd_dir and $wal_dir.

# It may hold the proxy's password.
containerd_egress=/etc/containerd/runner-egress.env

with_runtime_mounts() { "$@" /run/containerd/io.containerd.runtime.v2.task/k8s.io /run/containerd/io.containerd.grpc.v1.cri/sandboxes; }

# The data goes before the files that say where it is, so that a second job finds what a first one left.
with_owned_paths() { # COMMAND
	[ -z "$wal_dir" ] || "$@" "$wal_dir"/????????????????-????????????????.wal* "$wal_dir"/[01].tmp
	[ -z "$etcd_dir" ] || "$@" "$etcd_dir/member" "$etcd_dir/.snapshot"
	"$@" "$containerd_egress" /var/lib/kubelet /etc/kubernetes "$unit_dir/kubelet.service.d/10-kubeadm.conf" "$unit_dir/kubelet.service.d/90-runner.conf" \
		"$unit_dir/kubelet.service" "$unit_dir/pod-routes.service" /usr/local/bin/kubeadm /usr/local/bin/kubelet
	! grep -qs '  /usr/local/bin/kubectl$' "$state_dir"/artifacts/* || "$@" /usr/local/bin/kubectl
}

survey_extras() { [ ! -d /var/log/kubernetes/audit ] || echo 'kept the audit log in /var/log/kubernetes/audit'; }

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

remove_extras() {
	# The routes of cni: builtin.
	for family in -4 -6; do ip "$family" route flush proto 201 2>/dev/null; done
	# containerd drops the proxy and the CAs when forget_containers restarts it.
	remove "$containerd_egress"
	forget_containers
}
