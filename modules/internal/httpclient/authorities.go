package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"os"
)

// localTLS adds the authorities in SSL_CERT_FILE to the system's. Go itself reads that variable
// only on some systems. It is nil, which means the system's alone, without a file that can be read.
func localTLS() *tls.Config {
	private, err := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	if err != nil {
		return nil
	}
	return &tls.Config{RootCAs: withAuthorities(nil, string(private))}
}

// withAuthorities adds certificates in PEM to a pool, or with nil to those of the operator's machine.
func withAuthorities(pool *x509.CertPool, certificates ...string) *x509.CertPool {
	if pool == nil {
		var err error
		if pool, err = x509.SystemCertPool(); err != nil {
			pool = x509.NewCertPool()
		}
	}
	for _, certificate := range certificates {
		pool.AppendCertsFromPEM([]byte(certificate))
	}
	return pool
}
