package joining

import (
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/scrypt"

	"example.com/runner/modules/cluster/internal/cluster"
)

// Fit is how a host's credential compares with what the cluster keeps of it.
type Fit int

// The fits.
const (
	Unchecked Fit = iota
	Fits
	Differs
	Absent
	Expired
	// Opaque is kept in a form that we cannot compare with.
	Opaque
)

// TokenSecret names the Secret in kube-system that keeps a bootstrap token.
func TokenSecret(t cluster.Token) string {
	id, _, _ := strings.Cut(t.Secret, ".")
	return "bootstrap-token-" + id
}

// FitToken takes the data of a TokenSecret that exists.
func FitToken(t cluster.Token, stored map[string][]byte, now time.Time) Fit {
	if !sameSecret(t.Secret, string(stored["token-id"])+"."+string(stored["token-secret"])) || string(stored["usage-bootstrap-authentication"]) != "true" {
		return Differs
	}
	if text := string(stored["expiration"]); text != "" {
		if end, err := time.Parse(time.RFC3339, text); err != nil || end.Before(now) {
			return Expired
		}
	}
	return Fits
}

// PasswordSecret names the Secret in kube-system that keeps the hash of a node's password.
func PasswordSecret(d cluster.DistributionName, node string) string {
	return node + d.Traits().PasswordSecretSuffix
}

// The fields are the salt, scrypt's cost as a power of two, its block size and parallelism, and the key.
// Upstream uses 15, 8 and 1. The limits keep a Secret from deciding how much memory we take.
var passwordHash = regexp.MustCompile(`^\$1:([0-9a-f]*):([1-9]|1[0-7]):([1-8]):([1-4]):([A-Za-z0-9+/]{22,172})$`)

// One hash takes 32 MiB, and a whole fleet may be asked about at once.
var hashing sync.Mutex

// FitPassword takes the data of a PasswordSecret that exists. A host without a password makes a new one, which cannot fit.
func FitPassword(password string, stored map[string][]byte) Fit {
	if password == "" {
		return Differs
	}
	fields := passwordHash.FindStringSubmatch(string(stored["hash"]))
	if fields == nil {
		return Opaque
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field]) // the pattern leaves only a number
		return n
	}
	salt, saltErr := hex.DecodeString(fields[1])
	want, keyErr := base64.RawStdEncoding.DecodeString(fields[5])
	hashing.Lock()
	defer hashing.Unlock()
	got, err := scrypt.Key([]byte(password), salt, 1<<number(2), number(3), number(4), max(len(want), 1))
	switch {
	case saltErr != nil || keyErr != nil || err != nil:
		return Opaque
	case sameSecret(string(got), string(want)):
		return Fits
	}
	return Differs
}

func sameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
