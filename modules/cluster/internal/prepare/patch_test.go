package prepare_test

import (
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/runner/playtest"
)

func TestPatchingLeavesTheRuntimeAlone(t *testing.T) {
	l := lab.New(t, 1)
	h, p := l.Hosts[0], project(t, l, "patch_exclude: ['postgres*']")
	const versions = `dpkg-query -W -f '${Package}=${Version} ' asks-first containerd.io held kubeadm plain postgresql`
	h.Offer(t, "asks-first=1", "containerd.io=1", "held=1", "kubeadm=1", "plain=1", "postgresql=1")
	h.Run(t, "dpkg -i /srv/offered/*.deb; rm /srv/offered/*.deb; apt-mark hold held; apt-mark auto containerd.io")
	h.Offer(t, "containerd.io=2", "held=2", "kubeadm=2", "plain=2", "postgresql=2")
	download, patch := play("all", "os_patch: {download_only: true}"), play("all", "os_patch:")
	wantReboot := func(outcome playtest.Outcome, needed bool) {
		t.Helper()
		if outcome.Value("reboot_needed") != needed {
			t.Errorf("want reboot_needed %t:\n%s", needed, outcome)
		}
	}

	p.Run(download).WantUnchanged()
	h.Run(t, "rm /srv/offered/*.deb") // so the upgrade can have only what was downloaded
	wantReboot(converge(t, h, p, patch).WantChanged("upgrade 1 package"), false)
	want(t, h, versions, "asks-first=1 containerd.io=1 held=1 kubeadm=1 plain=2 postgresql=1")
	want(t, h, "apt-mark showhold; apt-mark showauto containerd.io", "held\ncontainerd.io")

	h.Offer(t, "asks-first=2")
	p.Run(download).WantUnchanged()
	wantReboot(p.Run(patch).WantChanged(), true)
	wantReboot(p.Run(patch).WantUnchanged(), true)
	h.Run(t, "rm /run/reboot-required; mkdir -p /boot; touch -d 2020-01-01 /boot/vmlinuz-9; sleep 3")
	wantReboot(p.Run(patch).WantUnchanged(), true)
	h.Reboot(t)
	wantReboot(p.Run(patch).WantUnchanged(), false)

	h.Run(t, "rm -r /srv/offered")
	p.Run(download).WantFailed("/srv/offered")
	p.Run(play("all", "os_patch: {exclude: ['a[']}")).WantFailed("no pattern")
}

// Debian's builds of dnf and rpm, on a host whose apt is hidden, stand in for RHEL.
func TestPatchingWithDnf(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 1)
	h, p := l.Hosts[0], project(t, l, "")
	h.OfferWithDnf(t, "plain-1", "plain-2", "kubelet-1", "kubelet-2", "needs-kubelet-1", "needs-kubelet-2")
	h.Run(t, "rpm -i /srv/rpm/noarch/*-1-1.noarch.rpm")
	p.Run(play("all", "os_patch: {download_only: true}")).WantUnchanged()
	patch := play("all", "os_patch:")
	first := p.Run(patch).WantChanged("upgrade 1 package")
	want(t, h, "rpm -qa | sort", "kubelet-1-1.noarch\nneeds-kubelet-1-1.noarch\nplain-2-1.noarch")
	h.OfferWithDnf(t, "glibc-1")
	h.Run(t, "rpm -i /srv/rpm/noarch/glibc-*")
	if second := p.Run(patch).WantUnchanged(); first.Value("reboot_needed") != false || second.Value("reboot_needed") != true {
		t.Errorf("want a reboot only for glibc:\n%s\n%s", first, second)
	}
}
