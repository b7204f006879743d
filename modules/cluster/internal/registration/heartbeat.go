package registration

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

const (
	// HeartbeatLimit is how long a heartbeat may take by default, retries included.
	HeartbeatLimit = 30 * time.Second
	mostNodesSent  = 500
)

// Heartbeat is one report of a cluster's state.
type Heartbeat struct {
	URL, Token, Name string
	// Kubeconfig is a file. Without one, the pod's service account is used.
	Kubeconfig string
	// Limit defaults to HeartbeatLimit.
	Limit time.Duration
}

type report struct {
	identity
	Timestamp time.Time `json:"timestamp"`
	// The counts are of all nodes, sent or not.
	NodeCount      int          `json:"nodeCount"`
	ReadyNodeCount int          `json:"readyNodeCount"`
	Nodes          []nodeReport `json:"nodes"`
}

type nodeReport struct {
	Name           string `json:"name"`
	Ready          bool   `json:"ready"`
	ControlPlane   bool   `json:"controlPlane"`
	KubeletVersion string `json:"kubeletVersion"`
	Architecture   string `json:"architecture"`
}

// Send posts the report, and returns a line about it.
func (b Heartbeat) Send(ctx context.Context) (string, error) {
	if err := checkURL(b.URL); err != nil {
		return "", err
	}
	limit := cmp.Or(b.Limit, HeartbeatLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the limit of %s has passed", limit))
	defer cancel()
	client, err := b.connect()
	if err != nil {
		return "", err
	}
	r := report{Timestamp: time.Now().UTC().Truncate(time.Second), Nodes: []nodeReport{}}
	if r.identity, err = identify(ctx, client, b.Name); err != nil {
		return "", err
	}
	if err := r.addNodes(ctx, client); err != nil {
		return "", kubeapi.Explain(err, "list the nodes")
	}
	body, err := json.Marshal(r)
	if err == nil {
		err = post(ctx, b.URL, strings.TrimSpace(b.Token), body)
	}
	if err != nil {
		return "", fmt.Errorf("report to %s: %w", service(b.URL), cmp.Or(context.Cause(ctx), err))
	}
	return fmt.Sprintf("reported to %s: %d of %d nodes are ready", service(b.URL), r.ReadyNodeCount, r.NodeCount), nil
}

func (b Heartbeat) connect() (kubernetes.Interface, error) {
	var config *rest.Config
	var err error
	if b.Kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromKubeconfigGetter("", (&clientcmd.ClientConfigLoadingRules{ExplicitPath: b.Kubeconfig}).Load)
	} else if config, err = rest.InClusterConfig(); err != nil {
		err = runner.Hint(err, "outside a pod, give --kubeconfig")
	}
	if err != nil {
		return nil, err
	}
	config.QPS, config.UserAgent = -1, kubeapi.FieldManager
	return kubernetes.NewForConfig(config)
}

// addNodes keeps no whole Node, since the pod's memory is limited.
func (r *report) addNodes(ctx context.Context, client kubernetes.Interface) error {
	err := kubeapi.Each(ctx, client.CoreV1().Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) {
		ready, controlPlane := kubeapi.NodeReady(node), kubeapi.HasLabel(node, kubeapi.ControlPlaneLabel)
		r.Nodes = append(r.Nodes, nodeReport{node.Name, ready, controlPlane, node.Status.NodeInfo.KubeletVersion, node.Status.NodeInfo.Architecture})
		if r.NodeCount++; ready {
			r.ReadyNodeCount++
		}
	})
	slices.SortStableFunc(r.Nodes, func(a, b nodeReport) int { return cmp.Compare(a.rank(), b.rank()) })
	r.Nodes = r.Nodes[:min(len(r.Nodes), mostNodesSent)]
	return err
}

// rank puts the nodes that matter most before the cut.
func (n nodeReport) rank() int {
	switch {
	case n.ControlPlane:
		return 0
	case !n.Ready:
		return 1
	}
	return 2
}
