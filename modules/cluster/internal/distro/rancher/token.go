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

// parts has the password, which two forms of one token have in common, and the hash of the CA that it was made for, if any.
func (t token) parts() cluster.Token {
	parts := cluster.Token{Secret: string(t)}
	if secure := secureShape.FindStringSubmatch(parts.Secret); secure != nil {
		// A user's name may come before the password.
		parts.Pin, parts.Secret = secure[1], secure[2][strings.IndexByte(secure[2], ':')+1:]
	}
	parts.Bootstrap = bootstrapShape.MatchString(parts.Secret)
	return parts
}

func (t token) password() string { return t.parts().Secret }

func (t token) pin() string { return t.parts().Pin }

// expiring reports the shape that "token create" prints, which only the API server can judge.
func (t token) expiring() bool { return t.parts().Bootstrap }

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
