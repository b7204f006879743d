# Snapshots stay where they are. The data goes before the CA, which says whose data it is.
set_aside() {
	for file in "$data_dir"/server/db/*; do
		[ "${file##*/}" = snapshots ] || move "$file"
	done
	if [ "$keeps_keys" ]; then
		# The reset overwrites the keys that the old data's Secrets are encrypted with.
		[ ! -d "$aside" ] || [ ! -d "$data_dir/server/cred" ] || cp -pR "$data_dir/server/cred" "$aside$data_dir/server/" || exit
	else
		# A server exits if one of its shared files is newer than the snapshot's, as after a rotation.
		move "$data_dir/agent/client-kubelet.crt" "$data_dir/server/token" "$data_dir/server/cred" "$data_dir/server/tls"
	fi
	# RKE2's kubelet would start these on the old settings, before the server has written new ones.
	for name in etcd kube-apiserver kube-controller-manager kube-scheduler cloud-controller-manager; do
		move "$data_dir/agent/pod-manifests/$name.yaml"
	done
}
