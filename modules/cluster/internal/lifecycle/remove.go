package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/cni"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type removeArgs struct {
	Node string `var:"node" required:"true"`
	confirmArgs
	Timeout time.Duration `yaml:"timeout" default:"5m" doc:"How long etcd and the API get."`
}

type removeValues struct {
	losses   `yaml:",inline"`
	NodeName string `yaml:"node_name"`
	// Host is empty unless the node is a host of the inventory that can be reached.
	Host  string `yaml:"host"`
	Ready bool   `yaml:"ready"`
}

func planRemove(ctx context.Context, h runner.Reader, a removeArgs) (runner.Plan, error) {
	l, err := findRemoval(ctx, h, a.Node)
	if err != nil {
		return runner.Plan{}, err
	}
	return planLeaving(ctx, h, a, l)
}

func planLeaving(ctx context.Context, h runner.Reader, a removeArgs, l *removal) (runner.Plan, error) {
	server, api, err := l.findRemainingServer(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	defer api.Close()
	if err := l.findObject(ctx, h, api); err != nil {
		return runner.Plan{}, err
	}
	if server.Name() == l.host { // only the Node has told which host it is
		return planLeaving(ctx, h, a, l)
	}
	remaining, err := findNode(ctx, server)
	if err != nil {
		return runner.Plan{}, diag.About(server.Name(), err)
	}
	if l.ca != "" && !certs.SameCA(l.ca, remaining.CA) { // a mistake in the inventory must not wipe another cluster's node
		return runner.Plan{}, runner.Hint(fmt.Errorf("the host %s belongs to another cluster than %s: their CAs differ", l.host, server.Name()),
			"check the host's address in the inventory; to wipe it anyway, use reset.yaml with --limit")
	}
	if err := l.refuseEndpoint(ctx, remaining, api); err != nil {
		return runner.Plan{}, err
	}
	values := &removeValues{NodeName: l.name, Ready: kubeapi.NodeReady(l.object)}
	plan := runner.Plan{Values: values}
	leave, err := l.planLeavingEtcd(ctx, h, server, a.Timeout, values)
	if err != nil {
		return runner.Plan{}, err
	}
	plan.Add(leave...)
	secrets, err := passwordSecrets(ctx, api, l.name)
	if err != nil {
		return runner.Plan{}, err
	}
	if l.object == nil && len(secrets)+len(leave) == 0 {
		if err := l.checkGone(); err != nil {
			return runner.Plan{}, err
		}
	}
	if l.reachable {
		values.Host = l.host
		if l.installed.Active || len(leave) > 0 && l.installed.Role != "" {
			// At once, since a k3s or RKE2 server that etcd has dropped would join again.
			plan.Add(steps.On(l.host, runner.Change{Summary: "stop Kubernetes on " + l.host, Apply: func(ctx context.Context, h runner.Writer) error {
				return diag.About(l.host, l.installed.run(ctx, h.AsRoot(), cluster.Script{Text: "stop_node"}))
			}}))
		}
	} else {
		h.Warn("the host of %s cannot be reached, so it is not uninstalled; keep it off, or run reset.yaml on it before it starts again", l.name)
	}
	if l.object != nil {
		values.Destroys = append(values.Destroys, "the Node "+l.name)
	}
	for _, secret := range secrets {
		values.Destroys = append(values.Destroys, "the Secret "+secret)
	}
	if l.object != nil || len(secrets) > 0 {
		plan.Add(runner.Change{Summary: "delete the Node " + l.name, Apply: func(ctx context.Context, _ runner.Writer) error {
			return withAPI(ctx, server, a.Timeout, func(ctx context.Context, api *kubeapi.Client) error { return forgetNode(ctx, api, l.name) })
		}})
	}
	return a.confirmed(h, plan, &values.losses)
}

// electionTimeout is for a server that died while it led etcd: the others are unready until they have a new leader.
const electionTimeout = 30 * time.Second

func (l *removal) findRemainingServer(ctx context.Context, h runner.Reader) (server runner.Reader, api *kubeapi.Client, err error) {
	others := servers(h, l.host)
	if len(others) == 0 {
		return h, nil, runner.Hint(fmt.Errorf("the cluster would have no server without %s", l.name), "add another server first; reset.yaml removes a whole cluster")
	}
	others = slices.DeleteFunc(others, func(other runner.Reader) bool { return !cluster.ServerRoleOf(h, other.Name()).RunsAPI() })
	if len(others) == 0 {
		return h, nil, runner.Hint(fmt.Errorf("the cluster would have no API server without %s", l.name), "add another server that runs one first")
	}
	err = runner.Until(ctx, electionTimeout, "another server's API", func(ctx context.Context) (failures error) {
		for _, server = range others {
			if api, err = kubeapi.ThroughReady(ctx, server); err == nil {
				return nil
			}
			failures = errors.Join(failures, err)
		}
		if failures = fmt.Errorf("no other server has a ready API: %w", failures); errors.Is(failures, kubeapi.ErrUnready) {
			return failures
		}
		return runner.Permanent(failures)
	})
	return server, api, runner.Hint(err, "bring a majority of the servers back; if they are lost, use restore.yaml")
}

// refuseEndpoint keeps the server whose own address the other nodes reach the API at.
func (l *removal) refuseEndpoint(ctx context.Context, remaining node, api *kubeapi.Client) error {
	_, ciliumHost, err := cni.ReadCilium(ctx, api)
	if err != nil {
		return err
	}
	users := map[string]string{remaining.FixedEndpoint.Host: string(remaining.Distribution), ciliumHost: "Cilium"}
	for _, address := range append([]string{l.name}, l.addresses...) {
		if user := users[address]; user != "" {
			return runner.Hint(fmt.Errorf("%s on every node reaches the API at %s, which is this server", user, address),
				"for Cilium, set api_vip or api_endpoint and run site.yaml first; a distribution's own endpoint cannot change, so replace that host with restore.yaml")
		}
	}
	return nil
}
