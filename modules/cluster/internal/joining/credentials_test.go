package joining

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
)

// Made with Python's hashlib.scrypt from "node-password", at the cost that k3s uses.
const storedHash = "$1:0123456789abcdef:15:8:1:55iP7GmdvYKDozi59qb9EGiMDHu7BVvb4wMmA+t8/6uHpWrn9F975wZLgIv8lBl1g1Ed0eSIlGI1zf7OTBsb8Q"

func TestFitPassword(t *testing.T) {
	for _, c := range []struct {
		password, hash string
		want           Fit
	}{
		{"node-password", storedHash, Fits},
		{"another", storedHash, Differs},
		{"", storedHash, Differs},
		{"node-password", "", Opaque},
		{"node-password", strings.Replace(storedHash, "$1:", "$2:", 1), Opaque},
		{"node-password", strings.Replace(storedHash, ":15:", ":30:", 1), Opaque},
		{"node-password", strings.Replace(storedHash, "$1:0", "$1:", 1), Opaque},
	} {
		if got := FitPassword(c.password, map[string][]byte{"hash": []byte(c.hash)}); got != c.want {
			t.Errorf("%q against %q: got %d, want %d", c.password, c.hash, got, c.want)
		}
	}
}

func TestNoSpoiltHashFitsAWrongPassword(t *testing.T) {
	random, cheap := rand.New(rand.NewPCG(6, 1)), strings.Replace(storedHash, ":15:", ":1:", 1)
	for range 500 {
		hash := []byte(cheap[:1+random.IntN(len(cheap))])
		hash[random.IntN(len(hash))] = "0:$=a\x00"[random.IntN(6)]
		if FitPassword("another", map[string][]byte{"hash": hash}) == Fits {
			t.Fatalf("%q fits", hash)
		}
	}
}

func TestFitToken(t *testing.T) {
	token, now := cluster.Token{Secret: "abcdef.0123456789abcdef", Bootstrap: true}, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		key, value string
		want       Fit
	}{
		{"expiration", "", Fits},
		{"expiration", "2030-01-01T00:00:01Z", Fits},
		{"expiration", "2029-12-31T23:59:59Z", Expired},
		{"expiration", "soon", Expired},
		{"token-secret", "fedcba9876543210", Differs},
		{"usage-bootstrap-authentication", "false", Differs},
	} {
		stored := map[string][]byte{"token-id": []byte("abcdef"), "token-secret": []byte("0123456789abcdef"), "usage-bootstrap-authentication": []byte("true")}
		stored[c.key] = []byte(c.value)
		if got := FitToken(token, stored, now); got != c.want {
			t.Errorf("%s=%s: got %d, want %d", c.key, c.value, got, c.want)
		}
	}
}
