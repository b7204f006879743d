package rollout

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// warnOfRemovedAPIs names the APIs in use that a move of the cluster takes away.
func warnOfRemovedAPIs(ctx context.Context, h runner.Reader, client *kubeapi.Client, m move) {
	metrics, metricsErr := client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	releases, releasesErr := helm.ListDeployed(ctx, client)
	if uses := slices.Concat(m.requestedAPIs(string(metrics)), m.releasedAPIs(releases)); len(uses) > 0 {
		h.Warn("Kubernetes %s removes APIs that are in use: %s", m.to.Line(), diag.FirstFew(lists.Union(uses), 20, "; "))
	}
	if err := cmp.Or(kubeapi.Explain(metricsErr, "read the API server's metrics"), releasesErr); err != nil {
		h.Warn("whether Kubernetes %s removes an API that is in use is unchecked: %v", m.to.Line(), err)
	}
}

func (m move) removes(minor int) bool { return m.from.Minor < minor && minor <= m.to.Minor }

// Prometheus' format sorts the labels.
var deprecatedRequest = regexp.MustCompile(`(?m)^apiserver_requested_deprecated_apis\{group="([^"]*)",removed_release="1\.(\d+)",resource="([^"]*)",subresource="[^"]*",version="([^"]*)"\} 1$`)

// requestedAPIs are those that one API server has been asked for since it started.
func (m move) requestedAPIs(metrics string) (uses []string) {
	for _, match := range deprecatedRequest.FindAllStringSubmatch(metrics, -1) {
		if minor, _ := strconv.Atoi(match[2]); m.removes(minor) { // it is all digits
			uses = append(uses, fmt.Sprintf("%s of %s, by a client", match[3], path.Join(match[1], match[4])))
		}
	}
	return uses
}

// releasedAPIs are in Helm's records, which it cannot upgrade from once the API has gone.
func (m move) releasedAPIs(releases []*releasev1.Release) (uses []string) {
	for _, release := range releases {
		objects, _ := manifests.Decode(release.Manifest) // Helm has applied it
		for _, o := range objects {
			typed, _ := scheme.Scheme.New(o.GroupVersionKind()) // nil for a custom resource
			if lifecycle, ends := typed.(interface{ APILifecycleRemoved() (int, int) }); ends {
				if _, minor := lifecycle.APILifecycleRemoved(); m.removes(minor) {
					uses = append(uses, fmt.Sprintf("%s of %s, in the Helm release %s/%s", o.GetKind(), o.GetAPIVersion(), release.Namespace, release.Name))
				}
			}
		}
	}
	return uses
}
