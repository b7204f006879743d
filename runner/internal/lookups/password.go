package lookups

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/passhash"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/runner/internal/playbook"
)

// Passwords lets all hosts of a run agree on a new password.
type Passwords struct {
	// Unsaved keeps new passwords in memory only, for check mode.
	Unsaved bool

	mu    sync.Mutex
	known map[string]storedPassword // by path
}

// storedPassword is Ansible's file: the password, then " salt=" and " ident=" if it has been hashed.
type storedPassword struct{ password, salt, ident string }

type passwordOptions struct {
	Length  uint16 `yaml:"length" default:"20"`
	Chars   any    `yaml:"chars"`
	Encrypt string `yaml:"encrypt"`
	Ident   string `yaml:"ident"`
	Seed    string `yaml:"seed"`
}

func password(task Task, path string, o passwordOptions) ([]any, error) {
	if path = playbook.ExpandHome(path); !filepath.IsAbs(path) {
		path = filepath.Join(task.Dir(), path)
	}
	stored, err := task.Passwords().get(task, path, o)
	if err != nil {
		return nil, err
	}
	if task.Env().Vault.Conceal(stored.password); o.Encrypt == "" {
		return []any{stored.password}, nil
	}
	hashed, err := passhash.Hash(stored.password, passhash.Options{Scheme: o.Encrypt, Salt: stored.salt, Ident: stored.ident})
	return []any{hashed}, err
}

func (p *Passwords) get(task Task, path string, o passwordOptions) (stored storedPassword, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	stored, exists := p.known[path]
	if !exists && path != os.DevNull {
		data, err := task.ReadFile(path)
		if exists = err == nil; !exists && !errors.Is(err, fs.ErrNotExist) {
			return stored, err
		}
		stored = parseStored(string(data))
	}
	before := stored
	if !exists {
		stored.password, err = o.generate()
	}
	if err == nil && o.Encrypt != "" && stored.salt == "" {
		stored.salt, err = passhash.NewSalt(o.Encrypt)
	}
	stored.ident = cmp.Or(stored.ident, o.Ident)
	if err != nil || path == os.DevNull || stored == before {
		return stored, err
	}
	if !p.Unsaved {
		return stored, stored.save(path, exists)
	}
	if p.known == nil {
		p.known = map[string]storedPassword{}
	}
	p.known[path] = stored
	return stored, nil
}

func parseStored(text string) (stored storedPassword) {
	stored.password = strings.TrimRight(text, " \t\r\n")
	if at := strings.LastIndex(stored.password, " salt="); at >= 0 {
		stored.salt, stored.ident, _ = strings.Cut(stored.password[at+len(" salt="):], " ident=")
		stored.password = stored.password[:at]
	}
	return stored
}

func (s storedPassword) save(path string, replace bool) error {
	if encrypted, _ := vault.IsEncryptedFile(path); encrypted { // one that is not there is not
		return diag.Hint(fmt.Errorf("%s is encrypted, so a salt cannot be added", path), "add \" salt=%s\" to it with runner vault edit", s.salt)
	}
	text := s.password
	if s.salt != "" {
		if text += " salt=" + s.salt; s.ident != "" {
			text += " ident=" + s.ident
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".password-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text + "\n")
	switch err = errors.Join(err, file.Sync(), file.Close()); {
	case err != nil:
		return err
	case replace:
		return os.Rename(file.Name(), path)
	}
	return os.Link(file.Name(), path) // which fails if another run has just chosen a password
}

const (
	lowercase, uppercase, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	punctuation                  = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	whitespace                   = " \t\n\r\v\f"
)

var characterSets = map[string]string{
	"ascii_lowercase": lowercase, "ascii_uppercase": uppercase, "ascii_letters": lowercase + uppercase,
	"digits": digits, "hexdigits": digits + "abcdefABCDEF", "octdigits": digits[:8], "punctuation": punctuation,
	"whitespace": whitespace, "printable": digits + lowercase + uppercase + punctuation + whitespace,
}

func (o passwordOptions) alphabet() []rune {
	sets, isList := o.Chars.([]any)
	if text := value.Text(o.Chars); o.Chars == nil {
		sets = []any{"ascii_letters", "digits", ".,:-_"}
	} else if !isList {
		if strings.Contains(text, ",,") { // stands for the comma itself
			sets = []any{","}
		}
		sets = append(sets, value.From(strings.Split(text, ",")).([]any)...)
	}
	var all []rune
	for _, set := range sets {
		all = append(all, []rune(cmp.Or(characterSets[value.Text(set)], value.Text(set)))...)
	}
	return slices.DeleteFunc(all, func(c rune) bool { return c == '"' || c == '\'' })
}

func (o passwordOptions) generate() (string, error) {
	alphabet, choose := o.alphabet(), template.Chooser(nil)
	if len(alphabet) == 0 || o.Length == 0 {
		return "", errors.New("a password needs a length and some chars")
	}
	if o.Seed != "" {
		choose = template.Chooser(o.Seed)
	}
	chosen := make([]rune, o.Length)
	for i := range chosen {
		chosen[i] = alphabet[choose(len(alphabet))]
	}
	return string(chosen), nil
}
