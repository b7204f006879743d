package template

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"

	"example.com/runner/internal/passhash"
)

// ansibleNamespace is the documented default namespace of to_uuid.
const ansibleNamespace = "361E6D51-FAEC-444A-9079-341386DA8E2E"

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha512_224": sha512.New512_224, "sha512_256": sha512.New512_256,
	"sha3_224": func() hash.Hash { return sha3.New224() }, "sha3_256": func() hash.Hash { return sha3.New256() },
	"sha3_384": func() hash.Hash { return sha3.New384() }, "sha3_512": func() hash.Hash { return sha3.New512() },
	"blake2b": func() hash.Hash { return must(blake2b.New512(nil)) }, "blake2s": func() hash.Hash { return must(blake2s.New256(nil)) },
}

var encodingFilters = table{
	"b64encode(encoding?, urlsafe?)": func(c *call) any {
		data := []byte(text(c.input))
		if isUTF16(c) {
			data = must(binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(string(data)))))
		}
		return alphabet(c).EncodeToString(data)
	},
	"b64decode(encoding?, urlsafe?)": func(c *call) any {
		data := must(alphabet(c).DecodeString(strings.Join(strings.Fields(text(c.input)), "")))
		if !isUTF16(c) {
			return string(data)
		}
		units := make([]uint16, len(data)/2)
		must(binary.Decode(data, binary.LittleEndian, units))
		return string(utf16.Decode(units))
	},
	"hash(hashtype?)": func(c *call) any {
		return digest(c.choice("hashtype", slices.AppendSeq([]string{"sha1"}, maps.Keys(hashes))...), text(c.input))
	},
	"password_hash(hashtype?, salt?, salt_size?, rounds?, ident?)": func(c *call) any {
		c.Vault.Conceal(toString(c.input))
		return must(passhash.Hash(toString(c.input), passhash.Options{Scheme: c.stringOr("hashtype", "sha512"), Salt: printed(c.arg("salt")),
			SaltSize: c.intOr("salt_size", 0), Rounds: c.intOr("rounds", 0), Ident: c.stringOr("ident", "")}))
	},
	"md5":                 onText(func(s string) string { return digest("md5", s) }),
	"sha1|checksum":       onText(func(s string) string { return digest("sha1", s) }),
	"to_uuid(namespace?)": toUUID,
	"urlencode":           urlEncode,
	"urldecode":           onText(urlDecode),
	"urlsplit(query?)": func(c *call) any {
		parts := splitURL(text(c.input))
		if !c.flag("query") {
			return parts
		}
		part, _ := parts.get(c.choice("query", parts.entries().Keys()...))
		return part
	},
}

var urlTests = table{
	"uri|url(schemes?)": func(c *call) any {
		m := urlSyntax.FindStringSubmatch(text(c.input))
		scheme := strings.ToLower(m[1])
		return scheme != "" && (!c.flag("schemes") || c.run.contains(c.arg("schemes"), scheme)) && (c.named("uri") || m[2] != "" || scheme == "file")
	},
	"urn": onText(func(s string) bool { return strings.HasPrefix(strings.ToLower(s), "urn:") }),
}

func isUTF16(c *call) bool {
	return strings.HasPrefix(c.choice("encoding", "utf-8", "utf8", "UTF-8", "ascii", "utf-16-le", "utf-16le"), "utf-16")
}

func alphabet(c *call) *base64.Encoding {
	if c.flag("urlsafe") {
		return base64.URLEncoding
	}
	return base64.StdEncoding
}

func digest(algorithm, data string) string {
	h := hashes[algorithm]()
	h.Write([]byte(data))
	return hex.EncodeToString(h.Sum(nil))
}

// toUUID makes a version 5 UUID.
func toUUID(c *call) any {
	namespace, err := hex.DecodeString(strings.ReplaceAll(c.stringOr("namespace", ansibleNamespace), "-", ""))
	if err != nil || len(namespace) != 16 {
		fail("the namespace is not a UUID")
	}
	id := sha1.Sum(append(namespace, text(c.input)...))
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

func urlEncode(c *call) any {
	if !isContainer(c.input) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(text(c.input)))
	}
	pairs := items(c.input)
	if d, ok := c.input.(*dict); ok {
		pairs = d.pairs()
	}
	return join(pairs, "&", func(pair any) string {
		return url.QueryEscape(text(c.member(pair, 0))) + "=" + url.QueryEscape(text(c.member(pair, 1)))
	})
}

var (
	percentEscape   = regexp.MustCompile(`%[[:xdigit:]]{2}|\+`)
	urlSyntax       = regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$`)
	authoritySyntax = regexp.MustCompile(`(?s)^(?:([^:]*)(?::(.*))?@)?(?:\[(.*)\]|([^:]*))(?::(.*))?$`)
)

// urlDecode and splitURL accept what net/url refuses, as Python does.
func urlDecode(s string) string {
	return percentEscape.ReplaceAllStringFunc(s, func(escape string) string { return must(url.QueryUnescape(escape)) })
}

func splitURL(s string) *dict {
	m := urlSyntax.FindStringSubmatch(s)
	authority := authoritySyntax.FindStringSubmatch(m[2])
	orNone := func(part string) any {
		if part == "" {
			return nil
		}
		return part
	}
	var port any
	if authority[5] != "" {
		n, err := strconv.ParseUint(authority[5], 10, 16)
		if port = int(n); err != nil {
			fail("the port is not a number from 0 to 65535")
		}
	}
	return newDict("fragment", m[5], "hostname", orNone(strings.ToLower(authority[3]+authority[4])), "netloc", m[2],
		"password", orNone(authority[2]), "path", m[3], "port", port, "query", m[4], "scheme", strings.ToLower(m[1]),
		"username", orNone(authority[1]))
}
