package rancher

import (
	"context"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/hostfs"
)

func (n *node) egressPath() string { return n.product.traits.ConfigDir + "/runner-egress.env" }

func (n *node) egressDropInPath() string { return n.unitPath() + ".d/runner-egress.conf" }

func (n *node) planEgress(ctx context.Context) {
	file, dropIn := n.infos[n.egressPath()], n.infos[n.egressDropInPath()]
	settings := n.draft.PlanTrust(ctx, n.h, file.Exists())
	if settings.Proxy != "" && n.InstallMethod == "script" && n.ArtifactSource == "" && n.needsRelease() {
		n.draft.Refuse("leave install_method at artifact, or set artifact_source", "the vendor's installer would download without node_proxy")
	} else if !settings.Any() {
		n.unitChanged = n.unitChanged || dropIn.Exists()
		n.remove(dropIn, dropIn.Content)
		n.remove(file, "")
		return
	}
	text := settings.RuntimeFile(n.product.proxyPrefix, egress.Cluster{Ranges: n.PodRange(n.product.Name()) + "," + n.ServiceRange(n.product.Name()),
		Domain: n.next.text("cluster-domain"), APIHosts: cluster.EndpointHosts(n.APIVIP, n.APIEndpoint)})
	n.writeFile("environment", hostfs.SecretFile(n.egressPath(), marker+text), "", "")
	n.write("unit", n.egressDropInPath(), marker+"[Service]\nEnvironmentFile=-"+n.egressPath()+"\n", "0644")
}
