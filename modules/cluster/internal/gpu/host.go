package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// describeHost prints a line for each answer. A failing nvidia-smi prints its complaint as its result.
const describeHost = `if [ -f /etc/os-release ]; then . /etc/os-release; fi
echo "user=$(id -u)"
echo "system=$ID"
echo "like=$ID_LIKE"
echo "release=$VERSION_ID"
echo "machine=$(uname -m)"
echo "kernel=$(uname -r)"
echo "driver=$(modinfo -F version nvidia 2>/dev/null)"
echo "license=$(modinfo -F license nvidia 2>/dev/null)"
if running=$(timeout 60 nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null); then
	echo "running=$(printf '%s\n' "$running" | head -n 1)"
fi
echo "runtime=$(command -v nvidia-container-runtime)"
echo "sources=$(grep -rlsF -- /compute/cuda/repos/ /etc/apt/sources.list /etc/apt/sources.list.d /etc/yum.repos.d | tr '\n' ' ')"`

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
	commands := []runner.Command{{Script: describeHost}, {Script: listDevices}, packages.List()}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return host{}, err
	}
	if err := errors.Join(runner.ExitError(commands[0], results[0]), runner.ExitError(commands[1], results[1])); err != nil {
		return host{}, fmt.Errorf("look for GPUs: %w", err)
	}
	says := map[string]string{}
	for line := range strings.Lines(results[0].Stdout) {
		key, text, _ := strings.Cut(strings.TrimSpace(line), "=")
		says[key] = text
	}
	if says["user"] != "0" {
		return host{}, runner.Hint(errors.New("this module needs root"), "set become: true")
	}
	have := host{system: says["system"], like: says["like"], release: says["release"], machine: says["machine"], kernel: says["kernel"],
		installed: cmp.Or(says["driver"], says["running"]), running: says["running"], openModules: strings.Contains(says["license"], "GPL"),
		runtime: says["runtime"], sources: strings.Fields(says["sources"])}
	var hardwareErr error
	have.hardware, hardwareErr = parseDevices(results[1].Stdout)
	have.packages, err = packages.Parse(results[2])
	return have, errors.Join(hardwareErr, err)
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
