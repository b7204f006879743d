package cni

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

const (
	gatewayGroup = "gateway.networking.k8s.io"
	// probeCRD speaks for the whole bundle. It is applied last, so an interrupted run leaves it old.
	probeCRD          = "gateways." + gatewayGroup
	versionAnnotation = gatewayGroup + "/bundle-version"
	channelAnnotation = gatewayGroup + "/channel"
	// membersAnnotation lists the bundle's CRDs, so that a missing one shows without a download.
	membersAnnotation = "runner/bundle-crds"
	establishTimeout  = 2 * time.Minute
)

var crdResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// installedBundle is the cluster's Gateway API; zero if it has none.
type installedBundle struct {
	bundle
	// owner is the Helm release that installed it, if one did.
	owner      string
	incomplete bool
}

// listGatewayCRDs returns their annotations by name, without the megabyte of schemas.
func listGatewayCRDs(ctx context.Context, client *kubeapi.Client) (map[string]map[string]string, error) {
	list, err := client.Metadata.Resource(crdResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	crds := map[string]map[string]string{}
	for _, crd := range list.Items {
		if strings.Contains(crd.Name, ".gateway.networking.") {
			crds[crd.Name] = crd.Annotations
		}
	}
	return crds, nil
}

func readInstalledBundle(ctx context.Context, client *kubeapi.Client) (installedBundle, error) {
	if client == nil {
		return installedBundle{}, nil
	}
	crds, err := listGatewayCRDs(ctx, client)
	probe, has := crds[probeCRD]
	if err != nil || !has {
		return installedBundle{}, kubeapi.Explain(err, "list the CRDs")
	}
	version, err := versions.Parse(probe[versionAnnotation])
	if err != nil {
		return installedBundle{}, runner.Hint(fmt.Errorf("CRD %s does not tell its version: %w", probeCRD, err), "annotate it with %s", versionAnnotation)
	}
	return installedBundle{bundle{version, probe[channelAnnotation]}, probe[helm.OwnerAnnotation],
		slices.ContainsFunc(strings.Fields(probe[membersAnnotation]), func(name string) bool { return crds[name][versionAnnotation] != probe[versionAnnotation] })}, nil
}

// fetchBundle returns the objects in the order to apply them. Upstream publishes no digest, so the
// file is held to what it says about itself.
func fetchBundle(ctx context.Context, h runner.Reader, source artifact.Args, b bundle) ([]*kubeapi.Object, error) {
	var objects []*kubeapi.Object
	file := artifact.File{Component: "gateway-api", Version: b.version.String(),
		URL: fmt.Sprintf("https://github.com/kubernetes-sigs/gateway-api/releases/download/%s/%s-install.yaml", b.version, b.channel)}
	_, err := source.Bytes(ctx, h, file, func(manifest []byte) (err error) {
		objects, err = parseBundle(string(manifest), b)
		return err
	})
	return objects, diag.About("get the Gateway API's CRDs", err)
}

func parseBundle(manifest string, b bundle) ([]*kubeapi.Object, error) {
	objects, err := manifests.Parse(manifest)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(objects, func(o *kubeapi.Object) bool { return o.GetName() == probeCRD })
	if i < 0 {
		return nil, errors.New("it lacks the CRD " + probeCRD)
	}
	probe := objects[i]
	annotations := probe.GetAnnotations()
	if annotations[versionAnnotation] != b.version.String() || annotations[channelAnnotation] != b.channel {
		return nil, fmt.Errorf("it holds the Gateway API %s (%s)", annotations[versionAnnotation], annotations[channelAnnotation])
	}
	var members []string
	for _, o := range objects {
		if o.GetKind() == "CustomResourceDefinition" && o.GetAnnotations()[versionAnnotation] == b.version.String() {
			members = append(members, o.GetName())
		}
	}
	annotations[membersAnnotation] = strings.Join(members, " ")
	probe.SetAnnotations(annotations)
	return append(slices.Delete(objects, i, i+1), probe), nil
}

// applyBundle makes one change of all objects, since the versions say more than a megabyte of diff.
func applyBundle(ctx context.Context, client *kubeapi.Client, have, want bundle, objects []*kubeapi.Object) (runner.Change, error) {
	planner, last := manifests.Planner{Client: client}, len(objects)-1
	members, membersErr := planner.Plan(ctx, objects[:last])
	probe, probeErr := planner.Plan(ctx, objects[last:])
	change := runner.Change{Summary: "apply the CRDs of the Gateway API " + want.String(), Path: "Gateway API", After: want.String() + "\n",
		Apply: func(ctx context.Context, h runner.Writer) error {
			return steps.AsOne(ctx, h, slices.Concat(members.Changes, probe.Changes)...)
		}}
	if !have.version.IsZero() {
		change.Before = have.String() + "\n"
	}
	return change, cmp.Or(membersErr, probeErr, members.Deferred)
}

// waitUntilServed goes by discovery, which follows a CRD's establishment, and is what the chart goes by.
func waitUntilServed(client *kubeapi.Client) runner.Change {
	return steps.Until(establishTimeout, "the Gateway API to be served", func(ctx context.Context) error {
		crds, err := listGatewayCRDs(ctx, client)
		if err != nil {
			return kubeapi.WhileWaiting(err, "list the CRDs")
		}
		catalog := client.Catalog()
		for name := range crds {
			if _, err := catalog.Mapper.KindFor(schema.ParseGroupResource(name).WithVersion("")); err != nil {
				return fmt.Errorf("CRD %s: %w", name, err)
			}
		}
		return nil
	})
}
