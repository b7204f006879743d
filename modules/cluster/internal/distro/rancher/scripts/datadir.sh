# What k3s and RKE2 keep in a data_dir that is not the usual one.
hex4='[0-9a-f][0-9a-f][0-9a-f][0-9a-f]'
hex12=$hex4$hex4$hex4

has_own_data_dir() { [ "$data_dir" != "/var/lib/rancher/$distribution" ]; }

# A data_dir of the user's choice, such as /opt, may hold other things under the same plain names. So a folder must
# show a sign of the distribution, and only what that puts there goes. The signs go last.
with_own_data_dir() { # COMMAND
	server=$data_dir/server agent=$data_dir/agent
	if any_exists "$server/db/etcd" "$server/db/state.db" "$server/cred/passwd" "$server/tls/server-ca.crt"; then
		"$@" "$server"/before-restore-* "$server/manifests" "$server/static" "$server/etc" "$server/logs" "$server/kine.sock" \
			"$server/token" "$server/node-token" "$server/agent-token" "$server/db" "$server/cred" "$server/tls"
	fi
	if any_exists "$agent/containerd/containerd.log" "$agent/server-ca.crt" "$agent/client-kubelet.crt"; then
		for name in images etc logs pod-manifests kubelet.kubeconfig kubeproxy.kubeconfig "${distribution}controller.kubeconfig" \
			client-ca.crt serving-kubelet.crt serving-kubelet.key client-kube-proxy.crt client-kube-proxy.key \
			"client-$distribution-controller.crt" "client-$distribution-controller.key" containerd client-kubelet.key client-kubelet.crt server-ca.crt; do
			"$@" "$agent/$name"
		done
	fi
	"$@" "$agent"/images/runner-$hex12-*
	if [ "$distribution" = rke2 ]; then
		case $(readlink "$data_dir/bin") in *data/v[0-9]*-rke2r*/bin) "$@" "$data_dir/bin" ;; esac
		"$@" "$data_dir"/data/v[0-9]*-rke2r[0-9]*-$hex12
		return
	fi
	"$@" "$data_dir"/storage/pvc-*_*_*
	for unpacked in "$data_dir"/data/$hex12*; do
		[ -e "$unpacked/bin/k3s" ] || [ -e "$unpacked/bin/.sha256sums" ] || continue
		"$@" "$data_dir/data/current" "$data_dir/data/previous" "$data_dir/data/cni" "$data_dir/data/.lock" "$unpacked"
	done
}

note_going() { for going_path; do going=$going$going_path$nl; done; }

# Names what stays in the folders that the distribution shares with others.
report_own_data_dir() {
	going=$nl
	with_own_data_dir note_going
	for name in server agent data storage; do
		case $going in *"$nl$data_dir/$name/"*) ;; *) continue ;; esac
		for left in "$data_dir/$name"/*; do
			case $going in *"$nl$left$nl"*) continue ;; esac
			if is_mount "$left"; then printf 'kept the mount %s\n' "$left"; elif [ -e "$left" ]; then printf 'kept %s\n' "$left"; fi
		done
	done
}

remove_own_data_dir() {
	for name in agent/images server agent data storage; do
		[ -z "$(ls -A "$data_dir/$name" 2>/dev/null)" ] || emptied="$emptied $name"
	done
	with_own_data_dir remove
	for name in $emptied; do rmdir "$data_dir/$name" 2>/dev/null; done
}
