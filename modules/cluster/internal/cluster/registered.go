package cluster

import (
	"crypto/x509"
	"encoding/pem"
	"strings"
)

// RegisteredName is the node that a kubelet's client certificate was issued to, or "" for any other text.
func RegisteredName(certificate string) string {
	if leaf := Leaf(certificate); leaf != nil {
		if name, isNode := strings.CutPrefix(leaf.Subject.CommonName, "system:node:"); isNode {
			return name
		}
	}
	return ""
}

// Leaf is the first certificate of a PEM file, or nil.
func Leaf(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	leaf, _ := x509.ParseCertificate(block.Bytes) // nil if it is none
	return leaf
}
