package cluster

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"example.com/runner/runner"
)

// network reads addresses written as "LINK PREFIX", and routes as ip prints them.
func network(t *testing.T, addresses []string, routes ...string) Network {
	t.Helper()
	links, lines := "=links\n", "=addresses\n1: lo    inet 127.0.0.1/8 scope host lo\\       valid_lft forever\n"
	for _, address := range addresses {
		link, prefix, _ := strings.Cut(address, " ")
		links += "2: " + link + "@if7: <BROADCAST,UP,LOWER_UP> mtu 1500 qdisc noqueue state UP\\    link/ether 02:00:00:00:00:01\n"
		lines += "2: " + link + "    inet " + prefix + " scope global " + link + "\\       valid_lft forever\n"
	}
	n, err := ParseNetwork(runner.Result{Stdout: links + lines + "=routes4\n" + strings.Join(routes, "\n") + "\n=routes6\n"})
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestNodeAddress(t *testing.T) {
	const viaEth0 = "default via 192.0.2.1 dev eth0"
	for _, c := range []struct {
		name, ssh, vip    string
		addresses, routes []string
		want              string
	}{
		{"floating address", "203.0.113.9", "192.0.2.50", []string{"eth0 192.0.2.50/32", "eth0 192.0.2.11/24"}, []string{viaEth0}, "192.0.2.11"},
		{"the VIP moved away", "203.0.113.9", "192.0.2.50", []string{"eth0 192.0.2.11/24"}, []string{viaEth0}, "192.0.2.11"},
		{"SSH through the VIP", "192.0.2.50", "192.0.2.50", []string{"eth0 192.0.2.50/24", "eth0 192.0.2.99/24"}, []string{viaEth0 + " src 192.0.2.50"}, "192.0.2.99"},
		{"a floating address that nobody declared", "", "", []string{"eth0 192.0.2.5/32", "eth0 192.0.2.11/24"}, []string{viaEth0}, "192.0.2.11"},
		{"a secondary address", "", "", []string{"eth0 192.0.2.5/24 secondary", "eth0 192.0.2.11/24"}, []string{viaEth0}, "192.0.2.11"},
		{"SSH to a second link", "198.51.100.7", "", []string{"eth0 192.0.2.11/24", "eth1 198.51.100.7/24"}, []string{viaEth0}, "198.51.100.7"},
		{"the lowest metric", "", "", []string{"eth0 192.0.2.11/24", "wlan0 198.51.100.7/24"}, []string{viaEth0 + " metric 600", "default via 198.51.100.1 dev wlan0 metric 100"}, "198.51.100.7"},
		{"a cloud's lone /32", "", "", []string{"eth0 192.0.2.11/32", "docker0 172.17.0.1/16"}, []string{viaEth0}, "192.0.2.11"},
		{"no route, and one link beside the pods'", "", "", []string{"eth0 192.0.2.11/24", "cni0 10.42.0.1/24"}, nil, "192.0.2.11"},
		{"IPv6 only", "2001:db8::b", "", []string{"eth0 2001:db8::a/64", "eth0 2001:db8::b/64"}, nil, "2001:db8::b"},
		{"no route and two links", "", "", []string{"eth0 192.0.2.11/24", "eth1 198.51.100.7/24"}, nil, "no default route"},
		{"only the VIP", "", "192.0.2.50", []string{"eth0 192.0.2.50/32"}, []string{viaEth0}, "the host has no address"},
	} {
		ssh, _ := netip.ParseAddr(c.ssh)
		vip, _ := netip.ParseAddr(c.vip)
		for range 2 {
			slices.Reverse(c.addresses)
			got, err := network(t, c.addresses, c.routes...).NodeAddress([]netip.Addr{ssh}, vip)
			if err == nil && got.String() != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("%s, listed as %q: got %s, %v", c.name, c.addresses, got, err)
			}
		}
	}
}

func TestCheckRanges(t *testing.T) {
	lan := []string{"eth0 10.0.2.15/22"}
	member := append([]string{"cilium_host 10.42.0.7/32"}, lan...)
	for _, c := range []struct {
		name, pool        string
		addresses, routes []string
		want              string
	}{
		{"the pool covers the LAN", "10.0.0.0/8", lan, []string{"10.0.0.0/22 dev eth0 src 10.0.2.15"}, "the pod range 10.0.0.0/8 overlaps the host's network 10.0.0.0/22 on eth0"},
		{"apart", "10.42.0.0/16", lan, []string{"default via 10.0.0.1 dev eth0", "10.0.0.0/22 dev eth0"}, ""},
		{"Cilium's own routes", "10.42.0.0/16", member, []string{"10.42.0.0/24 via 10.42.0.7 dev cilium_host", "10.42.0.9 dev lxc12ab scope link", "10.42.1.0/24 via 10.0.2.16 dev eth0", "blackhole 10.42.0.0/26"}, ""},
		{"a routed network", "10.42.0.0/16", lan, []string{"10.42.1.0/24 via 10.0.2.1 dev eth0"}, "the pod range 10.42.0.0/16 overlaps the host's network 10.42.1.0/24 on eth0"},
		{"our own routes on a node without pods", "10.42.0.0/16", lan, []string{"10.42.1.0/24 via 10.0.2.16 dev eth0 proto 201"}, ""},
		{"a wide VPN route", "10.42.0.0/16", member, []string{"10.32.0.0/12 dev wg0"}, "the pod range 10.42.0.0/16 overlaps the host's network 10.32.0.0/12 on wg0"},
		{"a VPN's halves of the default", "10.42.0.0/16", lan, []string{"0.0.0.0/1 dev tun0", "128.0.0.0/1 dev tun0"}, ""},
		{"LXC's own bridge", "10.0.3.0/24", []string{"lxcbr0 10.0.3.1/24"}, nil, "the pod range 10.0.3.0/24 overlaps the host's network 10.0.3.0/24 on lxcbr0"},
	} {
		got := ""
		if err := network(t, c.addresses, c.routes...).CheckRanges("pod range", []netip.Prefix{netip.MustParsePrefix(c.pool)}); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}

func TestMissingIPIsNotAnEmptyNetwork(t *testing.T) {
	if _, err := ParseNetwork(runner.Result{Exit: 127}); !errors.Is(err, ErrNoIPTool) {
		t.Errorf("got %v", err)
	}
}

func TestAnyOutputGivesOnlyValidEntries(t *testing.T) {
	words := strings.Fields(`=links =addresses =routes4 =routes6 2: eth0: mtu 1500 inet 10.0.0.1/8 10.0.0.1 ::/0 scope global default dev via src blackhole \ <UP> =`)
	words = append(words, "\n", "\n", "\n")
	random, entries := rand.New(rand.NewPCG(3, 4)), 0
	for range 2000 {
		var text strings.Builder
		for range 60 {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		n, err := ParseNetwork(runner.Result{Stdout: text.String()})
		if err != nil || slices.ContainsFunc(n.Routes, func(r Route) bool { return !r.To.IsValid() }) ||
			slices.ContainsFunc(n.Addresses, func(a Address) bool { return !a.Prefix.IsValid() }) {
			t.Fatalf("%q gave %v, %v", text.String(), n, err)
		}
		entries += len(n.Routes)
	}
	if entries == 0 {
		t.Error("no input made a route")
	}
}
