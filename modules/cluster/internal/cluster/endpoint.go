package cluster

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/runner/runner"
)

// Endpoint is where clients reach the cluster.
type Endpoint struct {
	// Host is a name or a bare address, as a certificate lists it.
	Host string
	// Port is 0 unless the user gave one.
	Port int
}

// ParseEndpoint reads a name or an address, with or without brackets, a port and "https://".
func ParseEndpoint(text string) (Endpoint, error) {
	host, port := strings.TrimSuffix(strings.TrimPrefix(text, "https://"), "/"), 0
	refusal := runner.Hint(fmt.Errorf("%q is not a host name or an address", text),
		"write it like api.example.com, 192.0.2.10, 192.0.2.10:6443 or [2001:db8::10]:6443")
	if before, after, err := net.SplitHostPort(host); err == nil {
		number, err := strconv.ParseUint(after, 10, 16)
		if err != nil || number == 0 {
			return Endpoint{}, refusal
		}
		host, port = before, int(number)
	} else if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		return Endpoint{address.String(), port}, nil
	}
	host = strings.ToLower(host)
	if validation.IsDNS1123Subdomain(host) != nil || strings.Trim(host, "0123456789.") == "" {
		return Endpoint{}, refusal
	}
	return Endpoint{host, port}, nil
}

// HostPort is "host:port", with an IPv6 address in brackets. A port that the user gave wins.
func (e Endpoint) HostPort(defaultPort int) string {
	return net.JoinHostPort(e.Host, strconv.Itoa(cmp.Or(e.Port, defaultPort)))
}

// URL is HostPort behind "https://".
func (e Endpoint) URL(defaultPort int) string { return "https://" + e.HostPort(defaultPort) }

// EndpointHosts lists the endpoints without their ports. Empty ones are left out.
func EndpointHosts(endpoints ...string) (hosts []string) {
	for _, given := range endpoints {
		if endpoint, err := ParseEndpoint(given); err == nil {
			hosts = append(hosts, endpoint.Host)
		}
	}
	return hosts
}

// ParseVIP reads api_vip. It is zero for an empty text.
func ParseVIP(text string) (netip.Addr, error) {
	vip, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if err != nil && text != "" {
		return vip, runner.Hint(fmt.Errorf("api_vip %q is not an address", text), "write it like 192.0.2.10; a name belongs in api_endpoint")
	}
	return vip.Unmap(), nil
}
