// Package egress knows how nodes reach what is outside the cluster: through which proxy, and
// trusting which private certificate authorities.
package egress

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Settings are a node's node_proxy, node_no_proxy and node_ca_files.
type Settings struct {
	Proxy string
	// Direct is what bypasses the proxy.
	Direct []string
	// Authorities are certificates in PEM.
	Authorities []string
}

// With these ranges direct, a new node alters no other node's settings, and so restarts none.
var nearby = []string{"127.0.0.0/8", "::1/128", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"}

var (
	plainHost   = regexp.MustCompile(`^[\w.:\[\]-]+$`)
	directEntry = regexp.MustCompile(`^[\w*.:/\[\]-]+$`)
)

// Read takes the settings from the host's variables. It contacts no host.
func Read(ctx context.Context, h runner.Reader) (Settings, error) {
	var s Settings
	var direct, files []string
	_, proxyErr := h.Var("node_proxy", &s.Proxy)
	_, directErr := h.Var("node_no_proxy", &direct)
	_, filesErr := h.Var("node_ca_files", &files)
	err := errors.Join(proxyErr, directErr, filesErr)
	if err == nil {
		s.Authorities, err = readAuthorities(h, files)
	}
	if err != nil || s.Proxy == "" {
		return s, err
	}
	proxy, err := parseProxy(s.Proxy)
	if err != nil {
		return Settings{}, err
	}
	if password, set := proxy.User.Password(); set {
		_, escaped, _ := strings.Cut(proxy.User.String(), ":")
		h.Secret(password)
		h.Secret(escaped)
	}
	if direct, err = parseDirect(direct); err != nil {
		return Settings{}, err
	}
	members, err := runner.Shared(ctx, h, "members' addresses", func() ([]netip.Addr, error) { return memberAddresses(h) })
	s.Proxy, s.Direct = proxy.String(), slices.Concat([]string{"localhost"}, nearby, direct)
	s.Direct = append(s.Direct, outsideOf(s.Direct, members)...)
	return s, err
}

// outsideOf lists the addresses that no range among the entries holds.
func outsideOf(entries []string, addresses []netip.Addr) (texts []string) {
	var ranges []netip.Prefix
	for _, entry := range entries {
		if r, err := netip.ParsePrefix(entry); err == nil {
			ranges = append(ranges, r)
		}
	}
	for _, address := range addresses {
		if !slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) }) {
			texts = append(texts, address.String())
		}
	}
	return texts
}

// parseProxy never shows the text, which may hold a password.
func parseProxy(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || !plainHost.MatchString(parsed.Host) ||
		strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" {
		return nil, runner.Hint(errors.New("node_proxy is not the address of an HTTP proxy"),
			"write it like http://proxy.example.com:3128, and percent-encode the signs in a password")
	}
	return &url.URL{Scheme: parsed.Scheme, User: parsed.User, Host: parsed.Host}, nil
}

func parseDirect(given []string) ([]string, error) {
	entries := strings.FieldsFunc(strings.Join(given, ","), func(r rune) bool { return r == ',' || r == ' ' })
	for _, entry := range entries {
		if !directEntry.MatchString(entry) {
			return nil, fmt.Errorf("node_no_proxy: %q is neither a name, an address nor a range", entry)
		}
	}
	return entries, nil
}

// memberAddresses lists the nodes' addresses that the inventory gives.
func memberAddresses(h runner.Reader) ([]netip.Addr, error) {
	var addresses []netip.Addr
	for _, name := range slices.Concat(h.Group("servers"), h.Group("agents")) {
		peer, err := h.Peer(name)
		if err != nil {
			return nil, err
		}
		given := name
		for _, variable := range []string{"ansible_host", "node_ip"} {
			if _, err := peer.Var(variable, &given); err != nil {
				return nil, err
			}
		}
		for text := range strings.SplitSeq(given, ",") {
			if address, err := netip.ParseAddr(strings.Trim(text, " []")); err == nil {
				addresses = append(addresses, address.WithZone(""))
			}
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses), nil
}

// Any reports whether anything is set.
func (s Settings) Any() bool { return s.Proxy != "" || len(s.Authorities) > 0 }

// Environment is for a program on the node that downloads. It is nil without a proxy.
func (s Settings) Environment() map[string]string {
	if s.Proxy == "" {
		return nil
	}
	env := map[string]string{}
	for name, text := range map[string]string{"http_proxy": s.Proxy, "https_proxy": s.Proxy, "no_proxy": strings.Join(s.Direct, ",")} {
		env[name], env[strings.ToUpper(name)] = text, text
	}
	return env
}

// Proxied gives a command the node's proxy.
func Proxied(ctx context.Context, h runner.Reader, command runner.Command) (runner.Command, error) {
	s, err := Read(ctx, h)
	if env := s.Environment(); env != nil {
		maps.Copy(env, command.Env)
		command.Env = env
	}
	return command, err
}

// Cluster is what a container runtime reaches without the proxy, beside the nodes.
type Cluster struct {
	// Ranges are the pods' and the Services', with commas between.
	Ranges string
	// Domain is cluster.local if empty.
	Domain string
	// APIHosts are the API's names or addresses.
	APIHosts []string
}

// RuntimeFile is an environment file for systemd, with prefix before each name. It names the
// authorities too: a runtime reads them only when it starts, so a change must restart it.
func (s Settings) RuntimeFile(prefix string, c Cluster) string {
	text := ""
	if len(s.Authorities) > 0 {
		text = "# Certificate authorities: " + hostfs.SHA256.Sum(strings.Join(s.Authorities, "")) + "\n"
	}
	if s.Proxy == "" {
		return text
	}
	own := append(strings.Split(c.Ranges, ","), ".svc", ".cluster.local")
	if c.Domain != "" {
		own = append(own, "."+c.Domain)
	}
	own = append(own, c.APIHosts...)
	direct := slices.Clone(s.Direct)
	for _, entry := range own {
		if entry = strings.TrimSpace(entry); directEntry.MatchString(entry) && !slices.Contains(direct, entry) {
			direct = append(direct, entry)
		}
	}
	return text + fmt.Sprintf("%[1]sHTTP_PROXY='%[2]s'\n%[1]sHTTPS_PROXY='%[2]s'\n%[1]sNO_PROXY='%[3]s'\n", prefix, s.Proxy, strings.Join(direct, ","))
}
