package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/runner"
)

// decide settles membership, version and settings, and returns our configuration file. It
// reports every refusal that does not follow from another.
func (n *node) decide(ctx context.Context) (own source, err error) {
	if err := checkHost(n.product, n.Role, n.host, n.machine, n.dataDir); err != nil {
		return own, err
	}
	endpoint, _ := cluster.APIEndpoint(n.APIEndpoint, n.APIVIP) // Validate has checked it
	if n.self, err = n.Resolve(ctx, n.h); err != nil {
		return own, err
	}
	if !n.host.established() {
		n.result.NodeName = n.self.Name
	}
	n.joinPlan, err = decideJoin(situation{host: n.host, isServer: n.isServer(), servers: n.servers, peers: n.peers,
		given: token(n.ClusterToken), hasEndpoint: endpoint.Host != ""})
	if err != nil {
		return own, err
	}
	n.h.Secret(n.joinPlan.token.password())
	if err := n.readRestored(ctx); err != nil {
		return own, err
	}
	if unknown := n.peers.unknown(); len(unknown) > 0 {
		n.h.Warn("not every server could be asked: %s", n.peers.failures())
	}
	if n.joinURL, err = n.chooseJoinURL(ctx, endpoint); err != nil {
		return own, err
	}
	registered, registeredErr := n.checkRegistered(ctx)
	versionErr := n.chooseVersion(ctx, registered)
	own, settingsErr := n.decideSettings()
	n.warnOfIdleArguments()
	n.warnOfUndeclaredRole()
	return own, errors.Join(registeredErr, versionErr, n.checkPlace(), settingsErr, n.checkNetwork(ctx), n.checkAgreement())
}

func (n *node) chooseJoinURL(ctx context.Context, endpoint cluster.Endpoint) (string, error) {
	m := n.joinPlan
	switch {
	case !m.joins && n.lostJoinTarget(ctx):
	// Any other established server ignores its URL, so changing that would only restart it.
	case m.bootstraps, !m.joins && (n.isServer() || endpoint.Host == ""):
		return "", nil
	case endpoint.Host != "" && !n.bypassesEndpoint():
		return n.product.joinURL(endpoint), nil
	}
	if m.through != nil {
		return n.urlOf(ctx, m.through.name, m.through.host)
	}
	return n.urlOf(ctx, m.awaits, nil)
}

// checkRegistered lists the cluster's Nodes when they matter: for a join, or in place of a server that could not be asked.
func (n *node) checkRegistered(ctx context.Context) (map[string]*corev1.Node, error) {
	m := n.joinPlan
	if m.awaits != "" {
		n.deferred = runner.Hint(fmt.Errorf("%s has not bootstrapped the cluster yet", m.awaits), "install %s first; it is the first server of the inventory", m.awaits)
	}
	if m.through == nil || !m.joins && len(n.peers.unknown()) == 0 {
		return nil, nil
	}
	if n.peers.lacksAPI() {
		if m.joins && !n.isServer() {
			n.deferred = runner.Hint(errors.New("no server with an API has joined the cluster yet"), "install the servers first")
		}
		return nil, nil
	}
	listed, err, _ := runner.State[looks](n.h).Do("the Nodes of "+strings.Join(n.servers, ","), func() (any, error) { return n.peers.nodes(ctx) })
	registered, _ := listed.(map[string]*corev1.Node)
	if !m.joins {
		return registered, nil
	}
	if err := n.uncheckedIfForbidden("whether the cluster has a Node of this name", err); err != nil {
		n.deferred = runner.Hint(fmt.Errorf("the cluster on %s does not answer: %w", n.peers.members().names(), err), "start its servers first")
	}
	return registered, checkFreshName(n.self.Name, n.self.Address().String(), n.isServer(), n.host.data.hasPassword, registered)
}

func (n *node) decideSettings() (source, error) {
	wanted := n.identity(merge(nil, n.host.ownConfig()))
	for _, want := range n.asked {
		wanted.set(want.key, want.values...)
	}
	n.askForOptions(&wanted)
	config, overridden := reconcile(n.host, n.withoutImpliedNames(wanted))
	n.next = config.next
	// The first refusal says all; that another source would override the same setting adds nothing.
	if err := cmp.Or(checkServerRole(n.host, n.ServerRole, n.joinPlan, n.next), checkFixed(n.host, n.args, n.asked.settings(n.product), n.next), overridden); err != nil {
		return config.own, err
	}
	if n.restored != nil {
		if err := checkRestored(n.product, n.args, n.asked.settings(n.product), n.next, n.restored); err != nil {
			return config.own, err
		}
	}
	cluster.Warn(n.h, config.warnings)
	return config.own, checkResult(n.product, n.Role, n.joinPlan, n.next)
}

// checkPlace refuses to rename an established node or to move its data.
func (n *node) checkPlace() error {
	if !n.host.established() {
		return nil
	}
	var findings []error
	if name := n.registeredName(); n.NodeName != "" && n.self.Name != name {
		findings = append(findings, runner.Hint(fmt.Errorf("this node is registered as %s, and cannot be renamed to %s", name, n.self.Name),
			"set node_name to %s, or remove the node from the cluster and join it again", name))
	} else if n.self.Name != name {
		n.h.Warn("this node keeps the name %s that it is registered under; set node_name to that", name)
	}
	if n.DataDir != "" && n.DataDir != n.host.dataDir {
		findings = append(findings, runner.Hint(fmt.Errorf("this node's data is in %s, and cannot move to %s", n.host.dataDir, n.DataDir),
			"set data_dir to %s", n.host.dataDir))
	}
	return errors.Join(findings...)
}

// checkNetwork refuses ranges that would hide one of a new node's own networks.
func (n *node) checkNetwork(ctx context.Context) error {
	if n.host.established() {
		return nil
	}
	network, known, err := installer.ReadNetwork(ctx, n.h)
	if !known {
		return err
	}
	if !slices.ContainsFunc(network.Routes, func(r cluster.Route) bool { return r.To.Bits() == 0 }) {
		n.h.Warn("the host has no default route, which %s needs even offline; one that leads nowhere will do", n.product.name())
	}
	ranges := n.Ranges
	if through := n.joinPlan.through; through != nil {
		ranges = cluster.Ranges{ClusterCIDR: through.host.settings.items("cluster-cidr"), ServiceCIDR: through.host.settings.items("service-cidr")}
	}
	pods, services, err := ranges.Prefixes(n.product.Name())
	return errors.Join(err, network.CheckRanges("pod range", pods), network.CheckRanges("service range", services))
}

// checkAgreement compares this node with the servers, as they are and as this run wants them.
func (n *node) checkAgreement() error {
	m := n.joinPlan
	if !n.isServer() {
		return checkAgentToken(token(n.ClusterToken), m.awaits, n.desiredOf(m.awaits)[m.awaits])
	}
	own := desired{n.asked.settings(n.product), token(n.ClusterToken)}
	if err := checkServersAgree(own, n.desiredOf(n.servers...)); err != nil || m.through == nil {
		return err
	}
	if m.joins {
		return checkJoinerAgrees(n.next, *m.through)
	}
	// While such a key changes, the servers differ for a time.
	changing := slices.DeleteFunc(slices.Clone(equalAtJoin), func(key string) bool { return n.next.text(key) == n.host.settings.text(key) })
	for _, s := range n.peers.members() {
		for _, text := range disagreements(changing, n.next, s.name, s.host.settings) {
			n.h.Warn("%s; it must change there too", text)
		}
	}
	return nil
}

func (n *node) warnOfIdleArguments() {
	if len(n.KubeProxyArgs) > 0 && n.next.text("disable-kube-proxy") == "true" {
		n.h.Warn("kube_proxy_args has no effect: the cluster runs no kube-proxy")
	}
	for _, key := range n.extraConfig().Keys() {
		if near := likelyTypo(key); near != "" {
			n.h.Warn("%s ignores a key that it does not know; is %s meant to be %s?", n.product.name(), key, near)
		}
	}
	for _, name := range n.Disable {
		if n.isServer() && n.product.packaged && !strings.HasPrefix(name, n.product.name()+"-") {
			n.h.Warn("disable has %s, but the components of RKE2 have names like rke2-metrics-server", name)
		}
	}
}
