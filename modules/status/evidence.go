package status

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/internal/cluster"
	"example.com/runner/modules/internal/joining"
	"example.com/runner/modules/internal/kubeapi"
	"example.com/runner/runner"
)

// gatherEvidence makes the reads that only a suspect is worth. One that fails leaves its part unchecked.
func (s *survey) gatherEvidence(ctx context.Context, h *host) {
	var reads sync.WaitGroup
	defer reads.Wait()
	e, api := &h.evidence, s.api()
	if h.Installed {
		reads.Go(func() { e.LastWords = within(ctx, func() (string, error) { return lastWords(ctx, h) }).value })
	}
	if api == nil {
		return
	}
	fit := func(name string, compare func(stored map[string][]byte) joining.Fit) joining.Fit {
		return within(ctx, func() (joining.Fit, error) {
			secret, err := kubeapi.Found[corev1.Secret](api.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{}))
			switch {
			case err != nil:
				return joining.Unchecked, err
			case secret == nil:
				return joining.Absent, nil
			}
			return compare(secret.Data), nil
		}).value
	}
	if h.Token.Bootstrap {
		e.BootstrapToken = fit(joining.TokenSecret(h.Token), func(stored map[string][]byte) joining.Fit { return joining.FitToken(h.Token, stored, time.Now()) })
	}
	if d := h.wanted.distribution; d != cluster.Kubeadm {
		e.Password = fit(joining.PasswordSecret(d, h.nodeName()), func(stored map[string][]byte) joining.Fit { return joining.FitPassword(h.Password, stored) })
	}
	holder := within(ctx, func() (cluster.Node, error) { return cluster.PeerNode(ctx, s.holder.reader, s.holder.name) })
	if holder.err != nil {
		return
	}
	e.Probes = s.probesOf(h, holder.value.Endpoint())
	for i := range e.Probes {
		reads.Go(func() { e.Probes[i].Try(ctx, h.reader.Dial) })
	}
}

// lastWords leaves out what systemd says about the unit.
func lastWords(ctx context.Context, h *host) (string, error) {
	result, err := h.reader.Read(ctx, runner.Command{Args: []string{"journalctl", "--no-pager", "--quiet", "--boot", "--output=cat", "--lines=1",
		"_SYSTEMD_UNIT=" + h.Unit.Name + ".service"}})
	return strings.TrimSpace(result.Stdout), err
}

// probesOf lists the connections without which h cannot be a node. holder is the address of s.holder.
func (s *survey) probesOf(h *host, holder cluster.Endpoint) (probes []joining.Probe) {
	add := func(address, authority string) {
		if slices.ContainsFunc(probes, func(p joining.Probe) bool { return p.Address == address }) {
			return
		}
		probe := joining.Probe{Address: address, Authority: authority}
		target, _, _ := net.SplitHostPort(address) // we have joined the two
		for _, server := range s.servers() {
			serves := server.api.value != nil || server.WithoutAPI && server.Unit.Active()
			if !serves && server.isAt(target) && !s.holder.isAt(target) {
				if probe.Down = server.name; server == h {
					return // its own API says nothing of the way to the cluster
				}
			}
		}
		probes = append(probes, probe)
	}
	joinPort := h.wanted.distribution.Layout().JoinPort
	var entry cluster.Endpoint
	switch configured, err := url.Parse(h.Server); {
	case h.Installed && err == nil:
		entry, _ = cluster.ParseEndpoint(configured.Host) // none, for a server that joins nothing
	case h.Installed:
	case h.wanted.endpoint.Host == "":
		entry = holder
	default:
		if entry = h.wanted.endpoint; joinPort != cluster.APIPort { // a port that the user gave is the API's
			entry.Port = 0
		}
	}
	if entry.Host != "" {
		add(entry.HostPort(joinPort), s.holder.Authority)
	}
	if h != s.holder {
		if joinPort != cluster.APIPort {
			add(holder.HostPort(cluster.APIPort), "")
		}
		if h.role == cluster.Server && !h.WithoutEtcd && s.holder.HasEtcd {
			add(holder.HostPort(2379), "")
			add(holder.HostPort(2380), "")
		}
	}
	return probes
}
