package project

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/inventory"
)

func load(t *testing.T, text []byte) *inventory.Inventory {
	t.Helper()
	path := filepath.Join(t.TempDir(), Inventory)
	if err := os.WriteFile(path, text, 0o644); err != nil {
		t.Fatal(err)
	}
	inv, err := inventory.Load(path)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return inv
}

func render(t *testing.T, c Cluster) []byte {
	t.Helper()
	text, err := c.inventory()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestHosts(t *testing.T) {
	var c Cluster
	if err := c.AddServers("192.0.2.1, a=192.0.2.2:2222 b.example.com [2001:db8::1]:22 c=2001:db8::2"); err != nil {
		t.Fatal(err)
	}
	want := []Host{{"server1", "192.0.2.1", 0}, {"a", "192.0.2.2", 2222}, {"b.example.com", "", 0}, {"server4", "2001:db8::1", 22}, {"c", "2001:db8::2", 0}}
	if !slices.Equal(c.Servers, want) {
		t.Errorf("got %v", c.Servers)
	}
	for _, line := range []string{"192.0.2.1", "a", "x x", "ok 192.0.2", "=x", "x=", "x:0", "-x", "{{x}}", "ops@x"} {
		if c.AddAgents(line) == nil || len(c.Agents) > 0 {
			t.Errorf("%q is accepted", line)
		}
	}
}

func TestAcceptedAnswersReadBackUnchanged(t *testing.T) {
	pieces := strings.Fields(`no null 007 1 .5 e3 0x1f a - _ . : = :22 192.0.2.1 ::1 fe80::1%eth0 {{ # " \ @ é`)
	r, accepted := rand.New(rand.NewPCG(1, 2)), 0
	answer := func() (text string) {
		for range 1 + r.IntN(3) {
			text += pieces[r.IntN(len(pieces))]
		}
		return text
	}
	for range 2000 {
		c := Cluster{Distribution: "k3s", CNI: "none"}
		if c.AddServers(answer()) != nil || c.SetUser(answer()) != nil {
			continue
		}
		accepted++
		host := c.Servers[0]
		vars := load(t, render(t, c)).Vars(host.Name)
		for name, want := range map[string]any{"ansible_user": c.User, "ansible_host": host.Address, "ansible_port": host.Port} {
			if got, has := vars.Get(name); has == reflect.ValueOf(want).IsZero() || has && got != want {
				t.Fatalf("%+v: %s is %#v", c, name, got)
			}
		}
	}
	if accepted < 100 {
		t.Errorf("only %d answers were accepted", accepted)
	}
}

func TestExamplesAreCommentsThatWorkOnceUncommented(t *testing.T) {
	text := render(t, Cluster{Distribution: "k3s", CNI: "cilium"})
	if hosts := load(t, text).Hosts("all"); len(hosts) > 0 {
		t.Errorf("a fresh project would connect to %q", hosts)
	}
	inv := load(t, regexp.MustCompile(`# ( *\w+:)`).ReplaceAll(text, []byte("$1")))
	if version, _ := inv.Vars("agent1").Get("version"); version != "v1.36.4+k3s1" || !slices.Equal(inv.Hosts("servers"), []string{"server1"}) {
		t.Errorf("version %v, servers %q", version, inv.Hosts("servers"))
	}
}

func TestANewProjectIsSmall(t *testing.T) {
	for _, distribution := range Distributions {
		written, _, err := Write(t.TempDir(), Cluster{Distribution: distribution, CNI: "cilium"})
		const withoutMarker = 25 - 1
		if err != nil || len(written) > withoutMarker || !slices.Contains(written, "roles/"+distribution+"/handlers/main.yaml") {
			t.Errorf("%s: got %d files, %v: %q", distribution, len(written), err, written)
		}
	}
}
