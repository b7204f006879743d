package prepare

import (
	"context"
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// Each trace can outlive the others: RKE2's own clean-up takes the link and leaves the pins.
const residueScript = `if [ -e /sys/fs/bpf/cilium ]; then echo 'found BPF pins under /sys/fs/bpf/cilium'; fi
while read -r _ point _; do
	if [ "$point" = /run/cilium/cgroupv2 ]; then echo 'found the cgroup mount /run/cilium/cgroupv2'; break; fi
done </proc/mounts || exit
if [ -e /sys/class/net/cilium_host ]; then echo 'found the link cilium_host'; fi`

type residueValues struct {
	Found []string `yaml:"found"`
}

func planResidueCheck(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
	host := newHost()
	host.ask(residueScript)
	batch.Ask(&host.Reads, &host.kubernetes, cluster.DetectCommand(), cluster.ParseDetected)
	if err := host.Run(ctx, h); err != nil {
		return runner.Plan{}, err
	}
	return runner.Plan{Values: residueValues{host.says["found"]}}, judgeResidue(host.says["found"], host.kubernetes)
}

func judgeResidue(found []string, kubernetes cluster.Installations) error {
	for _, in := range kubernetes {
		// "kubeadm reset" leaves the kubelet installed, and restarting for ever, on a host that is no node.
		if !in.Distribution.Traits().PlainKubelet || in.Role != "" {
			return nil
		}
	}
	if len(found) == 0 {
		return nil
	}
	return runner.Hint(fmt.Errorf("an earlier Cilium is still in the kernel of this host, which has no Kubernetes: %s", strings.Join(found, ", ")),
		"reboot the host and run again; what is left would send a new cluster's traffic to pods that are gone")
}
