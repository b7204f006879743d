package rancher

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/runner/runner"
)

const (
	probeLimit  = time.Minute
	probeTryFor = 5 * time.Second
)

// probe proves from the node that it can reach its cluster. A service that cannot would try for ever.
func (n *node) probe(joinURL string) runner.Change {
	authority := ""
	if through := n.membership.through; through != nil {
		authority = through.host.data.serverCA
	}
	return runner.Change{Summary: "reach " + joinURL, Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
		err := runner.Until(ctx, min(n.Wait, probeLimit), h.Name()+" to reach "+joinURL, func(ctx context.Context) error {
			err := askSupervisor(ctx, h.Reader, joinURL, authority)
			if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason == ssh.Prohibited {
				h.Warn("whether %s reaches %s is unchecked, since its sshd forbids forwarding", h.Name(), joinURL)
				return nil
			}
			return err
		})
		if err != nil {
			return runner.Hint(err, "nothing was installed; check api_endpoint and api_vip, and open that port between the nodes")
		}
		return runner.ErrUnchanged
	}}
}

// askSupervisor sends no secret, so it can look at the certificate after connecting.
func askSupervisor(ctx context.Context, h runner.Reader, joinURL, authority string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTryFor)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(joinURL, "/")+"/cacerts", nil)
	if err != nil {
		return runner.Permanent(err)
	}
	transport := &http.Transport{DialContext: h.Dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		if ctx.Err() != nil {
			return errors.New("the connection timed out")
		}
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return runner.Permanent(checkAnswer(request.URL, string(body), response.TLS.PeerCertificates[0], authority))
}

func checkAnswer(address *url.URL, served string, certificate *x509.Certificate, authority string) error {
	if authority != "" && strings.TrimSpace(served) != strings.TrimSpace(authority) {
		return errors.New("it belongs to another cluster: its CA is not that of the inventory's servers")
	}
	if certificate.VerifyHostname(address.Hostname()) != nil {
		return fmt.Errorf("its certificate lacks the name %s, which the servers need in tls_san first", address.Hostname())
	}
	return nil
}
