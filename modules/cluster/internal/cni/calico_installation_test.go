package cni

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/manifests"
)

// nodeWith reads addresses like "eth0=192.0.2.50/32 *eth0=192.0.2.11/24", where * marks the node's own.
func nodeWith(addresses string) node {
	var n node
	n.Name = "n"
	for word := range strings.FieldsSeq(addresses) {
		link, text, _ := strings.Cut(strings.TrimPrefix(word, "*"), "=")
		prefix := netip.MustParsePrefix(text)
		n.Network.Links = append(n.Network.Links, cluster.Link{Name: link, MTU: 1500})
		n.Network.Addresses = append(n.Network.Addresses, cluster.Address{Link: link, Prefix: prefix})
		if word[0] == '*' {
			n.Addresses = []netip.Addr{prefix.Addr()}
		}
	}
	return n
}

func TestCalicosSettingsFollowTheNodes(t *testing.T) {
	for name, c := range map[string]struct {
		args          calicoArgs
		running       string
		nodes         []string
		want, warning string
	}{
		"one name":             {nodes: []string{"*eth0=192.0.2.11/24 wg0=100.64.0.1/32", "*eth0=192.0.2.12/24"}, want: "map[interface:^eth0$]"},
		"two names":            {nodes: []string{"*eth0.7=192.0.2.11/24", "*ens3=192.0.2.12/24"}, want: `map[interface:^eth0\.7$|^ens3$]`},
		"the VIP comes second": {nodes: []string{"*eth0=192.0.2.11/24 eth0=192.0.2.50/32"}, want: "map[interface:^eth0$]"},
		"the VIP comes first":  {nodes: []string{"eth0=192.0.2.50/32 *eth0=192.0.2.11/24"}, want: "map[kubernetes:NodeInternalIP]"},
		"names cannot tell":    {nodes: []string{"*eth0=192.0.2.11/24", "eth0=198.51.100.2/24 *eth1=192.0.2.12/24"}, want: "map[kubernetes:NodeInternalIP]"},
		"no node is known":     {want: "map[kubernetes:NodeInternalIP]"},
		"a new node's link":    {running: "{interface: 'eth.*'}", nodes: []string{"*eth1=192.0.2.11/24", "*ens3=192.0.2.12/24"}, want: "map[interface:eth.*|^ens3$]"},
		"another method stays": {running: "{canReach: 192.0.2.1}", nodes: []string{"*eth0=192.0.2.11/24"}, want: "map[canReach:192.0.2.1]"},
		"a wrong choice":       {args: calicoArgs{CalicoSpec: cluster.CalicoSpec{Interface: "wlan0"}}, nodes: []string{"*eth0=192.0.2.11/24"}, want: "map[interface:wlan0]", warning: "does not match eth0"},
		"a pool over the LAN":  {args: calicoArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{"192.0.0.0/16"}}}, nodes: []string{"*eth0=192.0.2.11/24"}, want: "n: the pod range 192.0.0.0/16 overlaps the host's network"},
		"a pool too small":     {args: calicoArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.50.0.0/27"}}}, want: "smaller than the /26"},
		"IPIP with IPv6":       {args: calicoArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{"2001:db8::/56"}}, CalicoSpec: cluster.CalicoSpec{Encapsulation: "IPIP"}}, want: "IPIP cannot carry the IPv6 pool"},
		"an MTU too large":     {args: calicoArgs{CalicoSpec: cluster.CalicoSpec{MTU: 9000}}, nodes: []string{"*eth0=192.0.2.11/24"}, want: "mtu 9000 is more than eth0 carries"},
	} {
		i := installation{args: c.args}
		i.args.Distribution = "kubeadm"
		if c.running != "" {
			i.running = must(manifests.Parse("apiVersion: a/v1\nkind: I\nmetadata: {name: a}\nspec: {calicoNetwork: {ipPools: [{cidr: 10.244.0.0/16}], nodeAddressAutodetectionV4: " + c.running + "}}"))[0]
		}
		for _, addresses := range c.nodes {
			i.nodes = append(i.nodes, nodeWith(addresses))
		}
		spec, err := i.spec()
		got, _ := spec.Get(detectionPath + "V4")
		if err != nil {
			got = err
		}
		warnings := strings.Join(i.warnings, "\n")
		if !strings.Contains(fmt.Sprint(got), c.want) || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: got %v with the warnings %q, want %s with %q", name, got, warnings, c.want, c.warning)
		}
	}
}

func TestAFreshCalicoFindsEveryNodesAddressAndThenSettles(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		first := installation{args: calicoArgs{Distribution: "k3s"}}
		for host := range 1 + random.IntN(4) {
			var words []string
			for network := range 1 + random.IntN(3) {
				words = append(words, fmt.Sprintf("%s=192.168.%d.%d/24", []string{"eth0", "eth1", "eth10", "br.0"}[random.IntN(4)], network, host+1))
			}
			own := random.IntN(len(words))
			words[own] = "*" + words[own]
			first.nodes = append(first.nodes, nodeWith(strings.Join(words, " ")))
		}
		spec := must(first.spec())
		second := installation{args: first.args, nodes: first.nodes,
			running: must(manifests.From(manifests.New("a/v1", tigeraRef(installationKind), manifests.Fields{"spec": spec})))[0]}
		if again := must(second.spec()); len(first.warnings) > 0 || !again.Equal(spec) {
			t.Fatalf("%v: %v, with the warnings %q, then %v", first.nodes, spec, first.warnings, again)
		}
	}
}
