package gpu

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// describeHost prints a line for each answer. A failing nvidia-smi prints its complaint as its result.
const describeHost = hostcmd.NeedRoot + `if [ -f /etc/os-release ]; then . /etc/os-release; fi
echo "system $ID"
echo "like $ID_LIKE"
echo "release $VERSION_ID"
echo "machine $(uname -m)"
echo "kernel $(uname -r)"
echo "driver $(modinfo -F version nvidia 2>/dev/null)"
echo "license $(modinfo -F license nvidia 2>/dev/null)"
if running=$(timeout 60 nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null); then
	echo "running $(printf '%s\n' "$running" | head -n 1)"
fi
echo "runtime $(command -v nvidia-container-runtime)"
echo "sources $(grep -rlsF -- /compute/cuda/repos/ /etc/apt/sources.list /etc/apt/sources.list.d /etc/yum.repos.d | tr '\n' ' ')"`

// host is all that the decisions go by.
type host struct {
	hardware
	system, like, release, machine, kernel string
	// installed is the version of the driver on disk for this kernel, and running that of the one that works.
	installed, running string
	openModules        bool
	// runtime is the path of the toolkit's container runtime, or "".
	runtime string
	// sources are the package manager's files that name NVIDIA's repository.
	sources  []string
	packages packages.Database
}

func readHost(ctx context.Context, h runner.Reader) (host, error) {
	var have host
	var reads batch.Reads
	var devices string
	says := batch.Answers{}
	reads.Answers(says, runner.Command{Script: describeHost})
	reads.Text(&devices, runner.Command{Script: listDevices})
	batch.Ask(&reads, &have.packages, packages.List(), packages.Parse)
	err := reads.Run(ctx, h)
	if err != nil {
		return have, fmt.Errorf("look for GPUs: %w", err)
	}
	have = host{system: says.One("system"), like: says.One("like"), release: says.One("release"), machine: says.One("machine"), kernel: says.One("kernel"),
		installed: cmp.Or(says.One("driver"), says.One("running")), running: says.One("running"), openModules: strings.Contains(says.One("license"), "GPL"),
		runtime: says.One("runtime"), sources: strings.Fields(says.One("sources")), packages: have.packages}
	have.hardware, err = parseDevices(devices)
	return have, err
}

// branchOf is 580 for 580.95.05.
func branchOf(version string) int {
	text, _, _ := strings.Cut(version, ".")
	branch, _ := strconv.Atoi(text) // 0 for no version
	return branch
}

func (h host) isRHEL() bool { return strings.Contains(h.system+" "+h.like, "rhel") }

// platform is the folder that NVIDIA's repository has for the host, or "" if we know of none.
func (h host) platform() string {
	major, _, _ := strings.Cut(h.release, ".")
	name := h.system + strings.ReplaceAll(h.release, ".", "")
	if h.isRHEL() {
		name = "rhel" + major
	}
	architecture := map[string]string{"x86_64": "x86_64", "aarch64": "sbsa"}[h.machine]
	switch name {
	case "debian12", "debian13", "ubuntu2204", "ubuntu2404", "rhel8", "rhel9":
		if architecture != "" {
			return name + "/" + architecture
		}
	}
	return ""
}
