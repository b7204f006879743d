package certs

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"

	certutil "k8s.io/client-go/util/cert"
)

// Leaf is the first certificate of a PEM file, or nil.
func Leaf(text string) *x509.Certificate {
	all, _ := certutil.ParseCertsPEM([]byte(text)) // it returns those before a damaged one
	return cmp.Or(all...)
}

// RegisteredName is the node that a kubelet's client certificate was issued to, or "" for any other text.
func RegisteredName(certificate string) string {
	if leaf := Leaf(certificate); leaf != nil {
		if name, isNode := strings.CutPrefix(leaf.Subject.CommonName, "system:node:"); isNode {
			return name
		}
	}
	return ""
}

// SameCA reports whether two bundles have a certificate in common, as they do during a rotation.
func SameCA(a, b string) bool {
	theirs := certificatesIn(b)
	return slices.ContainsFunc(certificatesIn(a), func(own string) bool { return slices.Contains(theirs, own) })
}

func certificatesIn(bundle string) (all []string) {
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		all = append(all, string(block.Bytes))
	}
	return all
}
