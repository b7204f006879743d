package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/drain"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

type drainArgs struct {
	nodeArgs
	Timeout  time.Duration `yaml:"timeout" var:"drain_timeout"`
	Forecast bool          `yaml:"forecast" doc:"Also warn of pods that no other node would take, of workloads with a single replica, and of emptyDir data."`
	cluster.EvictionSpec
}

func (a drainArgs) Validate() error {
	if _, err := labels.Parse(a.PodSelector); err != nil {
		return fmt.Errorf("pod_selector: %w", err)
	}
	return nil
}

type drainer struct {
	found
	args drainArgs
}

func planDrain(ctx context.Context, h runner.Reader, a drainArgs) (runner.Plan, error) {
	if err := cluster.RequireSafeguards(h, "drain the node", false); err != nil {
		return runner.Plan{}, err
	}
	f, err := a.find(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	} else if f.node == nil {
		return f.missing(), nil
	}
	d := drainer{f, a}
	pods, err := d.podsToEvict(ctx)
	if err != nil {
		return kubeapi.Defer(err)
	}
	if f.node.Spec.Unschedulable && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return !isStranded(pod, f.node, time.Now()) }) {
		return runner.Plan{}, nil
	}
	obstacles, err := d.obstacles(ctx, pods)
	if err != nil {
		return kubeapi.Defer(err)
	}
	for _, obstacle := range obstacles {
		h.Warn("the drain of node %s would wait: %s", f.name, obstacle)
	}
	if a.Forecast {
		if err := d.warnOfLosses(ctx, h, pods); err != nil {
			h.Warn("what the drain of node %s would cost is unchecked: %v", f.name, err)
		}
	}
	return runner.Plan{Changes: []runner.Change{{
		Summary: "drain node " + f.name, Path: "pods on " + f.name, Before: lists.Lines(lists.Map(pods, podName)),
		Disrupts: runner.Disruption{Action: runner.Drain}, Apply: d.drain,
	}}}, nil
}

// helper holds kubectl's rules. DaemonSets' pods and static pods always stay.
func (d drainer) helper(ctx context.Context) *drain.Helper {
	return &drain.Helper{Ctx: ctx, Client: d.client, IgnoreAllDaemonSets: true, Force: d.args.Force, DeleteEmptyDirData: d.args.DeleteEmptyDirData,
		GracePeriodSeconds: d.args.GracePeriod, PodSelector: d.args.PodSelector, ChunkSize: 500, Out: io.Discard, ErrOut: io.Discard}
}

var kubectlFlags = strings.NewReplacer(" (use --force to override)", "", " (use --delete-emptydir-data to override)", "")

func (d drainer) podsToEvict(ctx context.Context) ([]corev1.Pod, error) {
	list, problems := d.helper(ctx).GetPodsForDeletion(d.name)
	if list == nil {
		return nil, explainOutage(errors.Join(problems...), "list the pods on node %s", d.name)
	}
	for i, problem := range problems {
		problems[i] = fmt.Errorf("drain node %s: %s", d.name, kubectlFlags.Replace(problem.Error()))
		for flag, argument := range map[string]string{"--force": "force", "--delete-emptydir-data": "delete_emptydir_data"} {
			if strings.Contains(problem.Error(), "(use "+flag+" ") {
				problems[i] = runner.Permanent(runner.Hint(problems[i], "move those pods yourself, or set %s (drain_%[1]s in the inventory)", argument))
			}
		}
	}
	return list.Pods(), errors.Join(problems...)
}

// drain has a loop of its own, since kubectl's says nothing of budgets and ends at a lost connection.
func (d drainer) drain(ctx context.Context, h runner.Writer) error {
	if err := d.cordon(ctx, h); err != nil {
		return err
	}
	var stranded []string
	err := runner.Until(ctx, d.args.Timeout, "the pods to leave node "+d.name, func(ctx context.Context) (err error) {
		stranded, err = d.evictAll(ctx)
		return err
	})
	if err != nil {
		return runner.Hint(err, "%s; the node stays cordoned until a later run finishes, or node_uncordon gives up",
			cmp.Or(diag.HintOf(err), "make room for those pods or relax their budget"))
	}
	if len(stranded) > 0 {
		h.Warn("the kubelet of node %s is silent, so these evicted pods may still run: %s", d.name, diag.FirstFew(stranded, 10, "; "))
	}
	return nil
}

// evictAll is one round of a drain. It fails while there is a pod to wait for.
func (d drainer) evictAll(ctx context.Context) (stranded []string, err error) {
	pods, err := d.podsToEvict(ctx)
	if kubeapi.Refused(err) {
		return nil, runner.Permanent(err)
	} else if err != nil || len(pods) == 0 {
		return nil, err
	}
	node, err := d.client.CoreV1().Nodes().Get(ctx, d.name, metav1.GetOptions{})
	if err != nil {
		return nil, retryOutage(err, "read node %s", d.name)
	}
	var held, leaving []string
	for _, pod := range pods {
		switch why, err := d.evict(ctx, pod); {
		case err != nil:
			return nil, err
		case why != "":
			held = append(held, "pod "+podName(pod)+" "+why)
		case isStranded(pod, node, time.Now()):
			stranded = append(stranded, podName(pod))
		default:
			leaving = append(leaving, "pod "+podName(pod)+" has not ended yet")
		}
	}
	return stranded, kubeapi.Lacking(append(held, leaving...))
}

// isStranded reports whether the pod's time to end is over, and no kubelet is there to confirm that it has.
func isStranded(pod corev1.Pod, node *corev1.Node, now time.Time) bool {
	return pod.DeletionTimestamp != nil && pod.DeletionTimestamp.Time.Before(now) && kubeapi.ReadyCondition(node).Status == corev1.ConditionUnknown
}

// evict says what holds the pod, unless it is on its way out.
func (d drainer) evict(ctx context.Context, pod corev1.Pod) (string, error) {
	if pod.DeletionTimestamp != nil {
		return "", nil
	}
	err := d.helper(ctx).EvictPod(pod, policyv1.SchemeGroupVersion)
	cause, budgeted := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	switch {
	case err == nil, apierrors.IsNotFound(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return "", nil
	case budgeted:
		return "is held by its budget (" + cause.Message + ")", nil
	case retryable(err) && ctx.Err() == nil:
		return "cannot be evicted: " + err.Error(), nil
	}
	return "", runner.Permanent(kubeapi.Explain(err, "evict pod %s", podName(pod)))
}

func podName(pod corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
