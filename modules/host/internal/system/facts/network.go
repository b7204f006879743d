package facts

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// "route get" sends nothing. It asks the kernel how it would reach an address outside any private network.
const outside4, outside6 = "8.8.8.8", "2001:4860:4860::8888"

var network = collector{
	names: "network all_ipv4_addresses all_ipv6_addresses default_ipv4 default_ipv6 interfaces",
	files: within("/sys/class/net/*", "speed bridge/bridge_id bridge/stp_state bonding/mode"),
	// One ip answers all questions, unless it is BusyBox's, which takes no batch.
	script: `if has ip; then
	part ip; said=$(ip -o -force -batch - <<END
link
address
route show table all type local
route get ` + outside4 + `
route get ` + outside6 + `
END
)
	if [ "$said" ]; then printf '%s\n' "$said"; else
		ip -o link; ip -o address; ip -o -4 route show table local; ip -o -6 route show table local
		ip -o -4 route get ` + outside4 + `; ip -o -6 route get ` + outside6 + `
	fi
fi`,
	collect: collectNetwork,
}

// sortAnswers tells the lines of ip's answers apart. Routes go by whether they are IPv4.
func sortAnswers(rows [][]string) (links, addresses [][]string, routes map[bool][]string) {
	routes = map[bool][]string{}
	for _, row := range rows {
		switch {
		case len(row) < 3:
		case slices.Contains(row[:2], outside4), slices.Contains(row[:2], outside6):
			routes[slices.Contains(row[:2], outside4)] = row
		case strings.HasPrefix(row[2], "<"):
			links = append(links, row)
		case strings.HasPrefix(row[2], "inet"):
			addresses = append(addresses, row)
		}
	}
	return links, addresses, routes
}

func collectNetwork(r reading, facts *runner.Dict) {
	if _, read := r["ip"]; !read {
		return
	}
	linkRows, addressRows, routes := sortAnswers(r.rows("ip"))
	names, links := []any{}, map[string]*runner.Dict{}
	for _, row := range linkRows {
		name, link := parseLink(row)
		names, links[name] = append(names, name), link
		facts.Set(strings.ReplaceAll(name, "-", "_"), link)
	}
	describeLinks(r, linkRows, links)
	all := map[bool][]any{true: {}, false: {}} // by whether they are IPv4
	defaults := map[bool]*runner.Dict{true: {}, false: {}}
	for _, row := range addressRows {
		prefix, ok := parseAddress(row)
		if !ok || links[row[1]] == nil {
			continue
		}
		link, v4, about := links[row[1]], prefix.Addr().Is4(), describeAddress(prefix, row)
		addAddress(link, v4, about)
		if !prefix.Addr().IsLoopback() {
			all[v4] = append(all[v4], prefix.Addr().String())
		}
		if route := routes[v4]; after(route, "src") == prefix.Addr().String() && links[after(route, "dev")] != nil {
			defaults[v4] = describeDefault(route, links[after(route, "dev")], about)
		}
	}
	set(facts, "interfaces", names, "all_ipv4_addresses", all[true], "all_ipv6_addresses", all[false],
		"default_ipv4", defaults[true], "default_ipv6", defaults[false], "locally_reachable_ips", localRoutes(r))
}

// describeLinks adds what only sysfs tells, and the members of bridges and bonds.
func describeLinks(r reading, rows [][]string, links map[string]*runner.Dict) {
	members := map[string][]string{}
	for _, row := range rows {
		name, _ := parseLink(row)
		members[after(row, "master")] = append(members[after(row, "master")], name)
	}
	for name, link := range links {
		folder, own := "/sys/class/net/"+name, value.From(append([]string{}, members[name]...))
		if speed := r.text(folder + "/speed"); speed != "" {
			link.Set("speed", number(speed))
		}
		if id := r.text(folder + "/bridge/bridge_id"); id != "" {
			set(link, "type", "bridge", "id", id, "stp", r.text(folder+"/bridge/stp_state") == "1", "interfaces", own)
		}
		if mode := strings.Fields(r[folder+"/bonding/mode"]); len(mode) > 0 {
			set(link, "type", "bonding", "mode", mode[0], "slaves", own)
		}
	}
}

// localRoutes reads lines such as "local 127.0.0.0/8 dev lo table local".
func localRoutes(r reading) *runner.Dict {
	found := map[bool][]string{true: {}, false: {}} // by whether they are IPv6
	for _, row := range r.rows("ip") {
		if len(row) > 1 && row[0] == "local" && row[1] != outside4 && row[1] != outside6 {
			if v6 := strings.Contains(row[1], ":"); !slices.Contains(found[v6], row[1]) {
				found[v6] = append(found[v6], row[1])
			}
		}
	}
	return value.NewDict("ipv4", value.From(found[false]), "ipv6", value.From(found[true]))
}

// As in "2: eth0@if7: <BROADCAST,UP> mtu 1500 ... link/ether 02:00:00:00:00:01 brd ...".
func parseLink(row []string) (string, *runner.Dict) {
	name, _, _ := strings.Cut(strings.TrimSuffix(row[1], ":"), "@")
	flags := strings.Split(strings.Trim(row[2], "<>"), ",")
	link := value.NewDict("device", name, "mtu", number(after(row, "mtu")), "active", after(row, "state") != "DOWN",
		"promisc", slices.Contains(flags, "PROMISC"), "type", "unknown")
	if mac := after(row, "link/ether"); mac != "" {
		set(link, "type", "ether", "macaddress", mac)
	} else if slices.Contains(flags, "LOOPBACK") {
		link.Set("type", "loopback")
	} else if slices.Contains(row, "link/none") {
		link.Set("type", "tunnel")
	}
	return name, link
}

// As in "2: eth0 inet 192.0.2.11/24 brd ..." or "3: tun0 inet 10.8.0.2 peer 10.8.0.1/32 ...".
func parseAddress(row []string) (netip.Prefix, bool) {
	if len(row) < 4 {
		return netip.Prefix{}, false
	}
	text := row[3]
	if _, bits, ok := strings.Cut(after(row, "peer"), "/"); ok {
		text += "/" + bits
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}

func describeAddress(prefix netip.Prefix, row []string) *runner.Dict {
	about := value.NewDict("address", prefix.Addr().String(), "prefix", strconv.Itoa(prefix.Bits()))
	if prefix.Addr().Is4() {
		set(about, "broadcast", after(row, "brd"), "netmask", net.IP(net.CIDRMask(prefix.Bits(), 32)).String(),
			"network", prefix.Masked().Addr().String())
	} else {
		about.Set("scope", after(row, "scope"))
	}
	return about
}

func addAddress(link *runner.Dict, v4 bool, about *runner.Dict) {
	key := "ipv6"
	if v4 {
		if _, has := link.Get("ipv4"); !has {
			link.Set("ipv4", about)
			return
		}
		key = "ipv4_secondaries"
	}
	earlier, _ := link.Get(key)
	list, _ := earlier.([]any)
	link.Set(key, append(list, about))
}

func describeDefault(route []string, link, address *runner.Dict) *runner.Dict {
	about := address.Clone()
	about.Set("interface", after(route, "dev"))
	if _, v4 := address.Get("netmask"); v4 {
		about.Set("alias", after(route, "dev"))
	}
	if gateway := after(route, "via"); gateway != "" {
		about.Set("gateway", gateway)
	}
	for _, key := range []string{"macaddress", "mtu", "type"} {
		if v, has := link.Get(key); has {
			about.Set(key, v)
		}
	}
	return about
}

var dns = collector{
	names: "dns", minimal: true, files: "/etc/resolv.conf",
	collect: func(r reading, facts *runner.Dict) {
		about, servers := &runner.Dict{}, []string{}
		for _, row := range r.rows("/etc/resolv.conf") {
			switch row[0] {
			case "nameserver":
				servers = append(servers, row[1:]...)
				about.Set("nameservers", value.From(servers))
			case "search", "sortlist":
				about.Set(row[0], value.From(row[1:]))
			case "domain":
				about.Set("domain", after(row, "domain"))
			case "options":
				options := &runner.Dict{}
				for _, option := range row[1:] {
					if name, text, valued := strings.Cut(option, ":"); valued {
						options.Set(name, text)
					} else {
						options.Set(name, true)
					}
				}
				about.Set("options", options)
			}
		}
		facts.Set("dns", about)
	},
}
