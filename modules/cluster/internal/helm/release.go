// Package helm installs and upgrades Helm releases in process, as plans.
package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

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
	// Values are those that were given, without the chart's defaults.
	Values     Values
	Manifest   string
	serverSide bool
	// RewriteID is that of the Rewrite that it was made with, if any.
	RewriteID string
	// Notes are what the chart tells its user, and Updated is when the revision was made.
	Notes   string
	Updated time.Time
	Hooks   []*releasev1.Hook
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
	content := &Content{Revision: revision, Chart: &Chart{loaded: stored.Chart}, Values: stored.Config, Manifest: stored.Manifest,
		serverSide: stored.ApplyMethod == string(releasev1.ApplyMethodServerSideApply), RewriteID: rewriteID(stored), Hooks: stored.Hooks}
	if stored.Info != nil {
		content.Notes, content.Updated = stored.Info.Notes, stored.Info.LastDeployed
	}
	return content, nil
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
	objects, err := manifests.Decode(c.Manifest)
	return objects, diag.About("Secret "+c.Secret, err)
}

// AllValues are the given values over the chart's defaults.
func (c *Content) AllValues() (map[string]any, error) {
	return util.CoalesceValues(c.Chart.loaded, Merge(c.Values))
}

// Matches reports whether the newest revision is deployed with this chart version and these values.
func (r *Release) Matches(version string, values Values) bool {
	return r.Deployed != nil && r.Deployed == r.Newest && r.Deployed.Chart.Version() == version && r.Deployed.Values.Equal(values)
}
