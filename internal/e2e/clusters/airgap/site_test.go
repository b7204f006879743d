// Package airgap collects bundles and installs from them on lab hosts, with the real program.
package airgap

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/outside"
)

// site is one server and one agent. The proxy of the stand-in internet is runner's and the nodes'.
type site struct {
	*lab.Lab
	*lab.Project
	*outside.World
	server, agent *lab.Host
	settings      string
}

// trapScript leads upstream's names to a loopback address of the host, where requests are counted and refused.
const trapScript = `echo 127.0.0.99 dl.k8s.io registry.k8s.io github.com update.k3s.io update.rke2.io get.k3s.io get.rke2.io \
	registry-1.docker.io quay.io ghcr.io lab.invalid mirror.invalid registry.invalid >>/etc/hosts
iptables -N TRAP; iptables -A TRAP -j REJECT; iptables -A OUTPUT -d 127.0.0.99 -j TRAP`

// newSite lays settings, a YAML block mapping, over the inventory's vars.
func newSite(t *testing.T, l *lab.Lab, mirror, vars, settings string) *site {
	s := &site{Lab: l, Project: l.Init(t, l.ClusterInventory(1, vars)), World: outside.New(t, mirror), server: l.Hosts[0], agent: l.Hosts[1]}
	proxy := l.Serve(t, s.World)
	s.Env = s.Environment(proxy)
	s.Write(t, "versions.yaml", outside.VersionsFile)
	s.Write(t, "addons/shop/addon.yaml", outside.ShopAddon)
	s.PublishShop(t)
	s.Write(t, "group_vars/all/1-site.yaml", "versions_file: versions.yaml\nartifact_source: bundle\nbundle_registries: {'*': "+outside.RegistryHost+"}\n"+
		"node_proxy: \""+outside.Login(proxy)+"\"\nnode_ca_files: ["+s.Authority+"]\n")
	s.Write(t, "group_vars/all/2-settings.yaml", settings)
	for _, h := range l.Hosts {
		h.Run(t, trapScript)
		if h.Try(t, "curl -s http://lab.invalid/"); trapped(t, h) == "0" {
			t.Fatal("the trap counts nothing")
		}
	}
	return s
}

// trapped is the number of packets since it was last called.
func trapped(t *testing.T, h *lab.Host) string {
	return h.Run(t, `iptables -nvxL TRAP | awk '/REJECT/ {print $1}'; iptables -Z TRAP`)
}

// change overrides variables from now on.
func (s *site) change(t *testing.T, vars string) {
	s.settings += vars + "\n"
	s.Write(t, "group_vars/all/3-changes.yaml", s.settings)
}

func (s *site) collect(t *testing.T, folder ...string) {
	t.Helper()
	s.Run(t, append([]string{"bundle", "-i", "inventory.yaml", "--from", outside.MirrorURL}, folder...)...).WantChanged()
	if len(s.Take()) == 0 {
		t.Fatal("the proxy counts nothing")
	}
}

// play runs a playbook, and requires that neither runner nor a node asks for anything but what starts with one of allowed.
func (s *site) play(t *testing.T, playbook string, allowed ...string) lab.Outcome {
	t.Helper()
	outcome := s.Run(t, "play", playbook, "-i", "inventory.yaml", "--diff", "-vv")
	requests := slices.DeleteFunc(s.Take(), func(request string) bool {
		_, address, _ := strings.Cut(request, " ")
		return slices.ContainsFunc(allowed, func(start string) bool { return strings.HasPrefix(address, start) })
	})
	if len(requests) > 0 {
		t.Errorf("%s made outside requests: %q", playbook, requests)
	}
	for _, h := range s.Hosts {
		if count := trapped(t, h); count != "0" {
			t.Errorf("%s sent %s packets to upstream's names", h.Name, count)
		}
		if shown := h.Run(t, `ps -eww -o args; journalctl --no-pager; find /etc /var/lib/runner -type f -perm -o=r -exec grep -h 'someone:' {} + || true`); strings.Contains(shown, "hush") {
			t.Errorf("anyone on %s can read the proxy's password", h.Name)
		}
	}
	if strings.Contains(outcome.Output, "hush") {
		t.Errorf("the proxy's password is in:\n%s", outcome.Output)
	}
	return outcome
}

// damage flips a byte of the bundle's first file that matches, and returns the undoing.
func (s *site) damage(t *testing.T, pattern string) (name string, undo func()) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(s.Dir, "bundle", pattern))
	if len(files) == 0 {
		t.Fatalf("the bundle has no %s", pattern)
	}
	flip := func() {
		content, err := os.ReadFile(files[0])
		must(t, err)
		content[len(content)/2] ^= 1
		must(t, os.WriteFile(files[0], content, 0o644))
	}
	flip()
	return filepath.Base(files[0]), flip
}

// step stops the scenario at a failure, since later steps build on earlier ones.
func step(t *testing.T, name string, f func(t *testing.T)) {
	t.Helper()
	if !t.Run(name, f) {
		t.FailNow()
	}
}

func wantIn(t *testing.T, text string, want map[string]bool) {
	t.Helper()
	for part, present := range want {
		if strings.Contains(text, part) != present {
			t.Errorf("want %q present: %t, in:\n%s", part, present, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
