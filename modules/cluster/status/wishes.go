package status

import (
	"cmp"
	"errors"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// wishes are what the inventory says of one host.
type wishes struct {
	distribution cluster.DistributionName
	nodeName     string
	serverRole   cluster.ServerRole
	// version is as written, and pinned is zero unless that is an exact release. No channel is asked.
	version     string
	pinned      versions.Version
	holdRunning bool
	// endpoint has no Host without api_endpoint and api_vip.
	endpoint        cluster.Endpoint
	cni, cniVersion string
	warnDays        int
}

func readWishes(h runner.Reader) (wishes, error) {
	w := wishes{cni: "cilium", warnDays: 30}
	var distribution, endpoint, vip string
	var mistakes []error
	note := func(_ bool, err error) { mistakes = append(mistakes, err) }
	note(h.Var("distribution", &distribution))
	note(h.Var("node_name", &w.nodeName))
	note(h.Var("server_role", &w.serverRole))
	note(h.Var("version", &w.version))
	note(h.Var("hold_running", &w.holdRunning))
	note(h.Var("api_endpoint", &endpoint))
	note(h.Var("api_vip", &vip))
	note(h.Var("certificate_warn_days", &w.warnDays))
	if note(h.Var("cni", &w.cni)); w.cni == "cilium" || w.cni == "calico" {
		note(h.Var(w.cni+"_version", &w.cniVersion))
	}
	err := cmp.Or(mistakes...)
	if err == nil && distribution == "" {
		err = runner.Hint(errors.New("distribution is not set"), "set it in the inventory to one of: %s", strings.Join(w.distribution.Choices(), ", "))
	}
	if err != nil {
		return w, err
	}
	if w.distribution, err = cluster.ParseDistribution(distribution); err != nil {
		return w, err
	}
	if w.pinned, err = versions.ParseRequest(w.distribution, w.version); err != nil {
		return w, err
	}
	if w.nodeName, err = cluster.NodeName(w.nodeName, h.Name()); err == nil && endpoint+vip != "" {
		w.endpoint, err = cluster.ParseEndpoint(cmp.Or(endpoint, vip))
	}
	return w, err
}
