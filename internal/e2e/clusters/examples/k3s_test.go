package examples

import (
	"context"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"example.com/runner/internal/testing/simulated"
	"example.com/runner/internal/testing/standin"
)

// The lab has no udev, so links stand in for those of a disk.
const makeDisk = `truncate -s 2G /var/disk.img; mkfs.btrfs -q /var/disk.img
disk=$(losetup -f --show /var/disk.img)
mkdir -p /dev/disk/by-uuid; ln -s "$disk" /dev/sda2; ln -s "$disk" /dev/disk/by-uuid/"$(blkid -p -o value -s UUID "$disk")"`

// The hosts are no Pis, and k3s, Calico's operator and the VIP are stand-ins. Btrfs and the control plane are real.
func TestRaspberryPis(t *testing.T) {
	l := newLab(t, 3)
	source := standin.Source(t, l, standin.K3s)
	publish(t, source, "calico/v3.32.1/operator-crds.yaml", "calico/v3.32.1/tigera-operator.yaml")
	e := newExample(t, l, "k3s.yaml", 2, standin.Vars(source, standin.K3s))
	for _, h := range l.Hosts {
		h.Run(t, makeDisk)
	}
	e.simulate(t, "/etc/rancher/k3s/k3s.yaml", func(ctx context.Context, _ kubernetes.Interface, client dynamic.Interface) error {
		return simulated.CalicoOperator(ctx, client)
	})
	blank := l.Fingerprint(t, "/var/disk.img")
	e.Site(t, "--check").WantChanged()
	blank.WantUnchanged(t)

	e.Site(t).WantChanged("create DaemonSet kube-system/kube-vip-ds", "create Installation default")
	want(t, "the nodes", e.kubectl(t, "get", "nodes", readiness), "True True True")
	want(t, "kube-vip's nodes", e.kubectl(t, "get", "pods", "-A", "-l", "app.kubernetes.io/name=kube-vip", "--sort-by=.spec.nodeName", "-o=jsonpath={.items[*].spec.nodeName}"), "node1 node2")
	want(t, "Calico's network", e.kubectl(t, "get", "installation", "default",
		"-o=jsonpath={..nodeAddressAutodetectionV4.interface} {..ipPools[0].cidr} {..ipPools[0].encapsulation}"), "^eth0$ 10.42.0.0/16 VXLANCrossSubnet")
	for _, h := range l.Hosts[1:] {
		want(t, h.Name+" joined through", h.Run(t, "grep ^server: /etc/rancher/k3s/config.yaml"), `server: "https://`+e.vip+`:6443"`)
		want(t, h.Name+" keeps its data on", h.Run(t, "stat -f -c %T /var/lib/rancher"), "btrfs")
	}
	l.Hosts[1].Run(t, `curl -sS -o /dev/null --cacert /var/lib/rancher/k3s/server/tls/server-ca.crt --connect-to "::$1:" "https://$2:6443/livez"`, l.Hosts[1].Address, e.vip)
	e.Site(t).WantUnchanged()
}
