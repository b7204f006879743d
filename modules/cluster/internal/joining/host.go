// Package joining says why a host is not a working node of its cluster. It only reads, and sends no secret anywhere.
package joining

import (
	"crypto/subtle"
	"encoding/pem"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/units"
)

// Host is what a machine has of a distribution, in the terms that all of them share.
type Host struct {
	Installed bool
	// Unfinished means that a kubeadm init or join was cut off.
	Unfinished bool
	Unit       units.State
	// Started is the version that the service is known to have started with, and OnDisk the program's.
	Started, OnDisk versions.Version
	// NodeName is empty where the distribution takes the host name.
	NodeName string
	// SnapshotDir is empty for kubeadm, which has no such setting.
	DataDir, SnapshotDir string

	// Server is the URL that the host is set to reach its cluster at, if it needs one.
	Server string
	// Authority is the cluster's CA as the host has stored it, in PEM.
	Authority string
	// HasCredentials means that the kubelet has a certificate, and so no more need of a bootstrap token.
	HasCredentials bool
	Token          Token
	// Password is the node password of k3s and RKE2.
	Password string

	// HoldsCluster marks a server with a cluster's data. It admits hosts with these tokens.
	HoldsCluster            bool
	ServerToken, AgentToken Token

	// HasEtcd means that a member's data is there.
	HasEtcd bool
	// ServerRole and WithoutNode are what the settings say.
	ServerRole  cluster.ServerRole
	WithoutNode bool
}

// Token is what a host joins with.
type Token struct {
	Secret string
	// Pin is the hash of the CA that the token was made for, if it has one.
	Pin string
	// Bootstrap means that Secret is Kubernetes' own kind, ID.SECRET, which the API keeps and which expires.
	Bootstrap bool
}

func sameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// SameAuthority reports whether two bundles have a certificate in common, as they do during a rotation.
func SameAuthority(a, b string) bool {
	theirs := certificatesIn(b)
	return slices.ContainsFunc(certificatesIn(a), func(own string) bool { return slices.Contains(theirs, own) })
}

func certificatesIn(bundle string) (all []string) {
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		all = append(all, string(block.Bytes))
	}
	return all
}
