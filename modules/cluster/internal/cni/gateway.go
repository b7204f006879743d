package cni

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

type gatewayArgs struct {
	needs.Sources
	Version string `yaml:"version" var:"cilium_gateway_api_version" doc:"The exact version. Default: the cluster's, if the running Cilium can use it; else the one that it, or the default Cilium, needs."`
	Channel string `yaml:"channel" var:"cilium_gateway_api_channel"`
}

func (a gatewayArgs) Validate() error { return versions.Check("Gateway API", a.Version) }

// bundle is one release of the Gateway API's CRDs.
type bundle struct {
	version versions.Version
	channel string
}

func (b bundle) String() string { return fmt.Sprintf("%s (%s)", b.version, b.channel) }

// gatewayRequest is what the user and Cilium ask of the CRDs. Any part but the table may be zero.
type gatewayRequest struct {
	bundle
	table  versions.Table
	cilium versions.Version
}

// gatewayPlan goes around Cilium's chart: apply before it, and restart after.
type gatewayPlan struct {
	bundle
	apply, restart []runner.Change
	// firstInstall means that the API was not served before, so that the chart will render differently.
	firstInstall bool
}

func planGatewayCRDs(ctx context.Context, h runner.Reader, a gatewayArgs, client *kubeapi.Client) (runner.Plan, error) {
	table, err := a.Versions.Table(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	version, _ := versions.Parse(a.Version) // Validate has checked it
	cilium, err := readRunning(ctx, client)
	if err != nil {
		return runner.Plan{}, err
	}
	plan, err := gatewayRequest{bundle{version, a.Channel}, table, cilium.version}.plan(ctx, h, a.Artifacts, client, cilium)
	if err != nil {
		return runner.Plan{}, err
	}
	return runner.Plan{Changes: append(plan.apply, plan.restart...), Values: map[string]string{"version": plan.version.String(), "channel": plan.channel}}, nil
}

// planGateway installs the CRDs if asked to. If only helm_values turns the feature on, it checks the cluster's.
func (s situation) planGateway(ctx context.Context, h runner.Reader, table versions.Table, o observed, values helm.Values) (gatewayPlan, error) {
	if !isTrue(values, "gatewayAPI.enabled") {
		return gatewayPlan{}, nil
	}
	if !isTrue(values, "kubeProxyReplacement") {
		h.Warn("Cilium's Gateway API support needs kube_proxy_replacement, which is off")
	}
	if s.args.GatewayAPI {
		version, _ := versions.Parse(s.args.GatewayAPIVersion) // Validate has checked it
		return gatewayRequest{bundle{version, s.args.GatewayAPIChannel}, table, s.to}.plan(ctx, h, s.args.Artifacts, o.client, o.running)
	}
	have, err := readInstalledBundle(ctx, o.client)
	if err != nil || !have.version.IsZero() {
		return gatewayPlan{}, cmp.Or(err, table.CheckGatewayAPI(s.to, have.version))
	}
	h.Warn("gatewayAPI.enabled is set, but the cluster lacks the Gateway API's CRDs; set gateway_api to install them")
	return gatewayPlan{}, nil
}

// plan takes a nil client for a cluster that is still to be built, and then only checks.
func (r gatewayRequest) plan(ctx context.Context, h runner.Reader, source artifact.Args, client *kubeapi.Client, cilium running) (gatewayPlan, error) {
	have, err := readInstalledBundle(ctx, client)
	if err != nil {
		return gatewayPlan{}, err
	}
	want, warnings, err := r.choose(have)
	if err != nil {
		return gatewayPlan{}, err
	}
	cluster.Warn(h, warnings)
	plan := gatewayPlan{bundle: want, firstInstall: have.version.IsZero()}
	changing := want != have.bundle || have.incomplete
	if changing {
		objects, err := fetchBundle(ctx, h, source, want)
		if err != nil || client == nil {
			return plan, err
		}
		change, err := applyBundle(ctx, client, have.bundle, want, objects)
		if err != nil {
			return plan, err
		}
		plan.apply = append(plan.apply, change)
	}
	plan.apply = append(plan.apply, waitUntilServed(client))
	if cilium.operator != nil && changing {
		plan.apply[0].Apply = owingRestart(client, plan.apply[0].Apply)
	}
	if cilium.operator != nil && (changing || cilium.operator.Annotations[restartOwed] != "") {
		plan.restart = append(plan.restart, restartOperator(client))
	}
	return plan, nil
}

// choose never goes back, and never changes the channel: either can drop an API version that
// stored objects use.
func (r gatewayRequest) choose(have installedBundle) (want bundle, warnings []string, err error) {
	want = bundle{r.version, cmp.Or(have.channel, r.channel, "standard")}
	if r.channel != "" && r.channel != want.channel {
		warnings = append(warnings, fmt.Sprintf("channel %s applies only to a fresh install; keeping the cluster's %s Gateway API", r.channel, want.channel))
	}
	if want.version.IsZero() {
		want.version = have.version
		needed := r.table.Cilium[cmp.Or(r.cilium, r.table.Components["cilium"]).Line()].GatewayAPI
		if have.version.IsZero() || !r.cilium.IsZero() && have.version.Compare(needed) < 0 {
			want.version = needed
		}
	}
	switch {
	case want.version.IsZero():
		err = runner.Hint(errors.New("the table of versions does not say which Gateway API this Cilium needs"), "give the Gateway API's version")
	case want.version.Compare(have.version) < 0:
		err = runner.Hint(fmt.Errorf("the Gateway API %s to %s is a downgrade", have.version, want.version), "ask for %s or newer, or for no version", have.version)
	case have.owner != "" && want != have.bundle:
		err = runner.Hint(fmt.Errorf("the cluster's Gateway API %s belongs to the Helm release %s, and %s is needed", have.version, have.owner, want.version),
			"upgrade that release, or disable it")
	default:
		err = r.table.CheckGatewayAPI(r.cilium, want.version)
	}
	return want, warnings, err
}
