package project

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/cluster"
)

// Cluster is what the user chose for the inventory.
type Cluster struct {
	// Environment is empty in a project with one inventory.
	Environment             string
	Distribution, CNI, User string
	Servers, Agents         []Host
}

// Distributions are the kinds of Kubernetes that a project can build. The first is the default.
var Distributions = distributionNames()

func distributionNames() (names []string) {
	for _, d := range cluster.Distributions() {
		names = append(names, d.Name)
	}
	return names
}

// Defaults are those of the chosen distribution.
func (c Cluster) Defaults() cluster.Distribution {
	return cluster.Distributions()[max(0, slices.Index(Distributions, c.Distribution))]
}

// InventoryPath is where the cluster's inventory is in its project.
func (c Cluster) InventoryPath() string {
	if c.Environment == "" {
		return Inventory
	}
	return path.Join(environmentsFolder, c.Environment, Inventory)
}

// Host is one machine. Address is empty if its name reaches it, and Port 0 if SSH's is the usual one.
type Host struct {
	Name, Address string
	Port          int
}

var (
	validName = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]*$`)
	validUser = regexp.MustCompile(`^[\pL\w][\pL\w.@\\$-]*$`)
	numeric   = regexp.MustCompile(`^[0-9.]+$`)
)

// AddServers reads a line such as "192.0.2.1 cp2=192.0.2.2:2222". It adds nothing if it fails.
func (c *Cluster) AddServers(line string) error { return c.add(&c.Servers, "server", line) }

// AddAgents is AddServers for agents.
func (c *Cluster) AddAgents(line string) error { return c.add(&c.Agents, "agent", line) }

// SetDistribution takes a distribution's name; none keeps the one that is set.
func (c *Cluster) SetDistribution(name string) error {
	if name = cmp.Or(strings.ToLower(strings.TrimSpace(name)), c.Distribution); !slices.Contains(Distributions, name) {
		return fmt.Errorf("%q is not one of %s", name, strings.Join(Distributions, ", "))
	}
	c.Distribution = name
	return nil
}

// SetUser takes the SSH user; none leaves the choice to the SSH configuration.
func (c *Cluster) SetUser(name string) error {
	if name = strings.TrimSpace(name); name != "" && !validUser.MatchString(name) {
		return fmt.Errorf("%q is not a user name", name)
	}
	c.User = name
	return nil
}

func (c *Cluster) add(group *[]Host, role, line string) error {
	var hosts []Host
	for i, word := range strings.Fields(strings.ReplaceAll(line, ",", " ")) {
		host, ok := parseHost(word, fmt.Sprint(role, i+1))
		if !ok {
			return diag.Hint(fmt.Errorf("%q is not a host", word), "write 192.0.2.11, node1.example.com or node1=192.0.2.11, with :PORT if needed")
		}
		if slices.ContainsFunc(slices.Concat(c.Servers, c.Agents, hosts), host.sameAs) {
			return diag.Hint(fmt.Errorf("%s is listed twice", word), "list each machine once; servers run workloads too when there are no agents")
		}
		hosts = append(hosts, host)
	}
	*group = hosts
	return nil
}

func (h Host) sameAs(other Host) bool {
	return h.Name == other.Name || cmp.Or(h.Address, h.Name) == cmp.Or(other.Address, other.Name) && h.Port == other.Port
}

// parseHost gives a bare IP address the spare name, since the name becomes the node's.
func parseHost(word, spareName string) (host Host, ok bool) {
	name, address, named := strings.Cut(word, "=")
	if !named {
		address = word
	}
	if bare, port, err := net.SplitHostPort(address); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Host{}, false
		}
		address, host.Port = bare, int(number)
	}
	ip, err := netip.ParseAddr(strings.Trim(address, "[]"))
	switch {
	case err == nil && (ip.Zone() == "" || validName.MatchString(ip.Zone())):
		if host.Address = ip.String(); !named {
			name = spareName
		}
	case !validName.MatchString(address) || numeric.MatchString(address):
		return Host{}, false
	case named:
		host.Address = address
	default:
		name = address
	}
	host.Name = name
	return host, validName.MatchString(name)
}

//go:embed inventory.yaml.tmpl
var inventoryTemplate string

func (c Cluster) inventory() ([]byte, error) {
	functions := template.FuncMap{"text": yamlText, "join": strings.Join, "distributions": distributionNames}
	t, err := template.New(Inventory).Funcs(functions).Parse(inventoryTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, c)
	return out.Bytes(), err
}

// yamlText quotes what YAML would not read back as the same text, such as no and 007.
func yamlText(text string) string {
	if typed, err := yamlfile.PlainScalar(text); err == nil && typed == text && validName.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
