// Package vault reads and writes Ansible Vault's formats 1.1 and 1.2.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

// Header starts everything that is encrypted.
const Header = "$ANSIBLE_VAULT;"

// DefaultID labels a password that was given no label.
const DefaultID = "default"

const (
	keySize    = 32
	iterations = 10_000
	lineLength = 80
)

// Secret is a password and its vault id.
type Secret struct{ ID, Password string }

// IsEncrypted reports whether data claims to be a vault.
func IsEncrypted(data []byte) bool { return bytes.HasPrefix(data, []byte(Header)) }

// envelope is a vault taken apart.
type envelope struct {
	id                    string
	salt, mac, ciphertext []byte
}

var errDamaged = diag.Hint(errors.New("the encrypted text is damaged"), "restore it from version control; a merge or an editor may have changed it")

func parse(data []byte) (envelope, error) {
	first, body, _ := strings.Cut(strings.TrimSpace(string(data)), "\n")
	fields := strings.Split(strings.TrimSpace(first), ";")
	switch {
	case !IsEncrypted([]byte(first)):
		return envelope{}, errors.New("it is not encrypted with a vault password")
	case len(fields) < 3:
		return envelope{}, errDamaged
	case body == "" && strings.Contains(first, " "):
		return envelope{}, diag.Hint(errors.New("the encrypted text has lost its line ends"), "write it after \"!vault |\"")
	case fields[1] != "1.1" && fields[1] != "1.2" || fields[2] != "AES256":
		return envelope{}, fmt.Errorf("the vault format %.10s with the cipher %.10s is not supported", fields[1], fields[2])
	}
	e := envelope{id: DefaultID}
	if len(fields) > 3 {
		e.id = fields[3]
	}
	inner, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	parts := strings.Split(string(inner), "\n")
	if err != nil || len(parts) != 3 {
		return envelope{}, errDamaged
	}
	for i, into := range []*[]byte{&e.salt, &e.mac, &e.ciphertext} {
		if *into, err = hex.DecodeString(parts[i]); err != nil {
			return envelope{}, errDamaged
		}
	}
	if len(e.ciphertext) == 0 || len(e.ciphertext)%aes.BlockSize != 0 {
		return envelope{}, errDamaged
	}
	return e, nil
}

// keys are what one password and salt give.
type keys struct {
	stream cipher.Stream
	macKey []byte
}

// stretch is the slow step, which takes milliseconds.
func stretch(password string, salt []byte) ([]byte, error) {
	return pbkdf2.Key(sha256.New, password, salt, iterations, 2*keySize+aes.BlockSize)
}

func keysOf(material []byte, err error) (keys, error) {
	if err != nil {
		return keys{}, err
	}
	block, err := aes.NewCipher(material[:keySize])
	if err != nil {
		return keys{}, err
	}
	return keys{cipher.NewCTR(block, material[2*keySize:]), material[keySize : 2*keySize]}, nil
}

func (k keys) sign(ciphertext []byte) []byte {
	mac := hmac.New(sha256.New, k.macKey)
	mac.Write(ciphertext)
	return mac.Sum(nil)
}

var errWrongPassword = errors.New("wrong password")

func (e envelope) open(k keys) ([]byte, error) {
	if !hmac.Equal(k.sign(e.ciphertext), e.mac) {
		return nil, errWrongPassword
	}
	padded := make([]byte, len(e.ciphertext))
	k.stream.XORKeyStream(padded, e.ciphertext)
	padding := int(padded[len(padded)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, errDamaged
	}
	return padded[:len(padded)-padding], nil
}

// Encrypt seals plaintext. Without a salt it picks a random one.
func Encrypt(plaintext []byte, secret Secret, salt []byte) ([]byte, error) {
	if secret.Password == "" {
		return nil, errors.New("the vault password is empty")
	}
	if strings.ContainsAny(secret.ID, "; \t\r\n") {
		return nil, fmt.Errorf("the vault id %q cannot hold a space or a semicolon", secret.ID)
	}
	if len(salt) == 0 {
		salt = make([]byte, keySize)
		rand.Read(salt)
	}
	k, err := keysOf(stretch(secret.Password, salt))
	if err != nil {
		return nil, err
	}
	padding := aes.BlockSize - len(plaintext)%aes.BlockSize
	ciphertext := slices.Concat(plaintext, bytes.Repeat([]byte{byte(padding)}, padding))
	k.stream.XORKeyStream(ciphertext, ciphertext)

	out := []byte(Header + "1.1;AES256\n")
	if secret.ID != "" && secret.ID != DefaultID {
		out = []byte(Header + "1.2;AES256;" + secret.ID + "\n")
	}
	for line := range slices.Chunk(hex.AppendEncode(nil, fmt.Appendf(nil, "%x\n%x\n%x", salt, k.sign(ciphertext), ciphertext)), lineLength) {
		out = append(append(out, line...), '\n')
	}
	return out, nil
}
