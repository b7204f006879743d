package kubeapi

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// Nodes lists the nodes by name in one paged call. Names, if given, are the ones of interest:
// others may be left out.
func (c *Client) Nodes(ctx context.Context, names ...string) (map[string]*corev1.Node, error) {
	options := metav1.ListOptions{Limit: 500}
	if len(names) == 1 {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", names[0]).String()
	}
	nodes := map[string]*corev1.Node{}
	for {
		page, err := c.CoreV1().Nodes().List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			nodes[page.Items[i].Name] = &page.Items[i]
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nodes, nil
		}
	}
}
