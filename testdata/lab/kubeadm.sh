# shellcheck shell=bash
# The part of ./cache that stands in for an image registry and for upstream's download sites.
# The programs are real; docs/testing.md lists where each comes from.

WEB_IMAGE=lab.invalid/busybox:1
ARTIFACTS=$LAB_CACHE/artifacts

build_kubeadm() {
	conda cni cni-plugins=1.3.0
	conda coredns coredns=1.8.4
	build_images "$1"
	build_artifacts "$1"
}

deb() { find "$REPO" -name "$1_*.deb" | sort -V | tail -n 1; }
deb_version() { dpkg-deb -f "$(deb "$1")" Version | grep -o '^[0-9.]*'; }

# ---- Images, under the names that kubeadm asks for ----

# Pack a directory as a one-layer image archive that "ctr images import" reads.
pack_image() { # NAME ROOT ENTRYPOINT-JSON OUTPUT
	local tmp digest
	tmp=$(mktemp -d)
	tar -C "$2" -cf "$tmp/layer.tar" .
	digest=$(sha256sum "$tmp/layer.tar" | cut -d' ' -f1)
	cat >"$tmp/config.json" <<-END
		{"architecture": "amd64", "os": "linux",
		 "config": {"Entrypoint": $3, "Env": ["PATH=/usr/local/bin:/usr/sbin:/bin"], "Labels": {"name": "$1"}},
		 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
	END
	echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" >"$tmp/manifest.json"
	tar -C "$tmp" -cf "$4.new" manifest.json config.json layer.tar
	mv "$4.new" "$4"
	rm -r "$tmp"
}

add_busybox() {
	dpkg-deb --fsys-tarfile "$(deb busybox-static)" | tar -C "$1" -x ./bin/busybox
	chroot "$1" /bin/busybox --install -s /bin
}

# "kubeadm upgrade" checks the cluster with a Job that runs "/pause -v" and must finish.
add_pause() {
	add_busybox "$1"
	cat >"$1/pause" <<-'END'
		#!/bin/sh
		[ "$1" = -v ] && exit
		trap exit TERM INT # or a host's shutdown waits 90 s for it
		sleep 2147483647 &
		wait
	END
	chmod 755 "$1/pause"
}

# conda-forge has CoreDNS 1.8.4, which rejects the "disable" lines of kubeadm's Corefile.
# They are dropped at start-up, because an upgrade would undo an edit of the ConfigMap.
add_coredns() {
	add_busybox "$1"
	cp "$LAB_CACHE/coredns/bin/coredns" "$1"
	cat >"$1/start" <<-'END'
		#!/bin/sh
		grep -v '^ *disable ' /etc/coredns/Corefile >/dev/shm/Corefile
		exec /coredns -conf /dev/shm/Corefile
	END
	chmod 755 "$1/start"
}

# conda-forge's binaries use no shared library, but they are PIE and need the loader.
add_loader() { chroot "$LAB_CACHE/rootfs" tar -C / -ch lib64/ld-linux-x86-64.so.2 | tar -C "$1" -x; }

add_iptables() {
	local rootfs=$LAB_CACHE/rootfs lib=/usr/lib/x86_64-linux-gnu name
	{
		echo /usr/sbin/xtables-nft-multi $lib/xtables $lib/libm.so.6
		chroot "$rootfs" ldd /usr/sbin/xtables-nft-multi | grep -o '/[^ ]*'
	} | xargs chroot "$rootfs" tar -ch 2>/dev/null | tar -C "$1" -x
	for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$1/usr/sbin/$name"; done
}

# Images that another version of this file made are made again.
build_images() {
	local name component root entrypoint out recipe stamp=$LAB_CACHE/images-$1.recipe
	recipe=$(sha256sum <"$HERE/kubeadm.sh")
	mkdir -p "$LAB_CACHE/images-$1"
	for name in $(image_names "$1") "$WEB_IMAGE"; do
		component=${name##*/} component=${component%:*}
		out=$LAB_CACHE/images-$1/$component.tar
		[[ ! -f $out || $(cat "$stamp" 2>/dev/null) != "$recipe" ]] || continue
		root=$(mktemp -d) entrypoint=null
		chmod 755 "$root"
		mkdir -p "$root/usr/local/bin"
		case $component in
		pause) add_pause "$root"; entrypoint='["/pause"]' ;;
		busybox) add_busybox "$root" ;;
		coredns) add_coredns "$root"; entrypoint='["/start"]' ;;
		# The images that Kubernetes built have no etcdutl.
		etcd) cp "$LAB_CACHE/etcd-$(etcd_version "$1")/bin/"{etcd,etcdctl} "$root/usr/local/bin" ;;
		kube-proxy) add_iptables "$root" ;&
		kube-*) add_loader "$root"; cp "$LAB_CACHE/k8s-$1/bin/$component" "$root/usr/local/bin" ;;
		*) die "no recipe for image $name" ;;
		esac
		pack_image "$name" "$root" "$entrypoint" "$out"
		rm -r "$root"
	done
	echo "$recipe" >"$stamp"
}

# ---- An artifact source, with upstream's names for files and checksums ----

publish() { # FOLDER FILE CHECKSUMS COMMAND...
	local dir=$ARTIFACTS/$1
	[[ ! -f $dir/$3 ]] || return 0
	mkdir -p "$dir"
	"${@:4}" >"$dir/$2"
	(cd "$dir" && sha256sum "$2" >"$3.new")
	[[ $1 != kubernetes/* ]] || sed -i 's/ .*//' "$dir/$3.new" # Kubernetes publishes the digest alone
	mv "$dir/$3.new" "$dir/$3"
}

pack_containerd() {
	local tmp
	tmp=$(mktemp -d)
	dpkg-deb -x "$(deb containerd)" "$tmp"
	tar -C "$tmp/usr" -c bin | gzip -1
	rm -r "$tmp"
}

pack_runc() { dpkg-deb --fsys-tarfile "$(deb runc)" | tar -xO ./usr/sbin/runc; }
pack_cni() { tar -C "$LAB_CACHE/cni/lib/cni" -ch ./bridge ./host-local ./loopback ./portmap | gzip -1; }

pack_etcd() { tar -C "$LAB_CACHE/etcd-$1" --transform "s|^bin|etcd-v$1-linux-amd64|" -c bin | gzip -1; }

build_artifacts() {
	local name version
	for name in kubeadm kubelet kubectl; do
		publish "kubernetes/v$1/amd64" "$name" "$name.sha256" cat "$LAB_CACHE/k8s-$1/bin/$name"
	done
	version=$(deb_version containerd) name=containerd-$version-linux-amd64.tar.gz
	publish "containerd/v$version" "$name" "$name.sha256sum" pack_containerd
	publish "runc/v$(deb_version runc)" runc.amd64 runc.sha256sum pack_runc
	name=cni-plugins-linux-amd64-v1.3.0.tgz
	publish cni-plugins/v1.3.0 "$name" "$name.sha256" pack_cni
	# Not for 3.5, so that tests show that its image is enough.
	version=$(etcd_version "$1")
	[[ $version == 3.5.* ]] || publish "etcd/v$version" "etcd-v$version-linux-amd64.tar.gz" SHA256SUMS pack_etcd "$version"
}

kubeadm_variables() {
	local images=$LAB_CACHE/images-$1
	cat <<-END
		distribution: kubeadm
		version: v$1
		cni: builtin

		# The lab reaches neither upstream nor a registry, and has no crictl or nerdctl.
		artifact_source: $ARTIFACTS
		containerd_version: $(deb_version containerd)
		kubeadm_runc_version: $(deb_version runc)
		kubeadm_cni_plugins_version: 1.3.0
		kubeadm_crictl: false
		kubeadm_nerdctl: false
		kubeadm_images: "{{ [lab_images] if 'servers' in group_names else lab_agent_images }}"
		lab_images: $images
		lab_agent_images:
		  - $images/pause.tar
		  - $images/kube-proxy.tar
		  - $images/coredns.tar
		  - $images/busybox.tar

		# The hosts may lack the right to lower OOM scores.
		containerd_config:
		  plugins:
		    io.containerd.grpc.v1.cri: {restrict_oom_score_adj: true}

		# Disk and swap are this machine's, and a deleted image cannot be pulled again.
		kubelet_config:
		  failSwapOn: false
		  imageGCHighThresholdPercent: 100
		  evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}

		# Keep this: kube-proxy would otherwise resize this machine's own conntrack table.
		kube_proxy_config:
		  conntrack: {maxPerCore: 0}
	END
}
