package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

var (
	secureToken    = regexp.MustCompile(`^K10([0-9a-f]{64})::([^:]+):(.+)$`)
	bootstrapToken = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)
	errTokenFormat = errors.New("failed to normalize token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>")
)

type token struct{ authorityHash, password string }

func parseToken(text string) (token, error) {
	if parts := secureToken.FindStringSubmatch(text); parts != nil {
		return token{parts[1], parts[3]}, nil
	}
	if strings.HasPrefix(text, "K10") {
		return token{}, errTokenFormat
	}
	return token{password: text}, nil
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// supervisorClient fetches the CA unverified, as a joining node must, and checks it against a secure token.
func supervisorClient(ctx context.Context, url, user string, t token) (*client, string, error) {
	trusting := newClient(url, "", keyPair{})
	trusting.transport.TLSClientConfig.InsecureSkipVerify = true
	defer trusting.transport.CloseIdleConnections()
	var authority string
	if err := trusting.call(ctx, http.MethodGet, "/cacerts", nil, &authority); err != nil {
		return nil, "", fmt.Errorf("failed to get CA certs: %w", err)
	}
	if t.authorityHash != "" && t.authorityHash != hash(authority) {
		return nil, "", errors.New("token CA hash does not match the Cluster CA certificate hash")
	}
	verified := newClient(url, authority, keyPair{})
	verified.transport.DisableKeepAlives = true
	verified.user, verified.password = user, t.password
	return verified, authority, nil
}
