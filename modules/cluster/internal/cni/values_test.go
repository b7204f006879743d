package cni

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

func k3sSituation(a ciliumArgs, helmValues string) situation {
	a.HelmValues, _ = must(yamlfile.ParseData("values", []byte(helmValues))).(*runner.Dict)
	return situation{args: a, distribution: "k3s", nodes: 1, to: must(versions.Parse("1.20.1")),
		firstServer: func() (cluster.Endpoint, error) { return cluster.Endpoint{Host: "192.0.2.11"}, nil }}
}

func (s situation) judged() (helm.Values, error) {
	values, _, err := s.values()
	_, _, rangesErr := s.checkPodRanges(values)
	return values, errors.Join(err, rangesErr)
}

func TestValues(t *testing.T) {
	live := map[string]string{"cluster-pool-ipv4-cidr": "10.42.0.0/16", "cluster-pool-ipv4-mask-size": "24", "kube-proxy-replacement": "false"}
	for _, c := range []struct {
		args       ciliumArgs
		helmValues string
		config     map[string]string
		want       string // PATH=VALUE, or a part of the refusal
	}{
		{want: "operator.replicas=1"},
		{want: "k8sServiceHost=192.0.2.11"},
		{want: "upgradeCompatibility=<nil>"},
		{args: ciliumArgs{APIEndpoint: "api.example.com:8443", APIVIP: "192.0.2.10"}, want: "k8sServicePort=8443"},
		{args: ciliumArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{"2001:db8:42::/56"}}}, want: "ipv4.enabled=false"},
		{helmValues: "k8sServiceHost: auto", want: "k8sServiceHost=auto"},
		{helmValues: "ipam: {mode: kubernetes}", want: "ipam.operator=<nil>"},
		{config: live, want: "kubeProxyReplacement=false"},
		{config: live, args: ciliumArgs{CiliumSpec: cluster.CiliumSpec{KubeProxyReplacement: new(true)}}, want: "k8sServiceHost=192.0.2.11"},

		{args: ciliumArgs{CiliumSpec: cluster.CiliumSpec{ServiceHost: "127.0.0.1"}}, want: "a k3s agent has no API"},
		{helmValues: "k8sServiceHost: localhost", want: "a k3s agent has no API"},
		{args: ciliumArgs{CiliumSpec: cluster.CiliumSpec{MTU: 1400}}, helmValues: "MTU: 1300", want: "sets MTU to 1300, but another argument sets it to 1400"},
		{args: ciliumArgs{CiliumSpec: cluster.CiliumSpec{IPAMMode: clusterPool}}, helmValues: "ipam: {mode: kubernetes}", want: "but ipam_mode is cluster-pool"},
		{args: ciliumArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.42.0.0/16"}}}, helmValues: "ipam: {operator: {clusterPoolIPv4PodCIDRList: [10.50.0.0/16]}}", want: "but cluster_cidr is 10.42.0.0/16"},
		{args: ciliumArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.0.0.0/8"}}}, want: "10.0.0.0/8 overlaps the service range 10.43.0.0/16"},
		{args: ciliumArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.42.0.0/26"}}}, want: "smaller than the /24"},
		{helmValues: "ipam: {operator: {clusterPoolIPv4PodCIDRList: [lan]}}", want: "is not a network"},
		{config: live, helmValues: "ipam: {operator: {clusterPoolIPv4MaskSize: 25}}", want: "from /24 to /25"},
		{config: live, helmValues: "ipam: null", want: "would change the running pool"},
		{config: live, helmValues: "ipv4: {enabled: false}", want: "10.42.0.0/16 to none"},
		{config: live, helmValues: "ipam: {operator: {clusterPoolIPv4PodCIDRList: [10.42.0.0/16, 10.42.8.0/22]}}", want: "overlaps the pod range"},
	} {
		s := k3sSituation(c.args, c.helmValues)
		s.running.config = c.config
		values, err := s.judged()
		path, want, isValue := strings.Cut(c.want, "=")
		if got, _ := values.Get(path); isValue && (err != nil || fmt.Sprint(got) != want) || !isValue && !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("want %s, got %v and %v", c.want, values, err)
		}
	}
}

func TestWhatTheChartFillsInIsNoChange(t *testing.T) {
	s := k3sSituation(ciliumArgs{}, "{k8sServiceHost: auto, ipv6: {enabled: true}}")
	s.previous = must(s.judged())
	s.running = running{serviceHost: "api.example.com", servicePort: "8443", config: map[string]string{
		"cluster-pool-ipv4-cidr": "10.42.0.0/16", "enable-ipv6": "true", "cluster-pool-ipv6-cidr": "fd00::/104", "cluster-pool-ipv6-mask-size": "120"}}
	if again := must(s.judged()); !sameValues(s.previous, again) {
		t.Errorf("first %v\nthen  %v", s.previous, again)
	}
}

func TestUpgradeCompatibilityStaysAtTheFirstMinor(t *testing.T) {
	s := k3sSituation(ciliumArgs{}, "")
	for _, hop := range [][2]string{{"1.18.12", "1.19.6"}, {"1.19.6", "1.19.6"}, {"1.19.6", "1.20.1"}} {
		s.from, s.to = must(versions.Parse(hop[0])), must(versions.Parse(hop[1]))
		if s.previous = must(s.judged()); s.previous["upgradeCompatibility"] != "1.18" {
			t.Errorf("%s: got %v", hop, s.previous["upgradeCompatibility"])
		}
	}
}

func TestWhateverIsAcceptedKeepsTheRunningPools(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(11, 12)), 0
	pools := func() []string {
		var list []string
		for _, i := range random.Perm(3)[:1+random.IntN(3)] {
			list = append(list, fmt.Sprintf("10.%d.0.0/16", 50+i))
		}
		return list
	}
	for range 500 {
		have, given := strings.Join(pools(), " "), pools()
		s := k3sSituation(ciliumArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{pools()[0]}}}, "ipam: {operator: {clusterPoolIPv4PodCIDRList: ["+strings.Join(given, ", ")+"]}}")
		s.running.config = map[string]string{"cluster-pool-ipv4-cidr": have}
		_, err := s.judged()
		if (err == nil) != strings.HasPrefix(strings.Join(given, " "), have) {
			t.Fatalf("%s to %s: %v", have, given, err)
		} else if err == nil {
			accepted++
		}
	}
	if accepted == 0 {
		t.Error("nothing was accepted")
	}
}
