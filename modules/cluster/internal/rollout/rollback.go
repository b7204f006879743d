package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// upgradeAnnotation holds "format=1 from=VERSION to=VERSION" for a node's last upgrade. A rollback leaves it
// as it is, so that a second one goes no further.
const (
	upgradeAnnotation = "runner/last-upgrade"
	upgradeNote       = "format=1 from=%s to=%s"
)

func noteUpgrade(node *corev1.Node, r request) {
	from, fromErr := versions.Parse(r.Previous)
	if to, toErr := versions.Parse(r.Target); fromErr == nil && toErr == nil && from.Compare(to) < 0 {
		kubeapi.Annotate(node, upgradeAnnotation, fmt.Sprintf(upgradeNote, from, to))
	}
}

type rollbackArgs struct {
	nodeArgs
	Version string `yaml:"version" var:"rollback_version"`
}

func (a rollbackArgs) Validate() error { return versions.Check("Kubernetes", a.Version) }

type rollbackValues struct {
	Version string `yaml:"version" doc:"The version to go back to."`
}

func planRollback(ctx context.Context, h runner.Reader, a rollbackArgs) (runner.Plan, error) {
	f, err := a.find(ctx, h)
	if f.node == nil {
		return runner.Plan{}, cmp.Or(err, f.missing().Deferred)
	}
	var from, to string
	_, unnoted := fmt.Sscanf(f.node.Annotations[upgradeAnnotation], upgradeNote, &from, &to)
	switch {
	case isServer(h):
		return runner.Plan{}, refuseServerRollback(cmp.Or(a.Version, from, "VERSION"), cmp.Or(to, f.node.Status.NodeInfo.KubeletVersion))
	case a.Version == "" && unnoted != nil:
		return runner.Plan{}, runner.Hint(fmt.Errorf("node %s has no record of an upgrade", f.name), "name the version that it had, with -e rollback_version=VERSION")
	case a.Version == "" && !runsOneOf(f.node, from, to):
		return runner.Plan{}, runner.Hint(fmt.Errorf("node %s has been given %s by other means since its upgrade from %s to %s", f.name, kubeapi.KubeletVersion(f.node), from, to),
			"name the version that it had, with -e rollback_version=VERSION")
	}
	return runner.Plan{Values: rollbackValues{cmp.Or(a.Version, from)}}, nil
}

// runsOneOf leaves the build out, which a kubelet may not report.
func runsOneOf(node *corev1.Node, releases ...string) bool {
	running := kubeapi.KubeletVersion(node)
	return slices.ContainsFunc(releases, func(text string) bool {
		v, _ := versions.Parse(text) // noteUpgrade has written it
		return v.Minor == running.Minor && v.Patch == running.Patch
	})
}

func refuseServerRollback(from, to string) error {
	return runner.Hint(errors.New("a server cannot go back by itself, since the newer version has written to etcd"),
		"the whole cluster goes back, and loses what has changed since the upgrade. Unless it was turned off, the upgrade saved the snapshot before-%s on a server; copy that elsewhere. "+
			"Then, with an archive that backup.yaml made before the upgrade: 1. runner play reset.yaml; 2. set version: %s; 3. runner play restore.yaml -e archive=FILE",
		strings.ToLower(strings.ReplaceAll(to, "+", "-")), from)
}
