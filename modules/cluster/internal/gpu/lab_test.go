package gpu

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/simulated"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

// apt and systemd are real; the devices and NVIDIA's packages are stand-ins.
func TestAnHGXB200(t *testing.T) {
	l := lab.New(t, 1)
	h, p := l.Hosts[0], playtest.New(t, l.Inventory("root"), cluster.WithSpec(Modules()...)...)
	play := func(arguments string) string {
		return playtest.Tasks("- gpu_prepare: {distribution: rke2, role: agent, " + arguments + "}")
	}
	want := func(script, want string) {
		t.Helper()
		if got := h.Run(t, script); got != want {
			t.Fatalf("%s: got %q, want %q", script, got, want)
		}
	}
	const installed = `dpkg-query -W -f '${Package}=${Version} ' 'nv*' 2>/dev/null || true`
	simulated.PCIDevices(t, h)
	p.Run(play("repository: none")).WantFailed("has no NVIDIA GPU")

	t.Log("without a source for one part, nothing is written")
	simulated.PCIDevices(t, h, "0x030200=0x2901", "0x030200=0x2901")
	simulated.NVIDIAPackages(t, h, "nvlsm", "nvidia-fabricmanager")
	files := h.Fingerprint(t)
	p.Run(play("repository: none")).WantFailed("package sources lack nvlsm", "lack nvidia-fabricmanager 580")
	p.Run(play("repository: "+l.Serve(t, http.NotFoundHandler()))).WantFailed("get the key of NVIDIA's repository", "404")
	files.WantUnchanged(t)

	t.Log("nor is anything installed if the repository that we add turns out to lack it")
	mirror := l.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/debian12/x86_64/cuda-archive-keyring.gpg" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, "a key")
	}))
	p.Run(play("repository: "+mirror)).WantFailed("package sources lack nvlsm", mirror+"/debian12/x86_64")
	want("tail -qn 1 "+aptSource+" "+aptKey, "deb [signed-by="+aptKey+"] "+mirror+"/debian12/x86_64/ /\na key")
	want(installed, "")
	h.Run(t, `rm "$1"`, aptSource)

	t.Log("setup: false leaves the driver alone")
	h.Write(t, "/etc/default/rke2-agent", "RKE2_TOKEN=very-secret")
	if log := p.Converge(play("repository: none, setup: false")).WantOK("no NVIDIA driver works").String(); strings.Contains(log, "very-secret") {
		t.Errorf("the diff shows the file:\n%s", log)
	}
	want(installed, "nvidia-container-toolkit=1.18.0-1")
	want("grep -v '^#' /etc/default/rke2-agent", "RKE2_TOKEN=very-secret\n"+servicePath)

	simulated.NVIDIAPackages(t, h)
	p.Converge(play("repository: none"))
	want(installed, "nvidia-container-toolkit=1.18.0-1 nvidia-driver-pinning-580=1 nvidia-fabricmanager=580.95.05-1 nvidia-open=580.95.05-1 nvlsm=1")
	want("systemctl is-enabled nvidia-fabricmanager; systemctl is-active nvidia-fabricmanager; tail -n 1 "+subnetModuleFile+"; ls /run/loaded-*",
		"enabled\nactive\nib_umad\n/run/loaded-ib_umad\n/run/loaded-nvidia")
}

const rpmRepository = `mkdir -p /srv/rpm /etc/yum.repos.d /etc/dnf/vars /etc/rpm; cd /srv/rpm
for package in nvidia-container-toolkit=1.18.0 nvidia-fabricmanager=580.95.05 nvidia-fabricmanager=580.105.08; do
	printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: stand-in\nLicense: none\nBuildArch: noarch\n%%description\n%%files\n' "${package%=*}" "${package#*=}" >spec
	rpmbuild --quiet -bb --define '_rpmdir /srv/rpm' spec
done
createrepo_c --quiet .
printf '[nvidia]\nname=nvidia\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' >/etc/yum.repos.d/nvidia.repo
echo 9 >/etc/dnf/vars/releasever
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
printf '[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/nvidia-fabricmanager.service
mv /usr/bin/apt-get /usr/bin/apt-get.away`

// Debian's builds of dnf and rpm, on a host whose apt is hidden, stand in for RHEL.
func TestFabricManagerFromDnfFollowsTheDriver(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 1)
	h, p := l.Hosts[0], playtest.New(t, l.Inventory("root"), cluster.WithSpec(Modules()...)...)
	h.Install(t, "dnf", "rpm", "createrepo-c")
	h.Run(t, rpmRepository)
	simulated.PCIDevices(t, h, "0x030200=0x2330", "0x068000=0x22a3")
	play := playtest.Tasks("- gpu_prepare: {distribution: kubeadm, role: agent, repository: none}")
	p.Run(play).WantFailed("sources lack kernel-devel-", "dkms, nvidia-open")

	const runs = `printf '#!/bin/sh\necho %s\n' "$1" >/usr/bin/nvidia-smi; chmod 755 /usr/bin/nvidia-smi`
	h.Run(t, runs, "580.65.06")
	p.Run(play).WantFailed("sources lack nvidia-fabricmanager 580.65.06")
	h.Run(t, runs, "580.95.05")
	p.Converge(play)
	if got := h.Run(t, "rpm -qa | sort"); got != "nvidia-container-toolkit-1.18.0-1.noarch\nnvidia-fabricmanager-580.95.05-1.noarch" {
		t.Errorf("got %s", got)
	}
}
