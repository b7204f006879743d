package backup

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestWhoseArchiveItIs(t *testing.T) {
	here, there := []string{"192.0.2.11:22", "192.0.2.12:22"}, []string{"192.0.2.31:22"}
	for name, c := range map[string]struct {
		archive Identity
		target  Target
		refusal string
	}{
		"one name in two inventories": {Identity{Name: "shop", Servers: here},
			Target{Identity: Identity{Name: "shop", Servers: there}}, "[192.0.2.11:22 192.0.2.12:22] are not in this inventory"},
		"one name and one endpoint in two inventories": {Identity{Name: "shop", Servers: here, Endpoint: "api"},
			Target{Identity: Identity{Name: "shop", Servers: there, Endpoint: "api"}}, "are not in this inventory"},
		"new servers for agents that have the CA": {Identity{Name: "shop", Servers: here}, Target{Identity{Name: "shop", Servers: there}, true, false}, ""},
		"the same servers, rebuilt":               {Identity{Name: "shop", Servers: here}, Target{Identity: Identity{Name: "shop", Servers: here}}, ""},
		"two networks with the same addresses": {Identity{Name: "shop", Servers: here, Endpoint: "staging.example.com"},
			Target{Identity{Name: "shop", Servers: here, Endpoint: "example.com"}, false, true}, "is staging.example.com"},
		"the same without a name":                   {Identity{Servers: here, Endpoint: "staging.example.com"}, Target{Identity{Servers: here}, false, true}, "is not set"},
		"an endpoint that is newer than the backup": {Identity{Servers: here}, Target{Identity{Servers: here, Endpoint: "api"}, true, true}, ""},
		"another name on the same hosts": {Identity{Name: "staging", Servers: here},
			Target{Identity{Name: "shop", Servers: here}, true, true}, "of the cluster staging"},
		"a name that the inventory lacks": {Identity{Name: "staging", Servers: here}, Target{Identity: Identity{Servers: here}}, "is not set"},
		"a copied inventory, with another context": {Identity{Name: "shop", Context: "staging", Servers: here},
			Target{Identity: Identity{Name: "shop", Context: "production", Servers: here}}, "kubeconfig_context staging"},
		"no name, and one server in common":                {Identity{Servers: here}, Target{Identity: Identity{Servers: append(there, here[1])}}, ""},
		"no name, and new hosts":                           {Identity{Servers: here}, Target{Identity: Identity{Servers: there}}, "are not in this inventory"},
		"no name, and a copy with the same CA":             {Identity{Servers: here}, Target{Identity{Servers: there}, true, true}, "are not in this inventory"},
		"named since the backup":                           {Identity{Servers: here}, Target{Identity{Name: "shop", Servers: here}, true, true}, ""},
		"a blank host that another cluster has taken over": {Identity{Servers: here}, Target{Identity: Identity{Name: "shop", Servers: here}}, "this inventory's is shop"},
	} {
		err := Manifest{Format: Format, Cluster: c.archive}.CheckBelongs(c.target)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: want %q, got %v", name, c.refusal, err)
		}
	}
	for _, target := range []Target{{}, {HoldsCA: true}, {HasMember: true}} {
		if err := (Manifest{Format: 1}).CheckBelongs(target); (err == nil) != (target.HoldsCA || target.HasMember) {
			t.Errorf("format 1 on %+v: %v", target, err)
		}
	}
}

func TestAnArchiveFitsItsOwnInventoryAndNoStranger(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	some := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	for range 500 {
		own := Identity{Name: some("", "a"), Context: some("", "a", "k3s"), Servers: []string{some("a1:22", "a2:22")}, Endpoint: some("", "vip")}
		other := Identity{Name: some("", "b"), Context: some("", "b", "k3s"), Servers: []string{some("b1:22", "a1:2222")}, Endpoint: some("", "vip")}
		m, authority, member := Manifest{Format: Format, Cluster: own}, random.IntN(2) == 0, random.IntN(2) == 0
		if err := m.CheckBelongs(Target{own, authority, member}); err != nil {
			t.Fatalf("%+v is refused by itself: %v", own, err)
		}
		if m.CheckBelongs(Target{other, authority, member}) == nil {
			t.Fatalf("%+v is taken by %+v", own, other)
		}
		namesake := own
		if random.IntN(2) == 0 {
			namesake.Servers = other.Servers
		} else {
			namesake.Endpoint = "elsewhere"
		}
		if m.CheckBelongs(Target{namesake, false, member}) == nil {
			t.Fatalf("%+v is taken by the blank hosts of %+v", own, namesake)
		}
	}
}
