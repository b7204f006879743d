package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

type renewArgs struct {
	WithinDays *int          `yaml:"within_days" doc:"Renew only if a certificate expires within so many days. Default: always."`
	Timeout    time.Duration `yaml:"timeout" default:"10m" doc:"How long the node gets to come back."`
}

// The service starts again however this ends.
const rotateScript = `trap 'systemctl start --no-block "$1"' EXIT
trap 'exit 1' HUP INT TERM PIPE
systemctl stop "$1" && "$2" certificate rotate --data-dir="$3"`

// The kubelet starts a static pod's container again when it ends. Moving the manifests away, as
// upstream advises, would leave the server down if the run died meanwhile.
const renewKubeadmScript = `trap '' HUP PIPE
"$1" certs renew all || exit
ctr() { command ctr --namespace k8s.io "$@"; }
running() {
	ids=$(ctr containers list --quiet "labels.\"io.kubernetes.container.name\"==$1,labels.\"io.kubernetes.pod.namespace\"==kube-system")
	[ -z "$ids" ] || ctr tasks list | grep -F "$ids" | sed -n 's/ .* RUNNING *$//p'
}
for name in kube-scheduler kube-controller-manager kube-apiserver etcd; do
	for id in $(running "$name"); do
		ctr tasks kill "$id" || exit
		waited=0
		while running "$name" | grep -qx "$id"; do
			[ $((waited += 1)) -lt 15 ] || ctr tasks kill --signal KILL "$id"
			sleep 1
		done
	done
done
for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	while [ -e "/etc/kubernetes/manifests/$name.yaml" ] && [ -z "$(running "$name")" ]; do sleep 1; done
done`

func planRenew(ctx context.Context, h runner.Reader, a renewArgs) (runner.Plan, error) {
	n, err := findNode(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	if n.Role == "" {
		return runner.Plan{}, runner.Hint(errors.New("the host is no Kubernetes node"), "run site.yaml first, or leave the host out with --limit")
	}
	before, err := certs.Read(ctx, h, n.Distribution, n.dataDir)
	if err != nil {
		return runner.Plan{}, err
	}
	now := time.Now()
	values := new(describeCertificates(before, now))
	plan := runner.Plan{Values: values}
	// A kubeadm agent has only the kubelet's, which renews itself.
	if n.isKubeadm() && n.Role == cluster.Agent || a.WithinDays != nil && len(before.Due(now.AddDate(0, 0, *a.WithinDays), false)) == 0 {
		return plan, nil
	}
	disrupts := n.disruption(runner.Restart)
	if n.isKubeadm() {
		disrupts.Unit = "control-plane"
	}
	plan.Add(runner.Change{Summary: "renew the certificates and restart " + disrupts.Unit, Disrupts: disrupts, Apply: func(ctx context.Context, h runner.Writer) error {
		if err := n.renew(ctx, h, a.Timeout); err != nil {
			return err
		}
		after, err := certs.Read(ctx, h.Reader, n.Distribution, n.dataDir)
		if err != nil {
			return err
		}
		*values = describeCertificates(after, time.Now())
		return checkRenewed(h.Reader, before, after)
	}})
	return plan, nil
}

func (n node) renew(ctx context.Context, h runner.Writer, timeout time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var err error
	switch {
	case n.isKubeadm():
		err = h.Do(limited, runner.Command{Script: renewKubeadmScript, Args: []string{kubeadmProgram}})
	case n.Role == cluster.Server:
		err = h.Do(limited, runner.Command{Script: rotateScript, Args: []string{n.unit(), n.Binary, n.dataDir}})
	default: // an agent asks for new ones at every start
		err = units.Restart(n.unit()).Apply(limited, h)
	}
	if err != nil {
		return units.WithJournal(ctx, h.Reader, n.unit(), fmt.Errorf("renew the certificates: %w", err))
	}
	return n.await(ctx, h.Reader, timeout)
}

func checkRenewed(h runner.Reader, before, after certs.Report) error {
	var kept []string
	renewed := false
	for _, c := range after.Certificates {
		switch {
		case c.Authority || path.Base(c.Path) == "kubelet-client-current.pem":
		case slices.ContainsFunc(before.Certificates, func(old certs.Certificate) bool { return old.Path == c.Path && old.Serial == c.Serial }):
			kept = append(kept, c.Path)
		default:
			renewed = true
		}
	}
	if !renewed {
		return runner.Hint(errors.New("the node is back with the certificates that it had"), "if their authority's key is kept elsewhere, renew them there")
	}
	if len(kept) > 0 {
		h.Warn("these were not renewed: %s", strings.Join(kept, ", "))
	}
	return nil
}
