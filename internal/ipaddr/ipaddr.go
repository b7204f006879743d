// Package ipaddr does the arithmetic of IP addresses and networks.
package ipaddr

import (
	"math/big"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Value is an address within its network, such as 192.0.2.5/24. One without a prefix is a network of one.
type Value struct{ netip.Prefix }

// Parse reads an address or its number, with an optional prefix length or netmask.
func Parse(text string) (Value, bool) {
	host, mask, hasMask := strings.Cut(text, "/")
	addr, err := netip.ParseAddr(host)
	if number, isNumber := new(big.Int).SetString(host, 10); isNumber {
		size := 32
		if number.BitLen() > size {
			size = 128
		}
		addr = fromNumber(number, size)
	} else if err != nil || addr.Zone() != "" {
		return Value{}, false
	}
	length := addr.BitLen()
	if netmask, err := netip.ParseAddr(mask); err == nil {
		length = 0
		for _, b := range netmask.AsSlice() {
			length += bits.OnesCount8(b)
		}
		if v := At(addr, length); !v.IsValid() || v.Netmask() != netmask {
			return Value{}, false
		}
	} else if hasMask {
		if length, err = strconv.Atoi(mask); err != nil {
			return Value{}, false
		}
	}
	v := At(addr, length)
	return v, v.IsValid()
}

// At is addr in the network of that prefix length.
func At(addr netip.Addr, length int) Value { return Value{netip.PrefixFrom(addr, length)} }

// Number is the address as an integer.
func Number(addr netip.Addr) *big.Int { return new(big.Int).SetBytes(addr.AsSlice()) }

func fromNumber(number *big.Int, size int) netip.Addr {
	if number.Sign() < 0 || number.BitLen() > size {
		return netip.Addr{}
	}
	addr, _ := netip.AddrFromSlice(number.FillBytes(make([]byte, size/8)))
	return addr
}

// Add is invalid if it leaves the range of addresses.
func Add(addr netip.Addr, n *big.Int) netip.Addr {
	return fromNumber(new(big.Int).Add(Number(addr), n), addr.BitLen())
}

// HostBits is the length of what follows the prefix.
func (v Value) HostBits() int { return v.Addr().BitLen() - v.Bits() }

// Size counts the network's addresses.
func (v Value) Size() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(v.HostBits())) }

// First is the network's own address.
func (v Value) First() netip.Addr { return v.Masked().Addr() }

// Last is the broadcast address, where there is one.
func (v Value) Last() netip.Addr { return Add(v.First(), Number(v.Hostmask())) }

// Hostmask has the bits that follow the prefix.
func (v Value) Hostmask() netip.Addr {
	return fromNumber(new(big.Int).Sub(v.Size(), big.NewInt(1)), v.Addr().BitLen())
}

// Netmask has the bits of the prefix.
func (v Value) Netmask() netip.Addr {
	return At(At(v.Addr(), 0).Last(), v.Bits()).First()
}

// Usable is the range that hosts can have. A network of two has no address to spare.
func (v Value) Usable() (first, last netip.Addr) {
	if v.HostBits() <= 1 {
		return v.First(), v.Last()
	}
	return v.First().Next(), v.Last().Prev()
}

// CanUse reports whether addr is in the usable range.
func (v Value) CanUse(addr netip.Addr) bool {
	first, last := v.Usable()
	return v.Contains(addr) && first.Compare(addr) <= 0 && addr.Compare(last) <= 0
}

// IsNetwork reports whether v names a network and not a host in one.
func (v Value) IsNetwork() bool { return v.HostBits() > 0 && v.Addr() == v.First() }

// Holds reports whether all of other's network is in v's.
func (v Value) Holds(other Value) bool { return v.Bits() <= other.Bits() && v.Contains(other.Addr()) }

// Subnet is the network's index-th part of that prefix length. A negative index counts from the end.
func (v Value) Subnet(length, index int) (Value, bool) {
	part := At(v.First(), length)
	if !part.IsValid() || length < v.Bits() {
		return Value{}, false
	}
	offset := new(big.Int).Mul(part.Size(), big.NewInt(int64(index)))
	if index < 0 {
		offset.Add(offset, v.Size())
	}
	part = At(Add(v.First(), offset), length)
	return part, v.Holds(part)
}

// Merge gives the fewest networks that cover the same addresses, in order.
func Merge(values []Value) (merged []Value) {
	values = slices.Clone(values)
	slices.SortFunc(values, func(a, b Value) int {
		if a.First() == b.First() {
			return a.Bits() - b.Bits()
		}
		return a.First().Compare(b.First())
	})
	for _, v := range values {
		for last := len(merged) - 1; last >= 0; last-- {
			before := merged[last]
			if parent := At(v.Addr(), v.Bits()-1); before.Holds(v) {
				v = before
			} else if before.Bits() == v.Bits() && parent.Holds(before) {
				v = parent
			} else {
				break
			}
			merged = merged[:last]
		}
		merged = append(merged, Value{v.Masked()})
	}
	return merged
}

// Span is the smallest network that holds all the values, if they are of one family.
func Span(values []Value) (Value, bool) {
	for length := values[0].Bits(); length >= 0; length-- {
		span := At(values[0].Addr(), length)
		if !slices.ContainsFunc(values, func(v Value) bool { return !span.Holds(v) }) {
			return Value{span.Masked()}, true
		}
	}
	return Value{}, false
}

// Shared is the space for carrier-grade NAT.
var Shared = netip.MustParsePrefix("100.64.0.0/10")

// notGlobal are the ranges of IANA's special-purpose registries that the internet does not route.
var notGlobal = strings.Fields(`0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
	192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
	::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10`)

// IsGlobal reports whether the internet routes addr.
func IsGlobal(addr netip.Addr) bool {
	return !slices.ContainsFunc(notGlobal, func(network string) bool { return netip.MustParsePrefix(network).Contains(addr) })
}
