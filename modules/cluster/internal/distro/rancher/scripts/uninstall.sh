# What lifecycle/scripts/uninstall.sh asks of a distribution. Needs $data_dir.

# k3s brings an iptables for hosts that have none.
[ "$distribution" != k3s ] || PATH=$PATH:$data_dir/data/current/bin/aux

with_runtime_mounts() { "$@" /run/k3s; }

# True if the file has only what the vendor's installer writes there.
is_untouched() { ! grep -qsvE '^((K3S|RKE2|CONTAINERD)_[A-Za-z0-9_]*=|(NO|HTTPS?|no|https?)_(PROXY|proxy)=|$)' "$1"; }

with_owned_paths() { # COMMAND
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

survey_extras() {
	! has_own_data_dir || { with_own_data_dir report_paths; report_own_data_dir; }
	for unit in $units; do
		is_untouched "$unit_dir/$unit.service.env" || echo "kept $unit_dir/$unit.service.env, to which somebody has added"
	done
}

remove_extras() { ! has_own_data_dir || remove_own_data_dir; }
