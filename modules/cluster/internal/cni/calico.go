package cni

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

const (
	tigeraGroup      = "operator.tigera.io"
	tigeraOperator   = "tigera-operator"
	installationKind = "Installation"
	// calicoVersionAnnotation is on the operator's Deployment, which is applied after the CRDs and so speaks for them.
	calicoVersionAnnotation = "runner/calico-version"
)

var (
	// oldestCalico is the first with its CRDs in a file of their own, and with Goldmane and Whisker.
	oldestCalico = versions.Version{Major: 3, Minor: 30}
	operatorRef  = manifests.Ref{Group: "apps", Kind: "Deployment", Namespace: tigeraOperator, Name: tigeraOperator}
)

// tigeraRef names the one object that the operator reads of a kind.
func tigeraRef(kind string) manifests.Ref {
	return manifests.Ref{Group: tigeraGroup, Kind: kind, Name: "default"}
}

// runningCalico is what the cluster says. The zero value stands for one that is still to be built.
type runningCalico struct {
	installation *manifests.Object
	version      versions.Version
	// current means that we applied this version, and its kinds are still served.
	current bool
}

func readCalico(ctx context.Context, client *kubeapi.Client) (r runningCalico, err error) {
	if r.installation, err = tigeraRef(installationKind).Get(ctx, client.Catalog()); err != nil {
		return r, kubeapi.Explain(err, "read Calico's Installation")
	}
	operator, err := kubeapi.Found(client.AppsV1().Deployments(tigeraOperator).Get(ctx, tigeraOperator, metav1.GetOptions{}))
	if err != nil {
		return r, kubeapi.Explain(err, "read %s", operatorRef)
	}
	if operator != nil {
		if owner := operator.Annotations[helm.OwnerAnnotation]; owner != "" {
			return r, runner.Hint(fmt.Errorf("the cluster's Calico belongs to the Helm release %s", owner), "leave it to that release: set cni to builtin or none")
		}
		r.version, _ = versions.Parse(operator.Annotations[calicoVersionAnnotation]) // zero if it was installed by other means
	}
	if r.installation == nil {
		return r, refuseOtherNetworks(ctx, client, "Calico")
	}
	if r.current = !r.version.IsZero(); !r.current {
		r.version, _ = versions.Find(manifests.Field[string](r.installation, "status.calicoVersion"))
	}
	return r, nil
}

func (a calicoArgs) chooseVersion(table versions.Table, r runningCalico) (versions.Version, error) {
	version, err := table.Keep("calico", a.Version, r.version)
	switch {
	case err != nil:
		return version, err
	case r.installation != nil && r.version.IsZero() && a.Version == "":
		return version, runner.Hint(errors.New("the running Calico does not tell its version"), "set version (calico_version in the inventory)")
	case version.Compare(oldestCalico) < 0:
		return version, runner.Hint(fmt.Errorf("version %s of Calico is too old", version), "set version (calico_version in the inventory) to %s or newer", oldestCalico)
	}
	return version, versions.RefuseDowngrade("Calico", r.version, version)
}

func planCalico(ctx context.Context, h runner.Reader, a calicoArgs) (runner.Plan, error) {
	table, err := a.Versions.Table(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	var running runningCalico
	client, nodes, unbuilt := a.ListNodes(ctx, h)
	if unbuilt == nil {
		if running, err = readCalico(ctx, client); err != nil {
			return runner.Plan{}, err
		}
	} else if !errors.Is(unbuilt, kubeapi.ErrNoCluster) { // for blank hosts, all that needs no cluster is checked now
		return kubeapi.Defer(unbuilt)
	}
	version, versionErr := a.chooseVersion(table, running)
	decided := installation{args: a, running: running.installation, nodes: surveyNodes(ctx, h, nodes)}
	spec, specErr := decided.spec()
	cluster.Warn(h, slices.Concat(decided.warnings, table.Faults("calico", version)))
	if err := errors.Join(versionErr, specErr); err != nil {
		return runner.Plan{}, err
	}
	// The operator rewrites its CRDs at each start, so applying them again would never settle.
	objects, err := fetchCalico(ctx, h, a.Artifacts, version, !running.current || version != running.version)
	if err != nil || unbuilt != nil {
		return runner.Plan{Deferred: unbuilt}, err
	}
	wanted, unwanted := a.components()
	documents := []any{manifests.New(tigeraGroup+"/v1", tigeraRef(installationKind), manifests.Fields{"spec": spec})}
	for _, component := range wanted {
		documents = append(documents, manifests.New(tigeraGroup+"/v1", component, nil))
	}
	resources, err := manifests.From(documents...)
	if err != nil {
		return runner.Plan{}, err
	}
	planned, planErr := (&manifests.Planner{Client: client}).Plan(ctx, append(objects, resources...))
	removals, removalErr := manifests.Delete(ctx, client, unwanted)
	plan := runner.Plan{Changes: append(planned.Changes, removals...), Deferred: planned.Deferred, Values: map[string]string{"version": version.String()}}
	if a.Wait > 0 {
		plan.Add(waitForCalico(client, a.Wait, version, wanted)...)
	}
	return plan, errors.Join(planErr, removalErr)
}

func (a calicoArgs) components() (wanted, unwanted []manifests.Ref) {
	on := map[bool][]manifests.Ref{a.APIServer: {tigeraRef("APIServer")}}
	on[a.Whisker] = append(on[a.Whisker], tigeraRef("Goldmane"), tigeraRef("Whisker"))
	return on[true], on[false]
}

func fetchCalico(ctx context.Context, h runner.Reader, source artifact.Args, version versions.Version, withCRDs bool) ([]*manifests.Object, error) {
	files := []string{"tigera-operator.yaml"}
	if withCRDs {
		files = append(files, "operator-crds.yaml")
	}
	var all []*manifests.Object
	for _, name := range files {
		objects, err := manifests.Fetch(ctx, h, source, artifact.File{Component: "calico", Version: version.String(),
			URL: fmt.Sprintf("https://raw.githubusercontent.com/projectcalico/calico/%s/manifests/%s", version, name)})
		if err != nil {
			return nil, fmt.Errorf("get Calico's manifests: %w", err)
		}
		all = append(all, objects...)
	}
	at := slices.Index(manifests.Refs(all...), operatorRef)
	if at < 0 {
		return nil, fmt.Errorf("the manifests of Calico %s lack %s", version, operatorRef)
	}
	return all, unstructured.SetNestedField(all[at].Object, version.String(), "metadata", "annotations", calicoVersionAnnotation)
}
