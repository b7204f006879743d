package gpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/packages"
)

// The hosts here are fixtures: no GPU was at hand.
const (
	tesla80  = "0x030200 0x102d\n"
	pascal   = "0x030000 0x1b06\n0x040300 0x10ef\n"
	volta    = "0x030200 0x1db4\n"
	ada      = "0x030200 0x27b8\n"
	rtx5090  = "0x030000 0x2b85\n"
	hgxH100  = "0x030200 0x2330\n0x068000 0x22a3\n"
	hgxB200  = "0x030200 0x2901\n"
	gb200    = "0x030200 0x2941\n"
	chipsets = "0x068000 0x0057\n"
)

func ubuntu(devices string, edits ...func(*host)) host {
	found, err := parseDevices(devices)
	if err != nil {
		panic(err)
	}
	h := host{hardware: found, system: "ubuntu", like: "debian", release: "24.04", machine: "x86_64", kernel: "6.8.0-40-generic", packages: packages.Database{Manager: packages.Apt}}
	for _, edit := range edits {
		edit(&h)
	}
	return h
}

func rocky(h *host) {
	h.system, h.like, h.release, h.kernel, h.packages.Manager = "rocky", "rhel centos fedora", "9.6", "5.14.0-570.el9.x86_64", packages.Dnf
}

func debian13(h *host) { h.system, h.release = "debian", "13" }

func withDriver(installed, running string, open bool, more ...packages.Package) func(*host) {
	return func(h *host) {
		h.installed, h.running, h.openModules, h.runtime, h.packages.Packages = installed, running, open, "/usr/bin/nvidia-container-runtime", more
	}
}

func TestWhatAHostNeeds(t *testing.T) {
	fabric := func(version string) packages.Package {
		return packages.Package{Name: "nvidia-fabricmanager-580", Version: version, Status: "installed"}
	}
	const open, proprietary = "linux-headers-6.8.0-40-generic nvidia-container-toolkit nvidia-open", "linux-headers-6.8.0-40-generic nvidia-container-toolkit cuda-drivers"
	for name, c := range map[string]struct {
		host  host
		args  prepareArgs
		alone bool
		want  string
	}{
		"Ada":                   {host: ubuntu(ada + chipsets), want: "nvidia-driver-pinning-580 " + open + "."},
		"Pascal":                {host: ubuntu(pascal), want: "nvidia-driver-pinning-580 " + proprietary + "."},
		"Volta beside Ada":      {host: ubuntu(ada + volta), want: proprietary + "."},
		"Debian 13":             {host: ubuntu(ada, debian13), want: "nvidia-driver-pinning-590 "},
		"Volta on Debian 13":    {host: ubuntu(ada+volta, debian13), want: "nvidia-driver-pinning-580 "},
		"HGX H100":              {host: ubuntu(hgxH100), want: open + " fabric-package fabric."},
		"HGX B200":              {host: ubuntu(hgxB200), want: open + " nvlsm infiniband-diags libibumad3 fabric-package fabric."},
		"HGX B300 on Rocky":     {host: ubuntu("0x030200 0x3182\n", rocky), want: "nvidia-driver:580-open kernel-devel-5.14.0-570.el9.x86_64 dkms nvidia-container-toolkit nvidia-open nvlsm infiniband-diags libibumad fabric-package fabric."},
		"Volta on Rocky":        {host: ubuntu(volta, rocky), want: "nvidia-driver:580-dkms "},
		"GB200":                 {host: ubuntu(gb200), want: open + "."},
		"all is there":          {host: ubuntu(hgxH100, withDriver("580.95.05", "580.95.05", true, fabric("580.95.05-0ubuntu1"))), want: "needs fabric."},
		"a stale manager":       {host: ubuntu(hgxH100, withDriver("580.95.05", "", true, fabric("580.95.051-1"))), want: "needs fabric-package fabric."},
		"a reboot is due":       {host: ubuntu(hgxH100, withDriver("580.105.08", "580.95.05", true)), want: "needs. driver 580.95.05 runs and 580.105.08 is installed"},
		"another branch":        {host: ubuntu(ada, withDriver("570.1", "570.1", false)), args: prepareArgs{DriverSpec: cluster.DriverSpec{DriverBranch: 590}}, want: "needs. gpu_driver_branch 590 applies only"},
		"setup is off":          {host: ubuntu(hgxB200 + tesla80), alone: true, want: "needs nvidia-container-toolkit. no NVIDIA driver works"},
		"no GPU":                {host: ubuntu(chipsets), want: "has no NVIDIA GPU"},
		"Kepler":                {host: ubuntu(tesla80), want: "10de:102d is Kepler or older"},
		"Blackwell with Pascal": {host: ubuntu(rtx5090 + pascal), want: "10de:2b85 works only with the open kernel modules"},
		"Blackwell, closed":     {host: ubuntu(rtx5090, withDriver("580.95.05", "", false)), want: "works only with the open kernel modules"},
		"Volta, too new":        {host: ubuntu(volta), args: prepareArgs{DriverSpec: cluster.DriverSpec{DriverBranch: 590}}, want: "10de:1db4 is older than Turing"},
		"B200, old kernel":      {host: ubuntu(hgxB200, func(h *host) { h.kernel = "5.15.0-100-generic" }), want: "kernel 5.15.0-100-generic is too old"},
	} {
		c.args.Setup = !c.alone
		n, warnings, err := c.args.decide(c.host)
		words := slices.Concat([]string{"needs"}, strings.Fields(n.selector), n.beforeDriver, n.packages)
		if len(n.fabricPackages) > 0 {
			words = append(words, "fabric-package")
		}
		if n.fabric {
			words = append(words, "fabric")
		}
		got := strings.Join(words, " ") + ". " + strings.Join(warnings, " ")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAChosenDriverSuitsEveryGPU(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 3000 {
		var listing string
		for range 1 + random.IntN(3) {
			listing += fmt.Sprintf("0x030200 %#04x\n", 0x1000+random.IntN(0x2400))
		}
		h, branch := ubuntu(listing), 580+10*random.IntN(2)
		oldest, newest := h.gpus[0], h.gpus[len(h.gpus)-1]
		openOnly := newest >= 0x2900 || slices.Contains(h.gpus, 0x2342) || slices.Contains(h.gpus, 0x2348)
		possible := oldest >= 0x1e00 || oldest >= 0x1340 && !openOnly && branch == 580
		if d, err := h.chooseDriver(branch); possible != (err == nil) || d.open != (oldest >= 0x1e00) {
			t.Fatalf("%v with %d: got %s, %v", h.gpus, branch, d, err)
		}
	}
}

func TestDnfOffers(t *testing.T) {
	const listing = "kernel-devel | 5.14.0-570.el9\n\ndkms | 3.2.1-1.el9\nnvidia-open | 3:580.95.05-1.el9\nnvidia-container-toolkit | 1.18.0-1\nnvidia-fabricmanager | 580.95.05-1\n"
	h := ubuntu(hgxH100, rocky)
	n, _, _ := prepareArgs{DriverSpec: cluster.DriverSpec{Setup: true}}.decide(h)
	for text, want := range map[string]string{
		listing: "<nil>",
		strings.Replace(listing, "570", "571", 1):                     "lack kernel-devel-5.14.0-570.el9.x86_64",
		strings.Replace(listing, "manager | 580", "manager | 590", 1): "lack nvidia-fabricmanager 580",
	} {
		if got := fmt.Sprint(n.checkOffers(h, parseOffers(text))); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if o, err := parseOffers(listing).fabricFor(n.fabricPackages, "580.95.05"); err != nil || o.spec(packages.Dnf) != "nvidia-fabricmanager-580.95.05-1" {
		t.Errorf("got %v, %v", o, err)
	}
	if got := h.platform() + " " + ubuntu(ada, func(h *host) { h.machine = "aarch64" }).platform() + ubuntu(ada, func(h *host) { h.release = "25.10" }).platform(); got != "rhel9/x86_64 ubuntu2404/sbsa" {
		t.Errorf("got %s", got)
	}
}

func TestThePathFileKeepsWhatItHas(t *testing.T) {
	for text, want := range map[string]string{
		"":                     pathNote + "\n" + servicePath + "\n",
		"#PATH=/a\nMY_PATH=/b": "#PATH=/a\nMY_PATH=/b\n" + pathNote + "\n" + servicePath + "\n",
		"PATH=/own\n":          "PATH=/own\n" + pathNote + "\n",
	} {
		if got := withPath(text); got != want || withPath(got) != got {
			t.Errorf("%q became %q, then %q", text, got, withPath(got))
		}
	}
}
