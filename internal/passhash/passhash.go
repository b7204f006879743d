// Package passhash makes the password hashes of /etc/shadow and htpasswd files.
package passhash

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/go-crypt/x/bcrypt"
	"github.com/go-crypt/x/crypt"

	"example.com/runner/internal/diag"
)

// Options leave what is zero to the scheme.
type Options struct {
	Scheme, Salt, Ident string
	SaltSize, Rounds    int
}

// scheme has passlib's defaults, so that a hash with a fixed salt stays what Ansible made it.
type scheme struct {
	saltSize, rounds, leastRounds, mostRounds int
	hash                                      func(password []byte, o Options) (string, error)
}

var schemes = map[string]scheme{
	"md5_crypt":    {saltSize: 8, hash: md5Crypt},
	"sha256_crypt": {16, 535_000, 1000, 20_000_000, shaCrypt("5", sha256.New)},
	"sha512_crypt": {16, 656_000, 1000, 20_000_000, shaCrypt("6", sha512.New)},
	"bcrypt":       {22, 12, 4, 18, blowfish},
}

var otherNames = map[string]string{"md5": "md5_crypt", "sha256": "sha256_crypt", "sha512": "sha512_crypt", "blowfish": "bcrypt"}

const saltAlphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func find(name string) (scheme, error) {
	s, known := schemes[cmp.Or(otherNames[name], name)]
	if !known {
		return s, diag.Suggest(fmt.Errorf("unknown hash scheme %q", name), name, slices.Collect(maps.Keys(schemes)))
	}
	return s, nil
}

// NewSalt picks the longest salt that the scheme takes.
func NewSalt(name string) (string, error) {
	s, err := find(name)
	salt := make([]byte, s.saltSize)
	rand.Read(salt)
	for i := range salt {
		salt[i] = saltAlphabet[int(salt[i])%len(saltAlphabet)]
	}
	return string(salt), err
}

// Hash returns the password in crypt's format.
func Hash(password string, o Options) (string, error) {
	s, err := find(o.Scheme)
	if err != nil {
		return "", err
	}
	if o.SaltSize < 0 || max(len(o.Salt), o.SaltSize) > s.saltSize || strings.Trim(o.Salt, saltAlphabet) != "" {
		return "", fmt.Errorf("the salt must be at most %d letters, digits, dots and slashes", s.saltSize)
	}
	if o.Salt == "" {
		o.Salt, _ = NewSalt(o.Scheme) // the scheme was found
		o.Salt = o.Salt[:cmp.Or(o.SaltSize, s.saltSize)]
	}
	if o.Rounds = cmp.Or(o.Rounds, s.rounds); o.Rounds < s.leastRounds || o.Rounds > s.mostRounds {
		return "", fmt.Errorf("rounds must be from %d to %d", s.leastRounds, s.mostRounds)
	}
	return s.hash([]byte(password), o)
}

func md5Crypt(password []byte, o Options) (string, error) {
	return fmt.Sprintf("$1$%s$%s", o.Salt, crypt.KeyMD5Crypt(password, []byte(o.Salt))), nil
}

func shaCrypt(id string, newHash func() hash.Hash) func([]byte, Options) (string, error) {
	const unwrittenRounds = 5000
	return func(password []byte, o Options) (string, error) {
		rounds := ""
		if o.Rounds != unwrittenRounds {
			rounds = fmt.Sprintf("rounds=%d$", o.Rounds)
		}
		return fmt.Sprintf("$%s$%s%s$%s", id, rounds, o.Salt, crypt.KeySHACrypt(newHash, password, []byte(o.Salt), o.Rounds)), nil
	}
}

func blowfish(password []byte, o Options) (string, error) {
	ident := cmp.Or(o.Ident, "2b")
	if !slices.Contains([]string{"2a", "2b", "2y"}, ident) {
		return "", errors.New("ident must be 2a, 2b or 2y")
	}
	salt, err := bcrypt.Base64Decode([]byte(o.Salt))
	if err != nil || len(o.Salt) != 22 {
		return "", errors.New("bcrypt needs a salt of 22 characters")
	}
	key, err := bcrypt.Key(password, salt, o.Rounds)
	return fmt.Sprintf("$%s$%02d$%s%s", ident, o.Rounds, bcrypt.Base64Encode(salt), key), err
}
