// Package helm finds charts, and installs and upgrades their releases in process, as plans.
package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
)

const (
	// RunLabel is the label on a revision's Secret that names the run which made it.
	RunLabel = "runner-run"
	// RevisionLabel is the number of the revision that RunLabel was set on.
	RevisionLabel = "runner-revision"
	// OwnerAnnotation names the release that an object belongs to.
	OwnerAnnotation = "meta.helm.sh/release-name"
)

// Release is what a cluster holds under one release name, which may be nothing.
type Release struct {
	Namespace, Name string
	History         History
	// Deployed and Newest are nil when there is no such revision. They may be the same one.
	Deployed, Newest *Content
	client           *kubeapi.Client
}

// Content is what one revision installed.
type Content struct {
	Revision
	Chart *Chart
	// Stored is Helm's record. Its Config has the values that were given, without the chart's defaults.
	Stored *releasev1.Release
}

// Read gets a release's history, and the content of the revisions that matter.
func Read(ctx context.Context, client *kubeapi.Client, namespace, name string) (*Release, error) {
	r := &Release{Namespace: namespace, Name: name, client: client}
	var err error
	if r.History, err = r.readHistory(ctx); err != nil || len(r.History) == 0 {
		return r, err
	}
	if r.Newest, err = r.content(r.History[len(r.History)-1]); err != nil {
		return nil, err
	}
	if deployed, ok := r.History.inForce(); ok && deployed == r.Newest.Revision {
		r.Deployed = r.Newest
	} else if ok {
		r.Deployed, err = r.content(deployed)
	}
	return r, err
}

// readHistory goes by labels, because Helm's own listing skips a revision that it cannot decode.
func (r *Release) readHistory(ctx context.Context) (History, error) {
	secrets, err := r.secrets().List(ctx, metav1.ListOptions{LabelSelector: labels.Set{"owner": "helm", "name": r.Name}.String()})
	if err != nil {
		return nil, kubeapi.Explain(err, "look up release %s", r.Name)
	}
	var history History
	for _, secret := range secrets.Items {
		number, err := strconv.Atoi(secret.Labels["version"])
		if err != nil {
			return nil, fmt.Errorf("look up release %s: Secret %s/%s has no revision number", r.Name, r.Namespace, secret.Name)
		}
		history = append(history, Revision{Number: number, Status: common.Status(secret.Labels["status"]), Secret: r.Namespace + "/" + secret.Name,
			RunID: secret.Labels[RunLabel], Own: secret.Labels[RevisionLabel] == secret.Labels["version"]})
	}
	slices.SortFunc(history, func(a, b Revision) int { return a.Number - b.Number })
	return history, nil
}

func (r *Release) secretName(revision Revision) string { return revision.Secret[len(r.Namespace)+1:] }

func (r *Release) content(revision Revision) (*Content, error) {
	stored, err := asRevision(r.store().Get(r.secretName(revision)))
	if err != nil {
		return nil, kubeapi.Explain(err, "read Secret %s", revision.Secret)
	}
	stored.Info = cmp.Or(stored.Info, &releasev1.Info{})
	return &Content{revision, &Chart{Metadata: stored.Chart.Metadata, loaded: stored.Chart}, stored}, nil
}

func (r *Release) store() *driver.Secrets {
	return driver.NewSecrets(r.client.CoreV1().Secrets(r.Namespace))
}

// asRevision wraps Helm's calls, which return a release of any format.
func asRevision(found release.Releaser, err error) (*releasev1.Release, error) {
	revision, known := found.(*releasev1.Release)
	if err == nil && (!known || revision.Chart == nil || revision.Chart.Metadata == nil) {
		err = errors.New("it holds no release that runner knows")
	}
	return revision, err
}

// Objects are those of the revision's manifest. A nil revision has none.
func (c *Content) Objects() ([]*kubeapi.Object, error) {
	if c == nil {
		return nil, nil
	}
	objects, err := manifests.Decode(c.Stored.Manifest)
	return objects, diag.About("Secret "+c.Secret, err)
}

// AllValues are the given values over the chart's defaults.
func (c *Content) AllValues() (map[string]any, error) {
	return util.CoalesceValues(c.Chart.loaded, Merge(c.Stored.Config))
}

// Current reports whether the newest revision is deployed, and has this version of its chart.
func (r *Release) Current(version string) bool {
	return r.Deployed != nil && r.Deployed == r.Newest && r.Deployed.Chart.Version == version
}

// ListDeployed gives the revisions in force, of all namespaces.
func ListDeployed(ctx context.Context, client *kubeapi.Client) (deployed []*releasev1.Release, err error) {
	found, err := driver.NewSecrets(client.CoreV1().Secrets("")).Query(map[string]string{"owner": "helm", "status": "deployed"})
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	for _, one := range found {
		if revision, err := asRevision(one, nil); err == nil {
			deployed = append(deployed, revision)
		}
	}
	return deployed, kubeapi.Explain(cmp.Or(err, ctx.Err()), "list the Helm releases")
}
