package kubeapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// Nodes lists the nodes by name in one paged call. Names, if given, are the ones of interest:
// others may be left out.
func (c *Client) Nodes(ctx context.Context, names ...string) (map[string]*corev1.Node, error) {
	nodes := map[string]*corev1.Node{}
	err := Each(ctx, c.CoreV1().Nodes().List, metav1.ListOptions{FieldSelector: selectName(names)}, func(node *corev1.Node) { nodes[node.Name] = node })
	return nodes, Explain(err, "list the nodes")
}

// ListNodes connects, and lists the nodes as Nodes does. Its error is for Defer.
func (a Args) ListNodes(ctx context.Context, h runner.Reader, names ...string) (*Client, map[string]*corev1.Node, error) {
	client, err := a.Connect(ctx, h)
	if err != nil {
		return nil, nil, err
	}
	nodes, err := client.Nodes(ctx, names...)
	return client, nodes, err
}

// PatchNode writes what edit changes in a copy of the node. If the node has changed since it was read, it edits the new one.
func (c *Client) PatchNode(ctx context.Context, node *corev1.Node, edit func(*corev1.Node)) error {
	stale := false
	return retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if stale {
			if node, err = c.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		stale = true
		return c.patchNode(ctx, node, edit)
	})
}

func (c *Client) patchNode(ctx context.Context, node *corev1.Node, edit func(*corev1.Node)) error {
	before, after := node.DeepCopy(), node.DeepCopy()
	if edit(after); equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	before.ResourceVersion = "" // so that the patch names it
	original, originalErr := json.Marshal(before)
	modified, modifiedErr := json.Marshal(after)
	patch, err := jsonpatch.CreateMergePatch(original, modified)
	if err = errors.Join(originalErr, modifiedErr, err); err == nil {
		_, err = c.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
	}
	return err
}

// Annotate removes the annotation if text is empty.
func Annotate(node *corev1.Node, key, text string) {
	if delete(node.Annotations, key); text != "" {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, text)
	}
}

// Lacking joins the first few of what a wait still lacks. It is nil if there is nothing.
func Lacking(lacks []string) error {
	if len(lacks) == 0 {
		return nil
	}
	return errors.New(diag.FirstFew(lacks, 10, "; "))
}

// Heartbeats are the times at which the kubelets last renewed their leases. Names are as for Nodes.
func (c *Client) Heartbeats(ctx context.Context, names ...string) (map[string]time.Time, error) {
	leases, err := c.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{FieldSelector: selectName(names)})
	if err != nil {
		return nil, Explain(err, "list the nodes' leases")
	}
	beats := map[string]time.Time{}
	for _, lease := range leases.Items {
		if lease.Spec.RenewTime != nil {
			beats[lease.Name] = lease.Spec.RenewTime.Time
		}
	}
	return beats, nil
}

// Pulse is for a wait on one kubelet, whose Node's status outlives it by most of a minute.
type Pulse struct{ first *time.Time }

// Check fails until there is a heartbeat after the one that its first call found.
func (p *Pulse) Check(ctx context.Context, c *Client, node string) error {
	beats, err := c.Heartbeats(ctx, node)
	if err != nil {
		return err
	} else if p.first = cmp.Or(p.first, new(beats[node])); p.first.Equal(beats[node]) {
		return fmt.Errorf("the node %s has sent no heartbeat yet", node)
	}
	return nil
}

// selectName selects everything unless there is exactly one name, since a selector cannot hold a list.
func selectName(names []string) string {
	if len(names) != 1 {
		return ""
	}
	return fields.OneTermEqualSelector("metadata.name", names[0]).String()
}

// The labels of a server's Node. Not every distribution sets the second.
const (
	ControlPlaneLabel = "node-role.kubernetes.io/control-plane"
	EtcdLabel         = "node-role.kubernetes.io/etcd"
)

// HasLabel is false for a nil node.
func HasLabel(node *corev1.Node, label string) bool {
	return node != nil && metav1.HasLabel(node.ObjectMeta, label)
}

// IsServer reports whether a Node has a part of the control plane.
func IsServer(node *corev1.Node) bool {
	return HasLabel(node, ControlPlaneLabel) || HasLabel(node, EtcdLabel)
}

// ReadyCondition has the status Unknown once the kubelet has fallen silent, and none before its first report.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// NodeReady is false for a nil node.
func NodeReady(node *corev1.Node) bool {
	return node != nil && ReadyCondition(node).Status == corev1.ConditionTrue
}

// KubeletVersion is zero until the kubelet has reported.
func KubeletVersion(node *corev1.Node) versions.Version {
	running, _ := versions.Find(node.Status.NodeInfo.KubeletVersion)
	return running
}

// InternalIPs are the addresses at which other nodes reach this one.
func InternalIPs(node *corev1.Node) (addresses []string) {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			addresses = append(addresses, address.Address)
		}
	}
	return addresses
}

// Architectures lists those that the nodes report, sorted.
func Architectures(nodes map[string]*corev1.Node) []string {
	found := sets.New[string]()
	for _, node := range nodes {
		found.Insert(node.Status.NodeInfo.Architecture)
	}
	return sets.List(found.Delete(""))
}

// PlanWait waits until check passes. It follows restarts, so it outlasts an API that is down or starting, though not a refusal.
func (a Args) PlanWait(ctx context.Context, h runner.Reader, timeout time.Duration, what string, names []string,
	check func(context.Context, *Client, map[string]*corev1.Node) error) (runner.Plan, error) {
	if _, err := a.Connect(ctx, h); err != nil && !errors.Is(err, ErrDown) {
		return Defer(err)
	}
	var outage error
	wait := steps.Until(timeout, what, func(ctx context.Context) error {
		client, nodes, err := a.ListNodes(ctx, h, names...)
		if err != nil && ctx.Err() == nil {
			outage = err
		} else if err == nil {
			if err = check(ctx, client, nodes); err != nil && outage != nil {
				err = fmt.Errorf("%w; the API's last error: %s", err, outage.Error())
			}
		}
		if Refused(err) {
			return runner.Permanent(err)
		}
		return err
	})
	return runner.Plan{Changes: []runner.Change{wait}}, nil
}
