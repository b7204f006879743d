package joining

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/runner"
)

const probeTimeout = 5 * time.Second

// Probe is a connection that a host needs, and how it went when tried from there.
type Probe struct {
	Address string // host:port
	// CA, if set, is the CA that must have signed what answers there.
	CA string
	// TLS means that a certificate must answer there, even if its CA is unknown.
	TLS bool
	// Down names the server at that address, if it is known not to serve.
	Down string

	Verdict ports.Verdict
	Reason  string
	// Foreign means that another CA's certificate answered, and Misnamed that ours did, without this name.
	Foreign, Misnamed bool
	// forbidden means that the host's sshd forwards no connections.
	forbidden bool
}

// Try connects, and looks at the certificate. It sends no request.
func (p *Probe) Try(whole context.Context, dial ports.Dialer) {
	ctx, cancel := context.WithTimeout(whole, probeTimeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", p.Address)
	if p.Verdict, p.Reason = ports.Classify(err); err != nil {
		p.forbidden = errors.Is(err, runner.ErrForwardingDenied)
		if whole.Err() != nil { // it did not get its time
			p.Verdict, p.Reason = ports.Unchecked, "the deadline passed"
		}
		return
	}
	defer conn.Close()
	roots := x509.NewCertPool()
	hasCA := roots.AppendCertsFromPEM([]byte(p.CA))
	if !hasCA && !p.TLS {
		return
	}
	name, _, _ := net.SplitHostPort(p.Address) // it has just been dialled
	secured := tls.Client(conn, &tls.Config{ServerName: name, InsecureSkipVerify: true})
	if err := secured.HandshakeContext(ctx); err != nil {
		p.Verdict, p.Reason = ports.Unchecked, "it accepts connections, but no TLS: "+err.Error()
		return
	}
	chain := secured.ConnectionState().PeerCertificates
	// A date that is out of range would hide who signed it.
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: chain[0].NotBefore}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err = chain[0].Verify(options)
	_, unknownCA := errors.AsType[x509.UnknownAuthorityError](err)
	p.Foreign = hasCA && unknownCA
	p.Misnamed = !p.Foreign && chain[0].VerifyHostname(name) != nil
}

// Reach proves from a node that it can reach its cluster, since a join that cannot would go on trying and say little.
// ca may be empty.
func Reach(joinURL, ca string, timeout time.Duration) runner.Change {
	return runner.Change{Summary: "reach " + joinURL, Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
		endpoint, err := url.Parse(joinURL)
		if err != nil {
			return err
		}
		err = runner.Until(ctx, min(timeout, time.Minute), h.Name()+" to reach "+joinURL, func(ctx context.Context) error {
			p := Probe{Address: net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "443")), CA: ca, TLS: true}
			switch p.Try(ctx, h.Dial); {
			case p.forbidden:
				h.Warn("whether %s reaches %s is unchecked, since its sshd forbids forwarding", h.Name(), joinURL)
			case p.Verdict != ports.Open && ctx.Err() != nil: // shown only if this first try took the whole wait
				return errors.New(ports.TimedOut)
			case p.Verdict != ports.Open:
				return errors.New(p.Reason)
			case p.Foreign:
				return runner.Permanent(errors.New("it belongs to another cluster: its CA is not that of the inventory's servers"))
			case p.Misnamed:
				return runner.Permanent(fmt.Errorf("its certificate lacks the name %s, which the servers need in tls_san first", endpoint.Hostname()))
			}
			return nil
		})
		return cmp.Or(runner.Hint(err, "nothing was installed; check api_endpoint and api_vip, and open that port between the nodes"), runner.ErrUnchanged)
	}}
}
