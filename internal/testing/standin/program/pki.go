package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// keyPair is a certificate and its key, both PEM.
type keyPair struct{ Cert, Key string }

func newAuthority(name string) (keyPair, error) {
	return sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature, NotAfter: time.Now().AddDate(10, 0, 0)}, nil)
}

// issue makes a certificate for a user in an optional group, which also serves the given names.
func (ca keyPair) issue(user, group string, names ...string) (keyPair, error) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: user}, NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth}}
	if group != "" {
		template.Subject.Organization = []string{group}
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	signer, err := ca.certificate()
	if err != nil {
		return keyPair{}, err
	}
	return sign(template, &signer)
}

func sign(template *x509.Certificate, signer *tls.Certificate) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	cert, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return keyPair{}, err
	}
	keyBytes, err := x509.MarshalECPrivateKey(key)
	return keyPair{
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyBytes})),
	}, err
}

func (k keyPair) certificate() (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(k.Cert), []byte(k.Key))
}

func (k keyPair) save(base string) error {
	return errors.Join(save(base+".crt", k.Cert), save(base+".key", k.Key))
}

func pool(authority string) *x509.CertPool {
	certs := x509.NewCertPool()
	certs.AppendCertsFromPEM([]byte(authority))
	return certs
}
