package etcd

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAMemberIsMatchedByItsWholeName(t *testing.T) {
	for name, want := range map[string]bool{"cp1": true, "cp1-0a1b2c3d": true, "cp10": false, "cp1-b": false, "cp1-b-0a1b2c3d": false, "": false} {
		if (Member{Name: name}).Is(Node{Name: "cp1"}) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
	for _, name := range []string{"", "-0a1b2c3d"} {
		if (Member{Name: name}).Is(Node{}) {
			t.Errorf("%q is the member of a node of which nothing is known", name)
		}
	}
}

// Each node has one member, named in one of the ways that real clusters have. Some nodes have taken over another's address.
func TestAMemberIsItsOwnNodesAndNoOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	names := []string{"cp", "cp1", "cp10", "cp1-b", "cp1-0a1b2c3", "cp1.example.com", "b-cp1"}
	for range 2000 {
		var nodes []Node
		var members []Member
		var named []int
		for i, pick := range random.Perm(len(names))[:1+random.IntN(len(names))] {
			node := Node{Name: names[pick], Addresses: []string{fmt.Sprint("10.0.0.", i)}}
			member := Member{Addresses: node.Addresses}
			style := random.IntN(5)
			member.Name = []string{node.Name, fmt.Sprintf("%s-%08x", node.Name, random.Uint32()), fmt.Sprint("told-", i), fmt.Sprint("untold-", i), ""}[style]
			if style == 2 {
				node.MemberName = member.Name
			}
			if style <= 2 {
				named = append(named, i)
			}
			nodes, members = append(nodes, node), append(members, member)
		}
		for _, i := range named {
			heir := &nodes[random.IntN(len(nodes))]
			heir.Addresses = slices.Concat(heir.Addresses, members[i].Addresses)
		}
		for i, member := range members {
			for j, node := range nodes {
				if member.Is(node, slices.Concat(nodes[:j], nodes[j+1:])...) != (i == j) {
					t.Fatalf("%+v is that of %+v: want %t, among %+v", member, node, i == j, nodes)
				}
			}
		}
	}
}

func TestAnAddressThatTwoNodesHaveDecidesNothing(t *testing.T) {
	address := []string{"10.0.0.1"}
	if (Member{Name: "untold", Addresses: address}).Is(Node{Name: "a", Addresses: address}, Node{Name: "b", Addresses: address}) {
		t.Error("the member was given to the first")
	}
}
