package egress

import (
	"context"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"

	"example.com/runner/internal/testing/outside"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

// read gives a server's settings, in a cluster whose agents have public addresses.
func read(t *testing.T, vars string, files map[string]string) (s Settings, outcome playtest.Outcome) {
	module := runner.NewModule("read", "", func(ctx context.Context, h runner.Reader, _ struct{}) (plan runner.Plan, err error) {
		s, err = Read(ctx, h)
		return runner.Plan{Values: s.Environment()}, err
	})
	p := playtest.New(t, `all:
  vars: {`+vars+`}
  children:
    servers: {hosts: {one: {ansible_connection: local, node_ip: 10.0.0.1}}}
    agents: {hosts: {two: {ansible_host: 198.51.100.2}, three: {ansible_host: 10.0.0.3, node_ip: "203.0.113.3,2001:db8::3"}}}`, module)
	for name, content := range files {
		p.Write(name, content)
	}
	outcome = p.Run("- {hosts: servers, gather_facts: false, tasks: [read: ]}")
	return s, outcome
}

// variables reads what RuntimeFile writes, as systemd does.
func variables(t *testing.T, file string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(file) {
		name, quoted, _ := strings.Cut(strings.TrimSuffix(line, "'\n"), "='")
		if found[name] = quoted; strings.ContainsAny(quoted, "'\n") {
			t.Fatalf("the quotes do not hold in %q", line)
		}
	}
	return found
}

func TestOnlyWhatIsOutsideTakesTheProxy(t *testing.T) {
	s, outcome := read(t, "node_proxy: 'http://me:hush-hush@proxy.invalid:3128/', node_no_proxy: '.corp.invalid, 192.0.2.0/28'", nil)
	if shown, _ := outcome.WantOK().Value("https_proxy").(string); shown == "" || strings.Contains(shown, "hush") {
		t.Errorf("the proxy shows as %q", shown)
	}
	env := variables(t, s.RuntimeFile("", Cluster{Ranges: "198.18.0.0/16,fd00::/56", Domain: "own.invalid", APIHosts: []string{"", "api.invalid"}}))
	proxyFor := (&httpproxy.Config{HTTPSProxy: env["HTTPS_PROXY"], NoProxy: env["NO_PROXY"]}).ProxyFunc()
	for host, direct := range map[string]bool{
		"10.9.9.9": true, "198.51.100.2": true, "203.0.113.3": true, "[2001:db8::3]": true, "198.18.3.4": true, "a.b.svc": true, "a.own.invalid": true,
		"api.invalid:6443": true, "git.corp.invalid": true, "192.0.2.7": true, "192.0.2.17": false, "198.51.100.3": false, "registry.invalid": false,
	} {
		if proxy, err := proxyFor(&url.URL{Scheme: "https", Host: host}); err != nil || (proxy == nil) != direct {
			t.Errorf("%s goes through %v: %v", host, proxy, err)
		}
	}
}

func TestARangeStandsForTheNodesInIt(t *testing.T) {
	s, outcome := read(t, "node_proxy: 'http://proxy.invalid', node_no_proxy: [198.51.100.0/24]", nil)
	if outcome.WantOK(); slices.Contains(s.Direct, "198.51.100.2") || slices.Contains(s.Direct, "10.0.0.1") || !slices.Contains(s.Direct, "203.0.113.3") {
		t.Errorf("direct are %q", s.Direct)
	}
}

func TestAnyPasswordSurvivesTheEnvironmentFile(t *testing.T) {
	r, signs := rand.New(rand.NewPCG(1, 2)), []rune("ab'\"$%\\ \n@:/#?`é")
	for range 2000 {
		password := make([]rune, 1+r.IntN(8))
		for i := range password {
			password[i] = signs[r.IntN(len(signs))]
		}
		// Users leave quotes as they are.
		given := strings.ReplaceAll("http://"+url.UserPassword("me", string(password)).String()+"@proxy.invalid:3128", "%27", "'")
		proxy, err := parseProxy(given)
		if err != nil {
			t.Fatalf("%s: %v", given, err)
		}
		written, err := url.Parse(variables(t, Settings{Proxy: proxy.String()}.RuntimeFile("X_", Cluster{}))["X_HTTP_PROXY"])
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := written.User.Password(); got != string(password) {
			t.Fatalf("%q became %q", string(password), got)
		}
	}
}

func TestOnlyCertificatesLeaveThisMachine(t *testing.T) {
	certificate, err := os.ReadFile(outside.New(t, "").Authority)
	if err != nil {
		t.Fatal(err)
	}
	const key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"
	s, outcome := read(t, "node_ca_files: [a.pem, b.pem]", map[string]string{"a.pem": key + string(certificate), "b.pem": string(certificate)})
	if outcome.WantOK(); len(s.Authorities) != 1 || s.Authorities[0] != string(certificate) {
		t.Errorf("got %q", s.Authorities)
	}
}

func TestSettingsThatAreRefused(t *testing.T) {
	files := map[string]string{"text": "hello", "broken": "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"}
	for vars, want := range map[string]string{
		"node_proxy: 'proxy.invalid:3128'":                           "not the address of an HTTP proxy",
		"node_proxy: 'socks5://proxy.invalid'":                       "not the address of an HTTP proxy",
		"node_proxy: 'http://me:hush/hush@proxy.invalid'":            "percent-encode",
		`node_proxy: 'http://proxy.invalid', node_no_proxy: ["a'b"]`: "neither a name",
		"node_ca_files: [absent]":                                    "node_ca_files",
		"node_ca_files: [text]":                                      "holds no certificate",
		"node_ca_files: [broken]":                                    "broken: x509",
	} {
		if _, outcome := read(t, vars, files); strings.Contains(outcome.WantFailed(want).String(), "hush") {
			t.Errorf("the password is in:\n%s", outcome)
		}
	}
}
