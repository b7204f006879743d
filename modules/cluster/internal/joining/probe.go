package joining

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"example.com/runner/modules/cluster/internal/ports"
)

const probeTimeout = 5 * time.Second

// Probe is a connection that a host needs, and how it went when tried from there.
type Probe struct {
	Address string // host:port
	// CA, if set, is the CA that must have signed what answers there.
	CA string
	// Down names the server at that address, if it is known not to serve.
	Down string

	Verdict ports.Verdict
	Reason  string
	// Foreign means that another authority's certificate answered, and Misnamed that ours did, without this name.
	Foreign, Misnamed bool
}

// Try connects, and looks at the certificate. It sends no request.
func (p *Probe) Try(whole context.Context, dial func(ctx context.Context, network, address string) (net.Conn, error)) {
	ctx, cancel := context.WithTimeout(whole, probeTimeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", p.Address)
	if p.Verdict, p.Reason = ports.Classify(err); err != nil {
		if whole.Err() != nil { // it did not get its time
			p.Verdict, p.Reason = ports.Unchecked, "the deadline passed"
		}
		return
	}
	defer conn.Close()
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(p.CA)) {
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
	_, p.Foreign = errors.AsType[x509.UnknownAuthorityError](err)
	p.Misnamed = !p.Foreign && chain[0].VerifyHostname(name) != nil
}
