package ipaddr

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
)

func TestSubnetsTileTheirNetworkAndMergeBackIntoIt(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		raw := make([]byte, []int{4, 16}[random.IntN(2)])
		for i := range raw {
			raw[i] = byte(random.Uint32())
		}
		addr, _ := netip.AddrFromSlice(raw)
		network, extra := At(addr, random.IntN(addr.BitLen()-3)), random.IntN(4)
		if again, _ := Parse(addr.String() + "/" + network.Netmask().String()); again != network {
			t.Fatalf("%s by its netmask is %s", network, again)
		}
		var parts []Value
		for next, count := network.First(), 1<<extra; len(parts) < count; next = parts[len(parts)-1].Last().Next() {
			part, ok := network.Subnet(network.Bits()+extra, len(parts))
			if fromEnd, _ := network.Subnet(part.Bits(), len(parts)-count); !ok || part.First() != next || fromEnd != part {
				t.Fatalf("part %d of %s is %s, or from the end %s", len(parts), network, part, fromEnd)
			}
			parts = append(parts, part)
		}
		if beyond, ok := network.Subnet(network.Bits()+extra, len(parts)); ok {
			t.Fatalf("%s has the part %s", network, beyond)
		}
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		span, _ := Span(parts)
		if whole := (Value{network.Masked()}); span != whole || !slices.Equal(Merge(append(parts, parts[0])), []Value{whole}) {
			t.Fatalf("%s spans %s and merges to %s", parts, span, Merge(parts))
		}
		if extra > 0 && len(Merge(parts[1:])) != extra {
			t.Fatalf("%s merges to %s", parts[1:], Merge(parts[1:]))
		}
	}
}
