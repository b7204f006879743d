package gpu

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

const (
	runtimeName = "nvidia"
	// presentLabel is what the device plugin selects nodes by.
	presentLabel                     = "nvidia.com/gpu.present"
	gpuResource  corev1.ResourceName = "nvidia.com/gpu"
)

type nodesArgs struct {
	kubeapi.Args
	Hosts []string `yaml:"hosts" doc:"The inventory hosts to look at. Those whose variable gpu is true count. Default: this host."`
}

func (a nodesArgs) gpuNodes(h runner.Reader) ([]string, error) {
	hosts := a.Hosts
	if len(hosts) == 0 {
		hosts = []string{h.Name()}
	}
	var names []string
	for _, host := range hosts {
		spec, specErr := cluster.PeerSpec(h, host, "gpu", "node_name")
		name, err := cluster.NodeName(spec.NodeName, host)
		if err := errors.Join(specErr, err); err != nil {
			return nil, fmt.Errorf("%s: %w", host, err)
		}
		if spec.GPU.Present {
			names = append(names, name)
		}
	}
	return names, nil
}

type registerArgs struct {
	nodesArgs
	Distribution cluster.DistributionName `var:"distribution" required:"true"`
}

func planRegister(ctx context.Context, h runner.Reader, a registerArgs) (runner.Plan, error) {
	names, err := a.gpuNodes(h)
	if err != nil || len(names) == 0 {
		return runner.Plan{}, err
	}
	client, nodes, err := a.ListNodes(ctx, h, names...)
	if err != nil {
		return kubeapi.Defer(err)
	}
	var plan runner.Plan
	if plan.Changes, err = a.planRuntimeClass(ctx, client); err != nil {
		return plan, err
	}
	for _, name := range names {
		if nodes[name] == nil {
			plan.Deferred = errors.Join(plan.Deferred, fmt.Errorf("the node %s is not registered", name))
		} else if nodes[name].Labels[presentLabel] != "true" {
			plan.Add(runner.Change{Summary: "label " + name + " with " + presentLabel, Apply: func(ctx context.Context, _ runner.Writer) error {
				err := client.PatchNode(ctx, nodes[name], func(node *corev1.Node) { metav1.SetMetaDataLabel(&node.ObjectMeta, presentLabel, "true") })
				return kubeapi.Explain(err, "label the node %s", name)
			}})
		}
	}
	return plan, nil
}

// planRuntimeClass leaves alone the one that k3s and RKE2 ship.
func (a registerArgs) planRuntimeClass(ctx context.Context, client *kubeapi.Client) ([]runner.Change, error) {
	ref := manifests.Ref{Group: "node.k8s.io", Kind: "RuntimeClass", Name: runtimeName}
	if live, err := ref.Get(ctx, client.Catalog()); live != nil || err != nil {
		return nil, kubeapi.Explain(err, "read %s", ref)
	}
	fields := manifests.Fields{"handler": runtimeName}
	// The distribution's chart may be still to come, and would fail on an object that is not its own.
	if release := a.Distribution.Traits().RuntimeClassRelease; release != "" {
		fields["metadata"] = manifests.Fields{"labels": map[string]string{"app.kubernetes.io/managed-by": "Helm"},
			"annotations": map[string]string{helm.OwnerAnnotation: release, "meta.helm.sh/release-namespace": metav1.NamespaceSystem}}
	}
	planned, err := (&manifests.Planner{Client: client}).PlanFields(ctx, manifests.New(ref.Group+"/v1", ref, fields))
	return planned.Changes, err
}

type waitArgs struct {
	nodesArgs
	Timeout time.Duration `yaml:"timeout" var:"gpu_timeout"`
}

func planWait(ctx context.Context, h runner.Reader, a waitArgs) (runner.Plan, error) {
	names, err := a.gpuNodes(h)
	if err != nil || len(names) == 0 || a.Timeout == 0 {
		return runner.Plan{}, err
	}
	return a.PlanWait(ctx, h, a.Timeout, "the nodes to offer "+string(gpuResource), names, func(_ context.Context, _ *kubeapi.Client, nodes map[string]*corev1.Node) error {
		return runner.Hint(withoutGPUs(nodes, names), "run nvidia-smi on the node, and read the log of the device plugin's pod there")
	})
}

// withoutGPUs goes by what is allocatable, since capacity also counts the GPUs that are unhealthy.
func withoutGPUs(nodes map[string]*corev1.Node, names []string) error {
	var states []error
	for _, name := range names {
		if nodes[name] == nil {
			states = append(states, fmt.Errorf("%s is not registered", name))
		} else if count := nodes[name].Status.Allocatable[gpuResource]; count.IsZero() {
			states = append(states, fmt.Errorf("%s offers none", name))
		}
	}
	return manifests.Summarize(states)
}
