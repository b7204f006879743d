package template

import (
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/internal/ipaddr"
)

// These are the filters and tests of the collection ansible.utils.

var addressFilters = table{
	"ipaddr|ipv4|ipv6(query?)": func(c *call) any {
		if c.input == nil {
			fail("expected an address, not none")
		}
		query := addressQuery(text(c.argOr("query", "")))
		answer := func(v any) any {
			c.run.step()
			if a, ok := readAddress(v); ok && (c.named("ipaddr") || c.named("ipv4") == a.Addr().Is4()) {
				return query(a)
			}
			return false
		}
		if _, several := c.input.(*list); !several {
			return answer(c.input)
		}
		return newList(slices.DeleteFunc(mapped(items(c.input), answer), func(v any) bool { return !truthy(v) }))
	},
	"ipwrap": func(c *call) any {
		if _, several := c.input.(*list); !several {
			return bracketed(c.input)
		}
		return newList(mapped(items(c.input), bracketed))
	},
	"ipsubnet(query?, index?)": subnet,
	"ipmath(amount)": func(c *call) any {
		sum := ipaddr.Add(toAddress(c.input).Addr(), big.NewInt(int64(toInt(c.arg("amount")))))
		if !sum.IsValid() {
			fail("there is no such address")
		}
		return sum.String()
	},
	"nthhost(query)": func(c *call) any {
		a, valid := readAddress(c.input)
		host, inside := a.Subnet(a.Addr().BitLen(), truncate(number(c.arg("query"))))
		return orFalse(valid && inside, host.Addr().String())
	},
	"next_nth_usable(offset)":     func(c *call) any { return toAddress(c.input).neighbour(toInt(c.arg("offset"))) },
	"previous_nth_usable(offset)": func(c *call) any { return toAddress(c.input).neighbour(-toInt(c.arg("offset"))) },
	"network_in_network(test)":    func(c *call) any { return toAddress(c.input).Holds(toAddress(c.arg("test")).Value) },
	"network_in_usable(test)": func(c *call) any {
		network, part := toAddress(c.input), toAddress(c.arg("test"))
		return network.CanUse(part.First()) && network.CanUse(part.Last())
	},
	"reduce_on_network(network)": func(c *call) any {
		network := toAddress(c.arg("network"))
		return newList(slices.DeleteFunc(items(c.input), func(v any) bool { return !network.Holds(toAddress(v).Value) }))
	},
	"cidr_merge(action?)": func(c *call) any {
		all := mapped(items(c.input), func(v any) ipaddr.Value { return toAddress(v).Value })
		if c.choice("action", "merge", "span") == "merge" {
			return newList(mapped(ipaddr.Merge(all), ipaddr.Value.String))
		} else if len(all) == 0 {
			return nil
		}
		span, ok := ipaddr.Span(all)
		if !ok {
			fail("no network holds both IPv4 and IPv6")
		}
		return span.String()
	},
	"ip4_hex(delimiter?)": func(c *call) any {
		return strings.ReplaceAll(fmt.Sprintf("% x", toAddress(c.input).Addr().AsSlice()), " ", c.stringOr("delimiter", ""))
	},
	"usable_range": func(c *call) any {
		network := toAddress(c.input)
		all := make([]any, checkItems(counted(network.Size())))
		for i, addr := 0, network.First(); i < len(all); i, addr = i+1, addr.Next() {
			all[i] = addr.String()
		}
		return newDict("usable_ips", newList(all), "number_of_ips", len(all))
	},
}

// bracketed puts an IPv6 address in brackets, and leaves anything else alone.
func bracketed(v any) any {
	s, _ := v.(string)
	if a, ok := ipaddr.Parse(s); !ok || !a.Addr().Is6() || !strings.Contains(s, ":") {
		return v
	}
	host, _, _ := strings.Cut(s, "/")
	return "[" + host + "]" + s[len(host):]
}

// subnet goes down from a network to its parts, and up from a single address to the networks around it.
func subnet(c *call) any {
	a, ok := readAddress(c.input)
	query := text(c.argOr("query", ""))
	switch {
	case !ok:
		return false
	case query == "":
		return a.Masked().String()
	case !isDigits(query):
		outer := toAddress(query)
		if !outer.Holds(a.Value) {
			fail("%s is not in %s", a.normal(), outer)
		}
		offset := new(big.Int).Sub(ipaddr.Number(a.First()), ipaddr.Number(outer.First()))
		return text(counted(offset.Div(offset, a.Size())) + 1)
	}
	length, index := truncate(number(query)), truncate(number(c.argOr("index", 0)))
	switch {
	case length > a.Addr().BitLen():
		fail("%d is not a prefix length", length)
	case a.HostBits() == 0:
		i, inside := position(index, max(a.Bits()-length, 1))
		return orFalse(inside, ipaddr.At(a.Addr(), length+i).Masked().String())
	case length < a.Bits():
		fail("%s has no parts of the length %d", a, length)
	case !c.has("index"):
		return new(big.Int).Lsh(big.NewInt(1), uint(length-a.Bits())).String()
	}
	part, inside := a.Subnet(length, index)
	return orFalse(inside, part.String())
}

var addressTests = table{
	"ip":           onNetwork(func(ipaddr.Value) bool { return true }),
	"ipv4":         onNetwork(func(v ipaddr.Value) bool { return v.Addr().Is4() }),
	"ipv6":         onNetwork(func(v ipaddr.Value) bool { return v.Addr().Is6() }),
	"ip_address":   onAddress(netip.Addr.IsValid),
	"ipv4_address": onAddress(netip.Addr.Is4),
	"ipv6_address": onAddress(netip.Addr.Is6),
	"private":      onAddress(func(addr netip.Addr) bool { return !ipaddr.IsGlobal(addr) && !ipaddr.Shared.Contains(addr) }),
	"public":       onAddress(ipaddr.IsGlobal),
	"loopback":     onAddress(netip.Addr.IsLoopback),
	"multicast":    onAddress(netip.Addr.IsMulticast),

	"in_network|subnet_of(network)": func(c *call) any { return liesIn(c.input, c.arg("network")) },
	"supernet_of(network)":          func(c *call) any { return liesIn(c.arg("network"), c.input) },
	"in_any_network(networks)": func(c *call) any {
		return slices.ContainsFunc(items(c.arg("networks")), func(network any) bool { return liesIn(c.input, network) })
	},
}

// exactNetwork refuses a host within a network, as the tests do and the filters do not.
func exactNetwork(v any) (ipaddr.Value, bool) {
	a, ok := ipaddr.Parse(text(v))
	return a, ok && a.Addr() == a.First() && strings.ContainsAny(text(v), ".:")
}

func onNetwork(is func(ipaddr.Value) bool) func(*call) any {
	return func(c *call) any {
		network, ok := exactNetwork(c.input)
		return ok && is(network)
	}
}

func onAddress(is func(netip.Addr) bool) func(*call) any {
	return onText(func(s string) bool {
		addr, err := netip.ParseAddr(s)
		return err == nil && is(addr)
	})
}

func liesIn(inner, outer any) bool {
	part, partOK := exactNetwork(inner)
	whole, wholeOK := exactNetwork(outer)
	return partOK && wholeOK && whole.Holds(part)
}
