package rancher

import (
	"context"
	"errors"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/runner"
)

func (n *node) egressPath() string { return n.product.traits.ConfigDir + "/runner-egress.env" }

func (n *node) egressDropInPath() string { return n.unitPath() + ".d/runner-egress.conf" }

func (n *node) planEgress(ctx context.Context) error {
	file, dropIn := n.infos[n.egressPath()], n.infos[n.egressDropInPath()]
	settings, err := n.changes.PlanTrust(ctx, n.h, file.Exists())
	switch {
	case err != nil:
		return err
	case settings.Proxy != "" && n.InstallMethod == "script" && n.ArtifactSource == "" && n.needsRelease():
		return runner.Hint(errors.New("the vendor's installer would download without node_proxy"), "leave install_method at artifact, or set artifact_source")
	case !settings.Any():
		n.unitChanged = n.unitChanged || dropIn.Exists()
		return errors.Join(n.remove(dropIn, dropIn.Content), n.remove(file, ""))
	}
	text := settings.RuntimeFile(n.product.proxyPrefix, egress.Cluster{Ranges: n.PodRange(n.product.Name()) + "," + n.ServiceRange(n.product.Name()),
		Domain: n.next.text("cluster-domain"), APIHosts: cluster.EndpointHosts(n.APIVIP, n.APIEndpoint)})
	return errors.Join(n.write("environment", secretFile(n.egressPath(), marker+text, "", ""), file),
		n.write("unit", publicFile(n.egressDropInPath(), marker+"[Service]\nEnvironmentFile=-"+n.egressPath()+"\n"), dropIn))
}
