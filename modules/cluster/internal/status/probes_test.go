package status

import (
	"errors"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
)

func TestWhichPortsAHostNeeds(t *testing.T) {
	blank := func(s *survey, i int) { s.forget(i, nil) }
	// h0 and h1 run etcd, h2 and h3 the API, and h4 is an agent.
	for _, c := range []struct {
		name         string
		distribution cluster.DistributionName
		host         int
		seed         func(s *survey, i int)
		want         string
	}{
		{"a blank agent", "k3s", 4, blank, ".2:6443"},
		{"a blank agent", "rke2", 4, blank, ".2:9345 .2:6443"},
		{"a blank member", "k3s", 0, blank, ".2:6443 .1:2379 .1:2380"},
		{"a blank server without etcd", "k3s", 3, blank, ".2:6443 .0:2379"},
		{"an endpoint's port", "k3s", 4, func(s *survey, i int) {
			blank(s, i)
			s.hosts[i].endpoint = cluster.Endpoint{Host: "api", Port: 443}
		}, "api:443"},
		{"an endpoint's port", "rke2", 4, func(s *survey, i int) {
			blank(s, i)
			s.hosts[i].endpoint = cluster.Endpoint{Host: "api", Port: 443}
		}, "api:9345 .2:6443"},
		{"its own setting", "k3s", 4, func(s *survey, i int) { s.hosts[i].JoinURL = "https://[2001:db8::1]:7443" }, "[2001:db8::1]:7443"},
		{"a server that is off", "k3s", 4, func(s *survey, i int) { s.hosts[i].JoinURL = "https://192.0.2.3:6443"; s.switchOff(3) }, ".3:6443h3"},
		{"the only API cannot start", "rke2", 2, func(s *survey, i int) {
			s.switchOff(3)
			s.hosts[i].JoinURL, s.hosts[i].api.value = "https://192.0.2.0:9345", nil
		}, ".0:9345 .0:2379"},
		{"a server that names itself", "k3s", 3, func(s *survey, i int) { s.hosts[i].JoinURL, s.hosts[i].api.value = "https://192.0.2.3:6443", nil }, ".0:2379"},
	} {
		s := healthy(etcdOnly, etcdOnly, apiOnly, apiOnly)
		c.seed(s, c.host)
		s.holder, s.hosts[c.host].spec.Distribution = chooseHolder(s.servers()), c.distribution
		var got []string
		for _, p := range s.probesOf(s.hosts[c.host], func(server *host) cluster.Endpoint { return cluster.Endpoint{Host: server.sshHost} }) {
			got = append(got, strings.TrimPrefix(p.Address, "192.0.2")+p.Down)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s on %s: got %s, want %s", c.name, c.distribution, got, c.want)
		}
	}
}

func TestOnlyTheLastCauseOfAnUnreadyAPIIsShown(t *testing.T) {
	for answer, want := range map[string]string{
		`the API on cp1 is not ready: etcd, informer-sync failed`:                       "etcd, informer-sync failed",
		`the API on cp1 does not answer: connect to 192.0.2.1:6443: connection refused`: "connection refused",
	} {
		if got := lastCause(errors.New(answer)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
