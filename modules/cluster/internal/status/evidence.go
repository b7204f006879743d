package status

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/joining"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// gatherEvidence makes the reads that only a suspect is worth. One that fails leaves its part unchecked.
func (s *survey) gatherEvidence(ctx context.Context, h *host) {
	var reads sync.WaitGroup
	defer reads.Wait()
	e := &h.evidence
	if h.Installed {
		reads.Go(func() { e.LastLog = within(ctx, func() (string, error) { return lastLog(ctx, h) }).value })
	}
	if api := s.api(); api != nil {
		reads.Go(func() { h.compareCredentials(ctx, api) })
	}
	if s.holder == nil {
		return
	}
	e.Probes = s.probesOf(h, func(server *host) cluster.Endpoint {
		node := within(ctx, func() (cluster.NodeIdentity, error) { return cluster.PeerNode(ctx, server.reader, server.name) })
		if node.err != nil {
			return cluster.Endpoint{}
		}
		return node.value.Endpoint()
	})
	for i := range e.Probes {
		reads.Go(func() { e.Probes[i].Try(ctx, h.reader.Dial) })
	}
}

func (h *host) compareCredentials(ctx context.Context, api *kubeapi.Client) {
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
		h.evidence.BootstrapToken = fit(joining.TokenSecret(h.Token), func(stored map[string][]byte) joining.Fit { return joining.FitToken(h.Token, stored, time.Now()) })
	}
	if d := h.spec.Distribution; d.Traits().PasswordSecretSuffix != "" {
		h.evidence.Password = fit(joining.PasswordSecret(d, h.nodeName()), func(stored map[string][]byte) joining.Fit { return joining.FitPassword(h.Password, stored) })
	}
}

// lastLog leaves out what systemd says about the unit.
func lastLog(ctx context.Context, h *host) (string, error) {
	result, err := h.reader.Read(ctx, runner.Command{Args: []string{"journalctl", "--no-pager", "--quiet", "--boot", "--output=cat", "--lines=1",
		"_SYSTEMD_UNIT=" + h.Unit.Name + ".service"}})
	return strings.TrimSpace(result.Stdout), err
}
