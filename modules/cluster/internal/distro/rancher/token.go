package rancher

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// token is either a bare password, or the secure form that also pins the cluster's CA.
type token string

var (
	secureShape    = regexp.MustCompile(`(?s)^K10([0-9a-f]{64})::(.+)$`)
	bootstrapShape = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)
)

func newToken() token {
	secret := make([]byte, 32)
	rand.Read(secret)
	return token(fmt.Sprintf("%x", secret))
}

// password is what two forms of one token have in common.
func (t token) password() string {
	parts := secureShape.FindStringSubmatch(string(t))
	if parts == nil {
		return string(t)
	}
	if _, password, hasUser := strings.Cut(parts[2], ":"); hasUser {
		return password
	}
	return parts[2]
}

// pin is the hash of the CA that the token was made for, or "".
func (t token) pin() string {
	if parts := secureShape.FindStringSubmatch(string(t)); parts != nil {
		return parts[1]
	}
	return ""
}

// expiring reports the shape that "token create" prints, which only the API server can judge.
func (t token) expiring() bool { return bootstrapShape.MatchString(t.password()) }

// matches reports whether both are forms of one token.
func (t token) matches(other token) bool {
	return t != "" && t.password() == other.password() && (t.pin() == "" || other.pin() == "" || t.pin() == other.pin())
}

func checkToken(role cluster.Role, text string) error {
	switch t := token(text); {
	case text == "":
	case strings.TrimSpace(text) != text || strings.ContainsAny(text, "\r\n"):
		return runner.Hint(errors.New("cluster_token has a line break, or a space at one end"), "trim it")
	case strings.HasPrefix(text, "K10") && (t.pin() == "" || t.password() == "" || t.password() == text[69:] && !t.expiring()):
		return runner.Hint(errors.New("cluster_token starts with K10, which is reserved for secure tokens, and is malformed as one"),
			"choose a secret that starts otherwise, or copy the whole of a server's token file")
	case role == cluster.Server && t.expiring():
		return runner.Hint(errors.New("cluster_token has the shape of a bootstrap token, which is for agents only"),
			"give servers the cluster's own token, or leave cluster_token out")
	}
	return nil
}
