package prepare

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

const (
	modulesFile = "/etc/modules-load.d/runner.conf"
	// The name sorts after 99-sysctl.conf, where hardening guides turn forwarding off.
	sysctlFile = "/etc/sysctl.d/zz-runner.conf"
)

func (a prepareArgs) kernelModules() []string {
	names := append([]string{"br_netfilter", "overlay"}, a.Modules...)
	if a.Longhorn {
		names = append(names, "iscsi_tcp")
	}
	return lists.Union(names)
}

func (a prepareArgs) routesIPv6() bool {
	ranges, _, _ := a.Prefixes(a.Distribution) // Validate has read them
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Addr().Is6() })
}

func (a prepareArgs) kernelParameters() map[string]kernel.Value {
	wanted := map[string]kernel.Value{
		"net.ipv4.ip_forward":                 "1",
		"net.bridge.bridge-nf-call-iptables":  "1",
		"net.bridge.bridge-nf-call-ip6tables": "1",
	}
	if a.routesIPv6() {
		wanted["net.ipv6.conf.all.forwarding"] = "1"
	}
	maps.Copy(wanted, a.Sysctls)
	return wanted
}

// Links whose default route the kernel itself learns from router advertisements.
const advertisedScript = `ip -6 route show default 2>/dev/null | while read -r route; do
	case $route in *" proto ra "*) ;; *) continue ;; esac
	link=${route#* dev }; link=${link%% *}
	printf 'accept_ra %s %s\n' "$link" "$(cat "/proc/sys/net/ipv6/conf/$link/accept_ra")"
done`

func (a prepareArgs) surveyKernel(h *host) {
	modules, parameters := a.kernelModules(), slices.Sorted(maps.Keys(a.kernelParameters()))
	h.readFiles(modulesFile, sysctlFile)
	batch.Ask(&h.Reads, &h.modules, kernel.ReadModules(modules...), func(result runner.Result) (map[string]kernel.ModuleState, error) {
		return kernel.ParseModules(result, modules...)
	})
	batch.Ask(&h.Reads, &h.parameters, kernel.ReadParameters(parameters...), func(result runner.Result) (map[string]kernel.Value, error) {
		return kernel.ParseParameters(result, parameters...)
	})
	if a.routesIPv6() {
		h.ask(advertisedScript)
	}
}

func (a prepareArgs) planKernel(d *draft, h host) {
	modulesToCome := false
	for _, name := range a.kernelModules() {
		if state := h.modules[name]; !state.Present() {
			modulesToCome = d.Take([]runner.Change{kernel.Load(name)}, state.Obstacle(name))
		}
	}
	d.own(modulesFile, a.kernelModules()...)

	var lines []string
	set := func(name string, from, to kernel.Value) {
		if lines = append(lines, name+" = "+string(to)); from != to {
			d.Add(kernel.Set(name, from, to))
		}
	}
	// A kernel that forwards ignores router advertisements, and so loses its default route, unless this is 2.
	for _, answer := range lists.Union(h.says["accept_ra"]) {
		if link, accepts, _ := strings.Cut(answer, " "); accepts != "0" {
			set("net/ipv6/conf/"+link+"/accept_ra", kernel.Value(accepts), "2")
		}
	}
	wanted := a.kernelParameters()
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		now, exists := h.parameters[name]
		if !exists && !modulesToCome {
			d.Refuse("check its name, and add the module that provides it to prepare_modules", "the kernel has no parameter %s", name)
		}
		set(name, now, wanted[name])
	}
	d.own(sysctlFile, lines...)
}
