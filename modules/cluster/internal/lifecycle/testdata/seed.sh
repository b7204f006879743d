# Makes a lab host look like a k3s server with Cilium, beside things that belong to others.
# The kernel's objects are real. The programs only sleep.
grep -qa container=runner-lab /proc/1/environ

printf '#!/bin/sh\n[ "$1" != --version ] || exit\nsleep 7001 &\nexec sleep 7002\n' >/usr/local/bin/k3s
printf '#!/bin/sh\ntouch /vendor-script-ran\n' >/usr/local/bin/k3s-uninstall.sh
chmod 755 /usr/local/bin/k3s /usr/local/bin/k3s-uninstall.sh
ln -s k3s /usr/local/bin/kubectl
echo mine >/usr/local/bin/crictl
# Stopping it cuts the run's connection, as the loss of a network can.
cat >/etc/systemd/system/k3s.service <<END
[Service]
Environment="K3S_OPTS=--data-dir '/srv/k3s data'"
ExecStart=/usr/local/bin/k3s server \$K3S_OPTS
ExecStop=-loginctl kill-user --signal=KILL ops
KillMode=process
[Install]
WantedBy=multi-user.target
END
echo "K3S_TOKEN='lab'" >/etc/systemd/system/k3s.service.env
echo MINE=1 >/etc/default/k3s
systemctl daemon-reload
systemctl enable --now --quiet k3s

shim() { # NAMESPACE SOCKET SECONDS
	systemd-run --quiet --collect bash -c "exec -a /bin/containerd-shim-runc-v2 sh -c 'sleep $3 & wait' sh -namespace $1 -id a -address $2"
}
shim k8s.io /run/k3s/containerd/containerd.sock 7003
shim moby /run/containerd/containerd.sock 7004

mkdir -p /var/lib/kubelet
mount -t tmpfs tmpfs /var/lib/kubelet
mkdir -p /etc/rancher/k3s /etc/cni/net.d '/srv/k3s data/server/db' '/srv/k3s data/storage/my disk' '/srv/k3s data/photos' \
	/srv/disk /srv/volume/inner /var/lib/kubelet/pods/a/volume /var/lib/kubelet/plugins /run/cilium/cgroupv2
touch '/srv/k3s data/server/db/state.db' '/srv/k3s data/storage/pvc-1_shop_db' '/srv/k3s data/photos/precious' /srv/disk/precious /srv/volume/precious \
	/etc/cni/net.d/05-cilium.conflist /etc/cni/net.d/87-podman.conflist.cilium_bak
for file in bin/theirs storage/theirs data/theirs agent/etc/theirs data/0123456789abcdef/bin/k3s; do
	mkdir -p "/srv/k3s data/${file%/*}" && touch "/srv/k3s data/$file"
done
mount --bind /srv/disk '/srv/k3s data/storage/my disk'
mount -t tmpfs tmpfs /srv/volume/inner
touch /srv/volume/inner/precious
mount --rbind /srv/volume /var/lib/kubelet/pods/a/volume
ln -s /srv/disk /var/lib/kubelet/link
mount -t cgroup2 none /run/cilium/cgroupv2

ip link add cilium_host type veth peer name cilium_net
ip link add lxc0123456789ab type veth peer name lxc_health
ip link add cni0 type bridge
ip link add lxcbr0 type bridge
ip netns add cni-1234
ip address add 192.0.2.50/32 dev lxcbr0
ip address add 192.0.2.51/32 dev lxcbr0

mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf
mkdir -p /sys/fs/bpf/cilium /sys/fs/bpf/tc/globals
python3 - <<'END'
import ctypes, struct
libc = ctypes.CDLL(None, use_errno=True)
def bpf(command, attributes):
    result = libc.syscall(321, command, ctypes.create_string_buffer(attributes, 128), 128)
    if result < 0:
        raise OSError(ctypes.get_errno(), "bpf")
    return result
def pin(descriptor, path):
    name = ctypes.create_string_buffer(b"/sys/fs/bpf/" + path)
    bpf(6, struct.pack("QI", ctypes.addressof(name), descriptor))
def program(kind, name, verdict):
    code = ctypes.create_string_buffer(struct.pack("BBhiBBhi", 0xB7, 0, 0, verdict, 0x95, 0, 0, 0))
    terms = ctypes.create_string_buffer(b"GPL")
    return bpf(5, struct.pack("IIQQIIQII16s", kind, 2, ctypes.addressof(code), ctypes.addressof(terms), 0, 0, 0, 0, 0, name))
pin(program(3, b"cil_from_netdev", -1), b"cilium/from")
pin(program(6, b"cil_xdp_entry", 2), b"cilium/xdp")
pin(program(3, b"monitor", -1), b"monitor")
pin(bpf(0, struct.pack("IIII", 2, 4, 4, 1)), b"tc/globals/cilium_lxc")
pin(bpf(0, struct.pack("IIII", 2, 4, 4, 1)), b"tc/globals/other_map")
END
tc qdisc add dev eth0 clsact
tc filter add dev eth0 ingress pref 1 bpf da pinned /sys/fs/bpf/cilium/from
tc filter add dev eth0 ingress pref 1 bpf da pinned /sys/fs/bpf/monitor
tc filter add dev eth0 egress pref 2 bpf da pinned /sys/fs/bpf/cilium/from
ip link set dev lxcbr0 xdpgeneric pinned /sys/fs/bpf/cilium/xdp

for tool in iptables-nft iptables-legacy ip6tables-nft; do
	$tool -A INPUT -p tcp --dport 9 -m comment --comment 'mine, not -j CILIUM_INPUT or "flannel"' -j DROP
	$tool -N CILIUM_INPUT
	$tool -N OLD_CILIUM_INPUT
	$tool -A CILIUM_INPUT -j OLD_CILIUM_INPUT
	$tool -A INPUT -m comment --comment 'cilium-feeder: CILIUM_INPUT' -j CILIUM_INPUT
	for chain in KUBE-SERVICES CNI-HOSTPORT-DNAT CNI-DN-POD CNI-DN-PODMAN; do $tool -t nat -N $chain; done
	$tool -t nat -A OUTPUT -j KUBE-SERVICES
	$tool -t nat -A CNI-HOSTPORT-DNAT -m comment --comment 'dnat name: "cbr0" id: "a"' -j CNI-DN-POD
	$tool -t nat -A CNI-HOSTPORT-DNAT -m comment --comment 'dnat name: "podman" id: "b"' -j CNI-DN-PODMAN
done

ip rule add pref 9 fwmark 0x200/0xf00 lookup 2004
ip -6 rule add pref 10 fwmark 0xa00/0xf00 lookup 2005
ip rule add pref 50 fwmark 7 lookup 77
ip rule add pref 100 lookup local
ip rule delete pref 0
