package cluster

import (
	"math/rand/v2"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
)

func TestEndpoint(t *testing.T) {
	for _, c := range []struct{ text, host, url string }{
		{"2001:db8:7::a", "2001:db8:7::a", "https://[2001:db8:7::a]:6443"},
		{"[2001:db8:7::a]", "2001:db8:7::a", "https://[2001:db8:7::a]:6443"},
		{"https://[2001:DB8:7:0::a]:8443/", "2001:db8:7::a", "https://[2001:db8:7::a]:8443"},
		{"192.0.2.10", "192.0.2.10", "https://192.0.2.10:6443"},
		{"192.0.2.10:443", "192.0.2.10", "https://192.0.2.10:443"},
		{"API.example.com", "api.example.com", "https://api.example.com:6443"},
	} {
		if e, err := ParseEndpoint(c.text); err != nil || e.Host != c.host || e.URL(APIPort) != c.url {
			t.Errorf("%s: got %s and %s, %v", c.text, e.Host, e.URL(APIPort), err)
		}
	}
	for _, text := range []string{"", "a b", "http://a", "a:0", "a:70000", "a/b", "192.0.2.300", "192.0.2.10/24", "[::1", "fe80::1%eth0", "a\nb", "$(id)"} {
		if e, err := ParseEndpoint(text); err == nil {
			t.Errorf("%q was read as %v", text, e)
		}
	}
}

func TestAnyAddressSurvivesItsURL(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		raw := make([]byte, 4+12*random.IntN(2))
		for i := range raw {
			raw[i] = byte(random.IntN(256) * random.IntN(2))
		}
		address, _ := netip.AddrFromSlice(raw)
		e, err := ParseEndpoint(address.String())
		parsed, urlErr := url.Parse(e.URL(9345))
		again, againErr := ParseEndpoint(e.URL(9345))
		if err != nil || urlErr != nil || againErr != nil || parsed.Hostname() != address.String() || again != (Endpoint{e.Host, 9345}) {
			t.Fatalf("%s became %s and then %v: %v %v %v", address, e.URL(9345), again, err, urlErr, againErr)
		}
	}
}

func TestNodeName(t *testing.T) {
	for _, c := range [][3]string{{"", "CP1.example.com", "cp1.example.com"}, {"w1", "worker_1", "w1"}, {"", "192.0.2.11", "192.0.2.11"}, {"", "worker_1", ""}, {"a.", "b", ""}} {
		if got, err := NodeName(c[0], c[1]); got != c[2] || (err != nil) != (c[2] == "") {
			t.Errorf("%q: got %q, %v", c, got, err)
		}
	}
}

func TestNodeIP(t *testing.T) {
	vip := netip.MustParseAddr("192.0.2.50")
	if got, err := parseNodeIP("192.0.2.11, 2001:db8::b", vip); err != nil || (NodeIdentity{Addresses: got}).NodeIP() != "192.0.2.11,2001:db8::b" {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{"192.0.2.50": "is api_vip", "192.0.2.11/24": "not an address", "192.0.2.11,192.0.2.12": "one family"} {
		if _, err := parseNodeIP(text, vip); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestUnknownDistribution(t *testing.T) {
	if _, err := DistributionName("rke").Find(); !strings.Contains(diag.HintOf(err), "rke2") {
		t.Errorf("got %v, hint %q", err, diag.HintOf(err))
	}
}
