package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

func (o controllerUpgrade) follow(ctx context.Context) error {
	err := runner.Until(ctx, o.Wait, "the controller to upgrade the nodes to "+o.target.String(), func(ctx context.Context) error {
		now, err := o.observe(ctx)
		if errors.Is(err, kubeapi.ErrDown) {
			return err
		} else if err != nil {
			return runner.Permanent(err)
		}
		return now.progress(o.target)
	})
	return runner.Hint(err, "look at the Jobs in the namespace %s; the controller goes on until the Plans are deleted", o.Namespace)
}

// inHand reports whether the controller has work left for this version. A node reports it before its Job has ended.
func (now observed) inHand(target versions.Version) bool {
	return now.plans[serverPlan].isFor(target) && now.plans[agentPlan].isFor(target) && now.progress(target) != nil
}

// progress is nil when the upgrade is over, and otherwise says what is left.
func (now observed) progress(target versions.Version) error {
	var lacks []string
	for _, name := range planNames {
		plan := now.plans[name]
		if !plan.isFor(target) {
			return runner.Permanent(fmt.Errorf("somebody has deleted Plan %s, or changed its version", name))
		}
		// The controller writes the version as an image's tag. Until it has, the conditions may be an earlier upgrade's.
		current := asTag(plan.Status.LatestVersion) == asTag(target.String())
		for _, condition := range plan.Status.Conditions {
			switch {
			case condition.Status != "False":
			case condition.Type == "Validated":
				lacks = append(lacks, "Plan "+name+" is not valid: "+condition.Message)
			case current && condition.Reason == "JobFailed":
				return runner.Permanent(fmt.Errorf("a Job of Plan %s failed: %s", name, condition.Message))
			}
		}
		if !current {
			lacks = append(lacks, "Plan "+name+" has not been taken up")
		} else if len(plan.Status.Applying) > 0 {
			lacks = append(lacks, "Plan "+name+" is upgrading "+strings.Join(plan.Status.Applying, ", "))
		}
	}
	for _, node := range now.nodes {
		if lack := now.plans[planOf(node)].lack(node, target); lack != "" {
			lacks = append(lacks, node.Name+" "+lack)
		}
	}
	return kubeapi.Lacking(lacks)
}

func asTag(version string) string { return strings.ReplaceAll(version, "+", "-") }

// lack is empty for a node that the Plan is done with.
func (p *controllerPlan) lack(node *corev1.Node, target versions.Version) string {
	running := kubeapi.KubeletVersion(node)
	if cluster.DistributionOfVersion(running.String()).Traits().KubeletKeepsBuild {
		running.Build = target.Build
	}
	switch {
	case isExempt(node), slices.Contains(p.spared(), node.Labels[corev1.LabelHostname]):
		return ""
	case running != target:
		return "runs " + node.Status.NodeInfo.KubeletVersion
	case p.Status.LatestHash == "" || node.Labels[planLabel(node)] != p.Status.LatestHash:
		return "has a Job to finish"
	case !kubeapi.NodeReady(node):
		return "is not Ready"
	}
	return ""
}
