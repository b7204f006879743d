package template

import (
	"fmt"
	"maps"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/ipaddr"
	"example.com/runner/internal/value"
)

// address is what the ipaddr filter was given.
type address struct {
	ipaddr.Value
	hasPrefix bool
	given     any
}

func readAddress(v any) (address, bool) {
	switch v := value.Bare(defined(v)).(type) {
	case string, int:
		parsed, ok := ipaddr.Parse(text(v))
		return address{parsed, strings.Contains(text(v), "/"), v}, ok
	}
	return address{}, false
}

func toAddress(v any) address {
	a, ok := readAddress(v)
	if !ok {
		fail("%s is not an IP address or network", repr(v))
	}
	return a
}

func (a address) normal() string {
	if a.hasPrefix {
		return a.String()
	}
	return a.Addr().String()
}

// isHost leaves out a network's own address, unless the network is a link of two.
func (a address) isHost() bool { return !a.IsNetwork() || a.HostBits() == 1 }

// onlyIf gives none for an address that a query does not apply to, and orFalse gives false.
func onlyIf(applies bool, v any) any {
	if !applies {
		return nil
	}
	return v
}

func orFalse(applies bool, v any) any {
	if !applies {
		return false
	}
	return v
}

func counted(n *big.Int) int {
	if !n.IsInt64() {
		panic(errOverflow)
	}
	return int(n.Int64())
}

var addressQueries = map[string]func(a address) any{
	"":     func(a address) any { return a.normal() },
	"bool": func(address) any { return true },
	"address ip": func(a address) any {
		return onlyIf(a.isHost() || a.Addr().Is6(), a.Addr().String())
	},
	"address/prefix host/prefix gateway gw router hostnet": func(a address) any { return orFalse(a.CanUse(a.Addr()), a.String()) },
	"host":      func(a address) any { return onlyIf(a.isHost(), a.String()) },
	"ip/prefix": func(a address) any { return onlyIf(a.isHost() && a.HostBits() > 0, a.String()) },
	"ip_netmask": func(a address) any {
		return onlyIf(a.isHost() && a.HostBits() > 0, fmt.Sprint(a.Addr(), " ", a.Netmask()))
	},
	"cidr":                  func(a address) any { return a.String() },
	"net":                   func(a address) any { return onlyIf(a.IsNetwork(), a.String()) },
	"network network_id":    func(a address) any { return a.First().String() },
	"subnet network/prefix": func(a address) any { return a.Masked().String() },
	"network_netmask":       func(a address) any { return fmt.Sprint(a.First(), " ", a.Netmask()) },
	"network_wildcard":      func(a address) any { return fmt.Sprint(a.First(), " ", a.Hostmask()) },
	"prefix":                func(a address) any { return a.Bits() },
	"netmask":               func(a address) any { return a.Netmask().String() },
	"hostmask wildcard":     func(a address) any { return a.Hostmask().String() },
	"broadcast":             func(a address) any { return onlyIf(a.HostBits() > 1, a.Last().String()) },
	"size":                  func(a address) any { return counted(a.Size()) },
	"size_usable": func(a address) any {
		if a.HostBits() <= 1 {
			return 2 * a.HostBits()
		}
		return counted(a.Size()) - 2
	},
	"first_usable":    usable(func(_ address, first, _ netip.Addr) any { return first.String() }),
	"last_usable":     usable(func(_ address, _, last netip.Addr) any { return last.String() }),
	"range_usable":    usable(func(_ address, first, last netip.Addr) any { return fmt.Sprint(first, "-", last) }),
	"next_usable":     usable(func(a address, _, _ netip.Addr) any { return a.neighbour(1) }),
	"previous_usable": usable(func(a address, _, _ netip.Addr) any { return a.neighbour(-1) }),
	"peer": usable(func(a address, first, last netip.Addr) any {
		if a.HostBits() > 2 || !a.CanUse(a.Addr()) {
			fail("%s is no end of a point-to-point link", a)
		} else if a.Addr() == first {
			return last.String()
		}
		return first.String()
	}),
	"private":     those(func(addr netip.Addr) bool { return !ipaddr.IsGlobal(addr) }),
	"public":      those(func(addr netip.Addr) bool { return ipaddr.IsGlobal(addr) && !addr.IsMulticast() }),
	"loopback lo": those(netip.Addr.IsLoopback),
	"multicast":   those(netip.Addr.IsMulticast),
	"unicast":     those(func(addr netip.Addr) bool { return !addr.IsMulticast() }),
	"link-local":  those(netip.Addr.IsLinkLocalUnicast),
	"version":     func(a address) any { return map[bool]int{true: 4, false: 6}[a.Addr().Is4()] },
	"type":        func(a address) any { return map[bool]string{true: "network", false: "address"}[a.IsNetwork()] },
	"wrap":        func(a address) any { return bracketed(a.given) },
	"revdns":      reverseName,
	"int": func(a address) any {
		if a.hasPrefix {
			return fmt.Sprint(ipaddr.Number(a.Addr()), "/", a.Bits())
		}
		return counted(ipaddr.Number(a.Addr()))
	},
	"ipv4 v4": func(a address) any {
		if a.Addr().Is4() {
			return a.given
		}
		raw := a.Addr().As16()
		embeds := a.HostBits() <= 32 && (a.Addr().Is4In6() || ipaddr.Number(a.Addr()).BitLen() <= 32)
		return orFalse(embeds, ipaddr.At(netip.AddrFrom4([4]byte(raw[12:])), 32-a.HostBits()).String())
	},
	"ipv6 v6": func(a address) any {
		if a.Addr().Is6() {
			return a.given
		}
		return ipaddr.At(netip.AddrFrom16(a.Addr().As16()), 128-a.HostBits()).String()
	},
}

func those(is func(netip.Addr) bool) func(address) any {
	return func(a address) any { return onlyIf(is(a.Addr()), a.given) }
}

func usable(pick func(a address, first, last netip.Addr) any) func(address) any {
	return func(a address) any {
		if a.HostBits() == 0 {
			fail("%s is not in a network; give it a prefix length", a.normal())
		}
		first, last := a.Usable()
		return pick(a, first, last)
	}
}

func (a address) neighbour(distance int) any {
	other := ipaddr.Add(a.Addr(), big.NewInt(int64(distance)))
	return onlyIf(a.CanUse(other), other.String())
}

func reverseName(a address) any {
	parts, zone := strings.Split(a.Addr().String(), "."), ".in-addr.arpa."
	if a.Addr().Is6() {
		parts, zone = strings.Split(fmt.Sprintf("%x", a.Addr().AsSlice()), ""), ".ip6.arpa."
	}
	slices.Reverse(parts)
	return strings.Join(parts, ".") + zone
}

// addressQuery reads a query: a name, the index of an address, or a network to be in.
func addressQuery(query string) func(address) any {
	for names, answer := range addressQueries {
		if slices.Contains(strings.Split(names, " "), query) {
			return answer
		}
	}
	if index, err := strconv.Atoi(query); err == nil {
		return func(a address) any {
			if a.HostBits() == 0 {
				return a.normal()
			}
			host, ok := a.Subnet(a.Addr().BitLen(), index)
			return orFalse(ok, ipaddr.At(host.Addr(), a.Bits()).String())
		}
	}
	network, ok := ipaddr.Parse(query)
	if !ok {
		known := strings.Fields(strings.Join(slices.Collect(maps.Keys(addressQueries)), " "))
		panic(diag.Suggest(fmt.Errorf("unknown query '%s'", query), query, known))
	}
	return func(a address) any { return onlyIf(network.Holds(a.Value), a.given) }
}
