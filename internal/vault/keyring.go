package vault

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/mask"
)

// Keyring holds the passwords of a run, and the masker for what they reveal. A nil one has no passwords.
type Keyring struct {
	// MatchIDs tries only the passwords whose id a vault names.
	MatchIDs bool

	secrets  []Secret
	masker   mask.Masker
	revealed sync.Map // the plaintexts of the !vault values that have been read
	// stretched has a function for each password and salt, so that all hosts' uses of a vault cost one.
	stretched sync.Map
	concealed sync.Map               // the files that are masked already, by a hash of their content
	worked    atomic.Pointer[string] // the password that opened the last vault
}

// Add gives the keyring a password. It must not be called once the keyring is in use.
func (k *Keyring) Add(secret Secret) {
	k.secrets = append(k.secrets, secret)
	k.masker.Add(secret.Password)
	k.masker.Add(AsTyped(secret.Password))
}

// Secrets are the passwords, in the order that they were added.
func (k *Keyring) Secrets() []Secret {
	if k == nil {
		return nil
	}
	return slices.Clip(k.secrets)
}

// Masker hides the passwords, and what has been decrypted for a run.
func (k *Keyring) Masker() *mask.Masker {
	if k == nil {
		return &mask.Masker{}
	}
	return &k.masker
}

// Open decrypts data, and says which password did it and under which id the data was sealed.
func (k *Keyring) Open(data []byte) ([]byte, Secret, error) {
	e, err := parse(data)
	if err != nil {
		return nil, Secret{}, err
	}
	if len(k.Secrets()) == 0 {
		return nil, Secret{}, diag.Hint(errors.New("it is encrypted, and no vault password is given"),
			"add --ask-vault-pass, --vault-password-file FILE or --vault-id ID@FILE")
	}
	for _, password := range k.passwordsFor(e.id) {
		derived, err := k.derive(password, e.salt)
		if err != nil {
			return nil, Secret{}, err
		}
		if plaintext, err := e.open(derived); !errors.Is(err, errWrongPassword) {
			k.worked.Store(&password)
			return plaintext, Secret{e.id, password}, err
		}
	}
	err = errors.New("none of the vault passwords decrypts it")
	if e.id != DefaultID {
		return nil, Secret{}, diag.Hint(err, "it was encrypted for the vault id %q: add --vault-id %[1]s@FILE or %[1]s@prompt", e.id)
	}
	return nil, Secret{}, diag.Hint(err, "check the password; if it is right, the encrypted text has been altered")
}

// passwordsFor puts the likeliest first, since a wrong one costs as much as the right one.
func (k *Keyring) passwordsFor(id string) []string {
	var labelled, others []string
	for _, secret := range k.secrets {
		// To ansible-vault a file's byte order mark is part of the password, so either may be meant.
		spellings := slices.Compact([]string{secret.Password, AsTyped(secret.Password)})
		if secret.ID == id {
			labelled = append(labelled, spellings...)
		} else if !k.MatchIDs {
			others = append(others, spellings...)
		}
	}
	for _, passwords := range [][]string{labelled, others} {
		if worked := k.worked.Load(); worked != nil && slices.Contains(passwords, *worked) {
			passwords[slices.Index(passwords, *worked)], passwords[0] = passwords[0], *worked
		}
	}
	return append(labelled, others...)
}

func (k *Keyring) derive(password string, salt []byte) (keys, error) {
	material, _ := k.stretched.LoadOrStore([2]string{password, string(salt)},
		sync.OnceValues(func() ([]byte, error) { return stretch(password, salt) }))
	return keysOf(material.(func() ([]byte, error))())
}

// Value returns what decrypts a !vault value. The value is masked from now on if a password opens it.
// If none does, only reading it is an error, so that a run needs only the passwords of what it uses.
func (k *Keyring) Value(ciphertext string) func() (string, error) {
	decrypt := sync.OnceValues(func() (string, error) {
		plaintext, _, err := k.Open([]byte(ciphertext))
		if err != nil {
			return "", fmt.Errorf("cannot read this !vault value: %w", err)
		}
		k.Conceal(string(plaintext))
		return string(plaintext), nil
	})
	if len(k.Secrets()) > 0 {
		k.masker.Expect(func() { _, _ = decrypt() })
	}
	return sync.OnceValues(func() (string, error) {
		plaintext, err := decrypt()
		if err == nil {
			k.revealed.Store(plaintext, true)
		}
		return plaintext, err
	})
}

// Revealed reports whether text is what a !vault value holds.
func (k *Keyring) Revealed(text string) bool {
	if k == nil {
		return false
	}
	_, found := k.revealed.Load(text)
	return found
}

// DecryptFile returns the masked content of a file that is encrypted. Of any other it reads only the start.
func (k *Keyring) DecryptFile(path string) (plaintext []byte, encrypted bool, err error) {
	if encrypted, err = IsEncryptedFile(path); err != nil || !encrypted {
		return nil, false, err
	}
	data, err := os.ReadFile(path)
	if err == nil {
		plaintext, _, err = k.Open(data)
	}
	if err != nil {
		return nil, true, fmt.Errorf("%s: %w", path, err)
	}
	conceal, _ := k.concealed.LoadOrStore(sha256.Sum256(plaintext), new(sync.Once))
	conceal.(*sync.Once).Do(func() { k.concealFile(plaintext) })
	return plaintext, true, nil
}

// ReadFile is os.ReadFile for a file that may be encrypted.
func (k *Keyring) ReadFile(path string) ([]byte, error) {
	if plaintext, encrypted, err := k.DecryptFile(path); encrypted || err != nil {
		return plaintext, err
	}
	return os.ReadFile(path)
}

// IsEncryptedFile is IsEncrypted for a regular file. It leaves a pipe unread.
func IsEncryptedFile(path string) (bool, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() < int64(len(Header)) {
		return false, err
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	start := make([]byte, len(Header))
	n, _ := file.ReadAt(start, 0) // a failure shows when the file is read in full
	return IsEncrypted(start[:n]), nil
}
