package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/joining"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// planNewcomer plans a host that is not yet a node, or whose init or join was interrupted.
func (n *node) planNewcomer(ctx context.Context, h runner.Reader, s *software, archives []archive) {
	enter := runner.Change{Summary: "bootstrap the cluster at " + n.want.Cluster.Endpoint, Apply: n.bootstrap}
	switch {
	case n.bootstraps():
		if n.args.APIEndpoint == "" && n.args.APIVIP == "" && len(h.Group(cluster.Servers)) > 1 {
			h.Warn("without api_vip or api_endpoint, all nodes reach the API through %s alone, and that cannot be changed later", h.Name())
		}
	case n.origin.source == nil:
		enter = runner.Change{Summary: "join the cluster"}
		n.deferred = cmp.Or(n.deferred, runner.Hint(fmt.Errorf("%s has not bootstrapped the cluster yet", n.origin.first), "install %s first", n.origin.first))
	default:
		enter = runner.Change{Summary: "join the cluster at " + n.want.Cluster.Endpoint, Apply: n.join}
		if err := n.checkJoin(ctx, h); kubeapi.Awaited(err) {
			n.deferred = cmp.Or(n.deferred, err)
		} else {
			s.Failed(err)
		}
		s.Changes = slices.Insert(s.Changes, 0, joining.Reach("https://"+n.want.Cluster.Endpoint, n.origin.source.ca, n.args.Timeout))
	}
	if n.have.interrupted() {
		enter.Summary = "finish the interrupted attempt to " + enter.Summary
	}
	s.Add(runner.Change{Summary: "start containerd", Apply: n.startContainerd})
	if len(archives) > 0 {
		s.Add(loadImagesLater(archives))
	}
	if n.args.Only == "" {
		s.Add(enter)
	}
}

// The package starts containerd with its own configuration, so this may be a restart.
func (n *node) startContainerd(ctx context.Context, h runner.Writer) error {
	s, err := readService(ctx, h.Reader, containerd)
	if err == nil && (!s.Active() || len(s.stale) > 0) {
		err = steps.Apply(ctx, h, units.Restart(containerd))
	}
	if err != nil {
		return err
	}
	return awaitContainerd(ctx, h.Reader, n)
}

// Files that kubeadm wrote before it started anything may be half-written, or for other settings.
const discardScript = `flock /run/runner-kubeadm.lock sh -c '[ -e "$1" ] || "$2" reset --force --cri-socket "$3" --skip-phases remove-etcd-member' sh "$@"`

// discardAttempt puts back kube-vip's pod, which the reset removes and the next init needs.
func discardAttempt(ctx context.Context, h runner.Writer) error {
	vip, err := hostfs.Read(traits.VIPManifest).Ask(ctx, h.Reader)
	if err != nil {
		return err
	}
	if err := h.Do(ctx, runner.Command{Script: discardScript, Args: []string{kubeletConfigFile, binDir + "/kubeadm", criSocket}}); err != nil || !vip.Exists() {
		return err
	}
	return hostfs.Put(ctx, h, hostfs.SecretFile(vip.Path, vip.Content))
}

// begin runs kubeadm's checks, unless they have passed before, and records the attempt. Later they
// would fail on the attempt's own files and ports.
func (n *node) begin(ctx context.Context, h runner.Writer, command string, config []object) error {
	if n.have.interrupted() {
		return nil
	}
	if n.have.record != nil {
		if err := discardAttempt(ctx, h); err != nil {
			return fmt.Errorf("discard an earlier attempt: %w", err)
		}
	}
	// One that a reset left behind would hand out addresses from another node's range.
	if err := hostfs.Put(ctx, h, hostfs.Absent{Path: bridgeConfigFile}); err != nil {
		return err
	}
	if command == "join" && n.isServer() {
		if err := n.copySharedKeys(ctx, h); err != nil {
			return err
		}
	}
	if err := n.runKubeadm(ctx, h, config, command, "phase", "preflight"); err != nil {
		return runner.Hint(err, "fix what kubeadm names; kubeadm_ignore_preflight_errors turns one of its checks into a warning")
	}
	return n.want.write(ctx, h)
}

func (n *node) bootstrap(ctx context.Context, h runner.Writer) error {
	config := n.initDocuments(n.newToken(h.Reader))
	if err := n.begin(ctx, h, "init", config); err != nil {
		return err
	}
	if err := n.runKubeadm(ctx, h, config, "init", "--skip-token-print", "--skip-phases", "preflight,show-join-command"); err != nil {
		err = units.WithJournal(ctx, h.Reader, kubelet, fmt.Errorf("bootstrap the cluster at %s: %w", n.want.Cluster.Endpoint, err))
		return runner.Hint(err, "check that this host reaches that address and has the images; running this again goes on from here")
	}
	api, err := n.awaitAPI(ctx, h.Reader)
	if err != nil {
		return err
	}
	return n.finish(ctx, h, api)
}

func (n *node) finish(ctx context.Context, h runner.Writer, api *kubeapi.Client) error {
	if err := n.removeTokens(ctx, api); err != nil {
		return err
	}
	if err := n.settle(ctx, h, api); err != nil && !errors.Is(err, runner.ErrUnchanged) {
		return err
	}
	if n.want.Cluster.CNI == builtinCNI {
		if err := spreadRoutes(ctx, h, api, n.want.Cluster.Pods); err != nil {
			return err
		}
	}
	n.want.Finished = true
	return n.want.write(ctx, h)
}
