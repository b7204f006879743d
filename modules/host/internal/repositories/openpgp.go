package repositories

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"example.com/runner/internal/textfile"
)

var keyID = regexp.MustCompile(`^(?i)(0x)?([0-9a-f]{8}|[0-9a-f]{16}|[0-9a-f]{40})$`)

func plainHex(text string) string {
	return strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(text, " ", "")), "0x")
}

// publicKey is a primary key with its subkeys and signatures.
type publicKey struct {
	// fingerprints has the primary key's first.
	fingerprints []string
	packets      []byte
}

// has reports whether the id ends the fingerprint of the key or of a subkey.
func (k publicKey) has(id string) bool {
	return slices.ContainsFunc(k.fingerprints, func(fingerprint string) bool { return strings.HasSuffix(fingerprint, plainHex(id)) })
}

// provenBy is has for a key from outside. Anyone can attach another's subkey, but not the proof that a signing one needs.
func (k publicKey) provenBy(id string) bool {
	if strings.HasSuffix(k.fingerprints[0], plainHex(id)) {
		return true
	}
	entity, err := openpgp.ReadEntity(packet.NewReader(bytes.NewReader(k.packets)))
	return err == nil && slices.ContainsFunc(entity.Subkeys, func(subkey openpgp.Subkey) bool {
		return subkey.Sig.FlagSign && strings.HasSuffix(fmt.Sprintf("%x", subkey.PublicKey.Fingerprint), plainHex(id))
	})
}

// readKeyring reads a file that may be armored, or empty.
func readKeyring(text string) (keys []publicKey, err error) {
	if decoded := string(textfile.Decode([]byte(text))); strings.Contains(decoded, armoredKey) {
		var binary strings.Builder
		for _, block := range strings.Split(decoded, armoredKey)[1:] {
			armored, err := armor.Decode(strings.NewReader(armoredKey + block))
			if err == nil {
				_, err = io.Copy(&binary, armored.Body)
			}
			if err != nil {
				return nil, fmt.Errorf("it is not an OpenPGP key: %w", err)
			}
		}
		text = binary.String()
	}
	const primaryKey, subkey = 6, 14
	for rest := strings.NewReader(text); rest.Len() > 0; {
		start := len(text) - rest.Len()
		next, err := packet.NewOpaqueReader(rest).Next()
		var parsed packet.Packet
		if err == nil && next.Tag == primaryKey {
			keys = append(keys, publicKey{})
			parsed, err = next.Parse()
		} else if err == nil && next.Tag == subkey {
			parsed, _ = next.Parse() // one of an unknown kind only lacks a name
		}
		if err != nil {
			return nil, fmt.Errorf("it is not an OpenPGP key: %w", err)
		}
		if len(keys) == 0 {
			return nil, errNoKey
		}
		key := &keys[len(keys)-1]
		if public, ok := parsed.(*packet.PublicKey); ok {
			key.fingerprints = append(key.fingerprints, fmt.Sprintf("%x", public.Fingerprint))
		}
		key.packets = append(key.packets, text[start:len(text)-rest.Len()]...)
	}
	return keys, nil
}

var errNoKey = errors.New("it is not an OpenPGP key")

// readKeys is readKeyring for a file that must hold a key.
func readKeys(text string) ([]publicKey, error) {
	keys, err := readKeyring(text)
	if err == nil && len(keys) == 0 {
		err = errNoKey
	}
	return keys, err
}

// fingerprints are those of the primary keys in a file.
func fingerprints(text string) (found []string, err error) {
	keys, err := readKeys(text)
	for _, key := range keys {
		found = append(found, key.fingerprints[0])
	}
	return found, err
}

func writeKeyring(keys []publicKey, armored bool) (string, error) {
	var binary, text bytes.Buffer
	for _, key := range keys {
		binary.Write(key.packets)
	}
	if !armored {
		return binary.String(), nil
	}
	encoder, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err != nil {
		return "", err
	}
	_, err = binary.WriteTo(encoder)
	err = errors.Join(err, encoder.Close())
	return text.String() + "\n", err
}
