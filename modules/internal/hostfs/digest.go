package hostfs

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
)

// Algorithm names a digest.
type Algorithm string

// The digests that modules use by themselves. Users may also name sha224, sha384 and sha512.
const (
	MD5    Algorithm = "md5"
	SHA1   Algorithm = "sha1"
	SHA256 Algorithm = "sha256"
)

var hashes = map[Algorithm]func() hash.Hash{
	MD5: md5.New, SHA1: sha1.New, "sha224": sha256.New224, SHA256: sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

// Known reports whether the algorithm can be used.
func (a Algorithm) Known() bool { return hashes[a] != nil }

// New starts a digest.
func (a Algorithm) New() hash.Hash { return hashes[a]() }

// Sum is the digest of text, in hex.
func (a Algorithm) Sum(text string) string {
	digest := a.New()
	_, _ = io.WriteString(digest, text) // a hash takes every write
	return Hex(digest)
}

// Hex is a digest's sum so far.
func Hex(digest hash.Hash) string { return hex.EncodeToString(digest.Sum(nil)) }

// SHA256Function defines "sha256_of FILE", whose output starts with the digest and a space. OpenSSL uses the
// processor's SHA instructions, which many builds of coreutils do not. It starts more slowly, so it pays only for large files.
const SHA256Function = `sha256_of() { openssl dgst -sha256 -r <"$1" 2>/dev/null || sha256sum <"$1"; }
`

func (a Algorithm) program() string {
	if a == "" {
		return ""
	}
	return string(a) + "sum"
}

// SumOf reads a stream to its end.
func (a Algorithm) SumOf(content io.Reader) (sum string, size int64, err error) {
	digest := a.New()
	size, err = io.Copy(digest, content)
	return Hex(digest), size, err
}
