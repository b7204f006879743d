# A kubeadm that an interrupted run left working ends by itself, and must not write during the restore.
{ exec 9>/run/runner-kubeadm.lock && flock 9; } || exit

# The data goes before the CA, which says whose data it is.
set_aside() {
	[ -z "$wal_dir" ] || move "$wal_dir"/*.wal "$wal_dir"/*.tmp
	move "$etcd_dir/member"
	cd /etc/kubernetes 2>/dev/null && for name in manifests/etcd.yaml manifests/kube-apiserver.yaml manifests/kube-controller-manager.yaml \
		manifests/kube-scheduler.yaml admin.conf super-admin.conf controller-manager.conf scheduler.conf kubelet.conf \
		pki/apiserver* pki/front-proxy-* pki/sa.* pki/etcd/* pki/ca.*; do
		move "/etc/kubernetes/$name"
	done
	# runner's kube-vip uses admin.conf, which has no rights until kubeadm init has ended. The install writes the pod again.
	! grep -qs '^# Written by runner' /etc/kubernetes/manifests/kube-vip.yaml || move /etc/kubernetes/manifests/kube-vip.yaml
	move /var/lib/kubelet/pki /var/lib/kubelet/config.yaml /var/lib/kubelet/runner.json /var/lib/kubelet/runner-reconfiguring
}
