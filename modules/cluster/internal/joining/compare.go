// Package joining says why a host is not a working node of its cluster. It only reads, and sends no secret anywhere.
package joining

import (
	"crypto/subtle"
	"encoding/pem"
	"slices"
)

func sameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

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
