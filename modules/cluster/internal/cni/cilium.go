package cni

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

const ciliumRepository = "https://helm.cilium.io"

type ciliumValues struct {
	Version         string `yaml:"version"`
	PreviousVersion string `yaml:"previous_version,omitempty"`
}

// observed is what the cluster says. The zero value stands for one that is still to be built.
type observed struct {
	client     *kubeapi.Client
	apiVersion string
	release    *helm.Release
	running    running
	nodes      map[string]*corev1.Node
}

func observe(ctx context.Context, client *kubeapi.Client) (observed, error) {
	o := observed{client: client}
	var err error
	if o.release, err = helm.Read(ctx, client, ciliumNamespace, ciliumRelease); err != nil {
		return o, err
	}
	if o.running, err = readRunning(ctx, client); err != nil {
		return o, err
	}
	if !o.running.agent {
		if err := refuseOtherNetworks(ctx, client, "Cilium"); err != nil {
			return o, err
		}
	}
	if o.nodes, err = client.Nodes(ctx); err != nil {
		return o, err
	}
	info, err := client.Discovery().ServerVersion()
	if err != nil {
		return o, kubeapi.Explain(err, "read the version of Kubernetes")
	}
	o.apiVersion = info.GitVersion
	return o, nil
}

// checkRelease refuses a release that we must not touch.
func (o observed) checkRelease(state string) error {
	if o.release == nil {
		return nil
	}
	if owner := o.running.owner; owner != "" && owner != ciliumRelease {
		return runner.Hint(fmt.Errorf("the cluster's Cilium belongs to the Helm release %s", owner), "leave it to that release: set cni to builtin or none")
	}
	if _, err := o.release.History.Next(); err != nil {
		return fmt.Errorf("release %s: %w", ciliumRelease, err)
	}
	if state == "upgraded" && o.release.Deployed == nil {
		return runner.Hint(errors.New("state is upgraded, but release cilium has no deployed revision"), "use state: present to install it")
	}
	return nil
}

func planCilium(ctx context.Context, h runner.Reader, a ciliumArgs) (runner.Plan, error) {
	table, err := a.Versions.Table(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	var plan runner.Plan
	var o observed
	client, err := a.Connect(ctx, h)
	if errors.Is(err, kubeapi.ErrNoCluster) && a.Distribution != "" {
		plan.Deferred = err // but all that needs no cluster is checked now, before any host is changed
	} else if err != nil {
		return kubeapi.Defer(err)
	} else if o, err = observe(ctx, client); err != nil {
		return runner.Plan{}, err
	}

	s, err := a.situation(ctx, h, table, o)
	if err != nil {
		return runner.Plan{}, errors.Join(o.checkRelease(a.State), err)
	}
	values, valuesErr := s.checkedValues(ctx, h, table, o)
	gateway, gatewayErr := s.planGateway(ctx, h, table, o, values)
	if err := errors.Join(o.checkRelease(a.State), valuesErr, gatewayErr); err != nil {
		return runner.Plan{}, err
	}
	deployment, objects, err := s.planRelease(ctx, h, o, values, gateway.firstInstall)
	if err != nil || plan.Deferred != nil {
		return plan, err
	}
	plan.Add(slices.Concat(gateway.apply, deployment, gateway.restart)...)
	if a.Wait > 0 {
		plan.Add(manifests.Wait(client, a.Wait, "Cilium to be ready", manifests.RolledOut, ciliumWorkloads(objects)...))
	}
	plan.Values = ciliumValues{s.to.Bare(), strings.TrimPrefix(s.from.Text(), "v")}
	return plan, nil
}

func (a ciliumArgs) situation(ctx context.Context, h runner.Reader, table versions.Table, o observed) (situation, error) {
	s := situation{args: a, distribution: cmp.Or(a.Distribution, cluster.DistributionOfVersion(o.apiVersion)),
		running: o.running, from: runningVersion(o.release, o.running), nodes: operatorNodes(o.nodes),
		firstServer: func() (cluster.Endpoint, error) { return firstServer(ctx, h) }}
	if o.release != nil && o.release.Deployed != nil {
		s.previous, s.foreign = o.release.Deployed.Stored.Config, o.release.Deployed.RunID == ""
	}
	requested, _ := versions.Parse(a.Version) // Validate has checked it
	if o.running.agent && s.from.IsZero() && requested.IsZero() {
		return s, runner.Hint(errors.New("the running Cilium's image does not tell its version"), "set version (cilium_version in the inventory)")
	}
	to, warnings, err := table.ChooseCilium(s.from, requested)
	if err != nil {
		return s, err
	}
	s.to, s.workaround = to, table.KnownBad["cilium"][to].Values
	if kubernetes, err := versions.Find(o.apiVersion); err == nil {
		warnings = append(warnings, table.CiliumUntested(s.to, kubernetes)...)
	}
	cluster.Warn(h, warnings)
	return s, nil
}

func firstServer(ctx context.Context, h runner.Reader) (cluster.Endpoint, error) {
	servers := cluster.APIServers(h)
	if len(servers) == 0 {
		return cluster.Endpoint{}, runner.Hint(errors.New("without kube-proxy Cilium needs the API's address, and the inventory has no servers"), "set k8s_service_host")
	}
	server, err := cluster.PeerNode(ctx, h, servers[0])
	if err != nil {
		return cluster.Endpoint{}, runner.Hint(fmt.Errorf("find the address of %s: %w", servers[0], err), "set k8s_service_host")
	}
	return server.Endpoint(), nil
}

// checkedValues returns the values with every finding about them and about the nodes.
func (s situation) checkedValues(ctx context.Context, h runner.Reader, table versions.Table, o observed) (helm.Values, error) {
	values, warnings, valuesErr := s.values()
	cluster.Warn(h, warnings)
	w := nodeNeeds{network: "Cilium"}
	var rangesErr error
	w.added, w.inUse, rangesErr = s.checkPodRanges(values)
	w.mtu, _ = strconv.Atoi(fmt.Sprint(values["MTU"])) // the chart's schema refuses what is no number
	findings := []error{valuesErr, rangesErr, s.checkKubeProxy(values, o)}
	for _, n := range surveyNodes(ctx, h, o.nodes) {
		warnings, err := w.check(n)
		cluster.Warn(h, append(warnings, smallerLinks(n, w.mtu)...))
		if n.Kernel != "" {
			findings = append(findings, diag.About(n.Name, table.CheckKernel(s.to, n.Kernel)))
		}
		findings = append(findings, err)
	}
	return values, errors.Join(findings...)
}

// planRelease gets the chart only if a revision is needed, or there is no cluster yet. force makes
// one anyway, for a chart that would now render differently.
func (s situation) planRelease(ctx context.Context, h runner.Reader, o observed, values helm.Values, force bool) ([]runner.Change, []*kubeapi.Object, error) {
	if o.release != nil && o.release.Current(s.to.Bare()) && sameValues(s.previous, values) && !force {
		objects, parseErr := o.release.Deployed.Objects()
		live, readErr := manifests.Existing(ctx, o.client.Catalog(), ciliumWorkloads(objects))
		if err := cmp.Or(parseErr, readErr); err != nil || (o.running.config != nil && len(live) == len(ciliumWorkloads(objects))) {
			s.warnAboutKeys(h, o.release.Deployed.Chart)
			return nil, objects, cmp.Or(err, s.refuseUnbundled(ctx, h, objects))
		}
	}
	chart, err := s.chartSource().Fetch(ctx, h)
	if err != nil {
		return nil, nil, err
	}
	s.warnAboutKeys(h, chart)
	if err := chart.Validate(values); err != nil || o.release == nil {
		return nil, nil, runner.Hint(err, "correct helm_values (cilium_values in the inventory)")
	}
	change, objects, err := o.release.Deploy(ctx, helm.Deployment{Chart: chart, Values: values, Adopt: true})
	return []runner.Change{change}, objects, cmp.Or(err, s.refuseUnbundled(ctx, h, objects))
}

// ciliumWorkloads picks what the pod network needs. Hubble's parts may have to wait for other nodes.
func ciliumWorkloads(objects []*kubeapi.Object) (workloads []manifests.Ref) {
	for _, ref := range manifests.Refs(objects...) {
		if ref.Group == "apps" && slices.Contains([]string{agentName, envoyName, operatorName}, ref.Name) {
			workloads = append(workloads, manifests.Workload(ref.Kind, ciliumNamespace, ref.Name))
		}
	}
	return workloads
}

func (s situation) chartSource() helm.Source {
	return helm.Source{Ref: "cilium", Repository: ciliumRepository, Version: s.to.Bare(), Artifacts: s.args.Artifacts}
}

func (s situation) warnAboutKeys(h runner.Reader, chart *helm.Chart) {
	for _, key := range chart.UnknownKeys(s.given()) {
		h.Warn("chart cilium %s does not know the helm_values key %s, and ignores it%s", chart.Version, key.Path, key.Suggestion())
	}
}
