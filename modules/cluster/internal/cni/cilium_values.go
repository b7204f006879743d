package cni

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// inheritedKey holds, among a release's values, those that came from whoever installed it before
// us. The chart ignores it. Without it they would look like ours, and go with the next run.
const inheritedKey = "runnerInherited"

// situation is all that decides Cilium's values.
type situation struct {
	args         ciliumArgs
	distribution cluster.DistributionName
	running      running
	from, to     versions.Version
	// previous are the deployed revision's values, and foreign says that another tool made it.
	previous   helm.Values
	foreign    bool
	workaround helm.Values
	nodes      int
	// firstServer is called only when nothing else says where the API is.
	firstServer func() (cluster.Endpoint, error)
}

// values lays, each over the last: our defaults, what was inherited, what runs, the arguments, and helm_values.
func (s situation) values() (values helm.Values, warnings []string, err error) {
	given := s.given()
	asked := s.asked()
	findings := []error{contradictions(asked, given)}
	defaults, kept := s.defaults(), s.kept()
	own := helm.Merge(defaults, s.workaround, kept, asked, given)
	inherited := s.inherited(own)
	values = helm.Merge(defaults, s.workaround, inherited, kept, asked, given)

	if address, err := s.defaultServiceHost(values); err != nil {
		findings = append(findings, err)
	} else {
		values = helm.Merge(address, values)
	}
	nameDefaultPools(values)
	// What ours override is no longer inherited.
	if inherited = inherited.Beyond(inherited.Beyond(values)); len(inherited) > 0 {
		values[inheritedKey] = map[string]any(inherited)
		if s.foreign {
			warnings = append(warnings, "keeping these values of the release that another tool installed: "+strings.Join(inherited.Paths(), ", "))
		}
	}
	ipamWarnings, err := s.checkIPAM(values)
	return values, append(warnings, ipamWarnings...), errors.Join(append(findings, err, s.checkServiceHost(values))...)
}

func (s situation) given() helm.Values { return manifests.FieldsOf(s.args.HelmValues) }

func (s situation) defaults() helm.Values {
	v := helm.Values{"kubeProxyReplacement": s.distribution.Traits().CiliumReplacesKubeProxy}
	v.Set("cni.exclusive", !s.distribution.Traits().SharesCNIDir)
	v.Set("operator.replicas", min(2, max(1, s.nodes))) // two replicas refuse to share a node
	// Otherwise a change that only touches the ConfigMap restarts nothing, and so has no effect.
	for _, path := range []string{"rollOutCiliumPods", "operator.rollOutPods", "envoy.rollOutPods"} {
		v.Set(path, true)
	}
	v.Set("updateStrategy.rollingUpdate.maxUnavailable", 1)
	v.Set("envoy.updateStrategy.rollingUpdate.maxUnavailable", 1)
	// This keeps the defaults of the minor that was first installed.
	if first, has := s.previous["upgradeCompatibility"]; has {
		v["upgradeCompatibility"] = first
	} else if !s.from.IsZero() && s.from.Minor < s.to.Minor {
		v["upgradeCompatibility"] = s.from.Line()
	}
	if s.running.config == nil {
		v = helm.Merge(v, s.freshIPAM())
	}
	return v
}

// kept are the settings of a running Cilium that must not drift with our defaults or the inventory.
func (s situation) kept() helm.Values {
	v := s.running.ipamValues()
	if replaces, err := strconv.ParseBool(s.running.config["kube-proxy-replacement"]); err == nil {
		v["kubeProxyReplacement"] = replaces
	}
	if s.previous["k8sServiceHost"] == "auto" { // what runs is only its present meaning
		v["k8sServiceHost"] = "auto"
	} else if s.running.serviceHost != "" {
		port, err := strconv.Atoi(s.running.servicePort)
		if err != nil {
			port = cluster.APIPort
		}
		v["k8sServiceHost"], v["k8sServicePort"] = s.running.serviceHost, port
	}
	if s.running.operator != nil {
		v.Set("operator.replicas", int(*s.running.operator.Spec.Replicas))
	}
	// The chart takes "true" for true and "6443" for 6443, and a new spelling is worth no revision.
	for _, path := range v.Paths() {
		now, _ := v.Get(path)
		if before, has := s.previous.Get(path); has && fmt.Sprint(before) == fmt.Sprint(now) {
			v.Set(path, before)
		}
	}
	return v
}

// asked are the values that arguments set on a running Cilium too.
func (s situation) asked() helm.Values {
	a, v := s.args, helm.Values{}
	if a.MTU != 0 {
		v["MTU"] = a.MTU
	}
	if a.KubeProxyReplacement != nil {
		v["kubeProxyReplacement"] = *a.KubeProxyReplacement
	}
	if a.OperatorReplicas != 0 {
		v.Set("operator.replicas", a.OperatorReplicas)
	}
	if a.GatewayAPI {
		v.Set("gatewayAPI.enabled", true)
	}
	if a.ServiceHost != "" {
		endpoint, _ := cluster.ParseEndpoint(a.ServiceHost) // Validate has checked it
		maps.Copy(v, serviceHostValues(endpoint))
	}
	return v
}

func (s situation) inherited(own helm.Values) helm.Values {
	if recorded, has := s.previous[inheritedKey].(map[string]any); has || !s.foreign {
		return recorded
	}
	return s.previous.Beyond(own)
}

func contradictions(asked, given helm.Values) error {
	var findings []error
	for _, path := range asked.Paths() {
		ours, _ := asked.Get(path)
		if theirs, has := given.Get(path); has && path != "k8sServicePort" && fmt.Sprint(theirs) != fmt.Sprint(ours) {
			findings = append(findings, runner.Hint(fmt.Errorf("helm_values sets %s to %v, but another argument sets it to %v", path, theirs, ours), "set it in one place"))
		}
	}
	return errors.Join(findings...)
}

func serviceHostValues(endpoint cluster.Endpoint) helm.Values {
	return helm.Values{"k8sServiceHost": endpoint.Host, "k8sServicePort": cmp.Or(endpoint.Port, cluster.APIPort)}
}

func isTrue(values helm.Values, path string) bool {
	v, _ := values.Get(path)
	return fmt.Sprint(v) == "true"
}

// defaultServiceHost is needed only without kube-proxy, when the API's own Service waits for Cilium.
func (s situation) defaultServiceHost(values helm.Values) (helm.Values, error) {
	_, byReference := values.Get("k8sServiceHostRef.name")
	if _, set := values["k8sServiceHost"]; set {
		return helm.Values{"k8sServicePort": cluster.APIPort}, nil // which the chart leaves empty
	} else if byReference || !isTrue(values, "kubeProxyReplacement") {
		return nil, nil
	}
	endpoint, err := cluster.APIEndpoint(s.args.APIEndpoint, s.args.APIVIP)
	if s.distribution.Traits().APIOnLoopback {
		endpoint = cluster.Endpoint{Host: "127.0.0.1"}
	} else if err == nil && endpoint.Host == "" {
		endpoint, err = s.firstServer()
	}
	return serviceHostValues(endpoint), err
}

func (s situation) checkServiceHost(values helm.Values) error {
	host, _ := values["k8sServiceHost"].(string)
	address, _ := netip.ParseAddr(host)
	if s.distribution.Traits().NoAPIOnLoopback && host != s.running.serviceHost && (address.IsLoopback() || host == "localhost") {
		return runner.Hint(fmt.Errorf("k8sServiceHost is %s, where a %s agent has no API", host, s.distribution), "give a server's address or the VIP")
	}
	return nil
}

// sameValues leaves out the record of what was inherited, which alone is worth no revision.
func sameValues(a, b helm.Values) bool {
	a, b = helm.Merge(a), helm.Merge(b)
	delete(a, inheritedKey)
	delete(b, inheritedKey)
	return a.Equal(b)
}
