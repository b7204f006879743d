package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/internal/atomicfile"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/internal/vault"
)

func (p *program) vaultCommand() *cli.Command {
	return &cli.Command{
		Name:  "vault",
		Usage: "encrypt and decrypt files and values, as ansible-vault does",
		UsageText: "runner vault encrypt | decrypt | view | rekey FILE...\nrunner vault create | edit FILE\n" +
			"runner vault encrypt_string [--name NAME] [TEXT]",
		Description: "Without a password flag or a setting in ansible.cfg, it asks.\nThe FILE \"-\" is standard input or output.",
		Flags: append(projectFlags(),
			text("encrypt-vault-id", "of several passwords, encrypt with that of `ID`"),
			text("output", "write to `FILE`, and leave the input as it is"),
			repeated("name", "call the encrypted text `NAME`", "stdin-name", "n"),
			toggle("prompt", "ask for the text to encrypt; the default on a terminal", "p"),
			text("new-vault-id", "rekey with the password of `SPEC`"),
			text("new-vault-password-file", "rekey with the password in `FILE`")),
		HideHelpCommand: true,
		Action:          p.vault,
	}
}

// vaultCall is one use of runner vault.
type vaultCall struct {
	*program
	c        *cli.Context
	operands []string
	config   ansiblecfg.Config
	keys     *vault.Keyring
}

type vaultAction struct {
	run         func(v *vaultCall) error
	encrypts    bool
	least, most int // operands; a most of 0 is no limit
	flags       []string
}

var vaultActions = map[string]vaultAction{
	"encrypt":        {run: (*vaultCall).encrypt, encrypts: true, flags: []string{"encrypt-vault-id", "output"}},
	"decrypt":        {run: (*vaultCall).decrypt, flags: []string{"output"}},
	"view":           {run: (*vaultCall).view, least: 1},
	"rekey":          {run: (*vaultCall).rekey, least: 1, flags: []string{"new-vault-id", "new-vault-password-file"}},
	"edit":           {run: (*vaultCall).edit, least: 1, most: 1, flags: []string{"encrypt-vault-id"}},
	"create":         {run: (*vaultCall).create, encrypts: true, least: 1, most: 1, flags: []string{"encrypt-vault-id"}},
	"encrypt_string": {run: (*vaultCall).encryptString, encrypts: true, flags: []string{"encrypt-vault-id", "output", "name", "prompt"}},
}

func (p *program) vault(c *cli.Context) (err error) {
	name, names := c.Args().First(), slices.Sorted(maps.Keys(vaultActions))
	action, known := vaultActions[name]
	v := &vaultCall{program: p, c: c, operands: c.Args().Tail()}
	switch {
	case !known: // and not quoted, since it may be the text to encrypt
		return diag.Suggest(errors.New("vault needs an action"), name, names)
	case len(v.operands) < action.least:
		return fmt.Errorf("vault %s needs a file", name)
	case action.most > 0 && len(v.operands) > action.most:
		return fmt.Errorf("vault %s takes one file", name)
	case c.IsSet("output") && len(v.operands) > 1 && name != "encrypt_string":
		return errors.New("--output takes the result of one file")
	}
	for _, flag := range c.Command.Flags[len(projectFlags()):] {
		if flag := flag.Names()[0]; c.IsSet(flag) && !slices.Contains(action.flags, flag) {
			return fmt.Errorf("--%s does not apply to vault %s", flag, name)
		}
	}
	if v.config, err = ansiblecfg.Load(); err != nil {
		return err
	}
	if v.keys, err = p.keyring(c, v.config, action.encrypts); err != nil {
		return err
	}
	return action.run(v)
}

// chosenSecret is the password to encrypt with.
func (v *vaultCall) chosenSecret() (vault.Secret, error) {
	id, secrets := cmp.Or(v.c.String("encrypt-vault-id"), v.config.VaultEncryptID), v.keys.Secrets()
	var ids []string
	for _, secret := range secrets {
		if secret.ID == id || id == "" && len(secrets) == 1 {
			return secret, nil
		}
		ids = append(ids, secret.ID)
	}
	err := fmt.Errorf("no password has the vault id %q", id)
	if id == "" {
		err = errors.New("there are several passwords to encrypt with")
	}
	return vault.Secret{}, diag.Hint(err, "give --encrypt-vault-id one of: %s", strings.Join(ids, ", "))
}

func (v *vaultCall) seal(plaintext []byte, secret vault.Secret) ([]byte, error) {
	return vault.Encrypt(plaintext, secret, []byte(v.config.VaultSalt))
}

func (v *vaultCall) encrypt() error {
	secret, err := v.chosenSecret()
	if err != nil {
		return err
	}
	return v.rewrite(func(data []byte) ([]byte, error) {
		if vault.IsEncrypted(data) {
			return nil, errors.New("it is encrypted already")
		}
		return v.seal(data, secret)
	})
}

func (v *vaultCall) open(data []byte) ([]byte, error) {
	plaintext, _, err := v.keys.Open(data)
	return plaintext, err
}

func (v *vaultCall) decrypt() error { return v.rewrite(v.open) }

func (v *vaultCall) view() error {
	results, err := v.convert(v.open)
	if err != nil {
		return err
	}
	return writeOutput("-", slices.Concat(results...))
}

func (v *vaultCall) rekey() error {
	source := vault.ParseSource(cmp.Or(v.c.String("new-vault-id"), vault.Prompt), v.config.VaultID)
	if v.c.IsSet("new-vault-password-file") {
		if v.c.IsSet("new-vault-id") {
			return errors.New("give --new-vault-id or --new-vault-password-file, not both")
		}
		source.From = v.c.String("new-vault-password-file")
	}
	secret, err := v.keys.Fetch(v.c.Context, source, v.askPassword(v.c.Context, true))
	if err != nil {
		return err
	}
	return v.rewrite(func(data []byte) ([]byte, error) {
		plaintext, err := v.open(data)
		if err != nil {
			return nil, err
		}
		return v.seal(plaintext, secret)
	})
}

func (v *vaultCall) convert(change func(data []byte) ([]byte, error)) ([][]byte, error) {
	if len(v.operands) == 0 {
		v.operands = []string{"-"}
	}
	results, problems := make([][]byte, len(v.operands)), make([]error, len(v.operands))
	for i, path := range v.operands {
		data, err := readInput(path)
		if problems[i] = err; err == nil {
			results[i], err = change(data)
			problems[i] = diag.At(diag.Pos{File: path}, err)
		}
	}
	return results, errors.Join(problems...)
}

// rewrite writes nothing unless every file can be converted.
func (v *vaultCall) rewrite(change func(data []byte) ([]byte, error)) error {
	results, err := v.convert(change)
	for i := 0; i < len(results) && err == nil; i++ {
		err = writeOutput(cmp.Or(v.c.String("output"), v.operands[i]), results[i])
	}
	return err
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

func (v *vaultCall) encryptString() error {
	secret, err := v.chosenSecret()
	if err != nil {
		return err
	}
	texts, names := v.operands, v.c.StringSlice("name")
	if len(texts) == 0 || slices.Equal(texts, []string{"-"}) {
		typed, err := v.textToEncrypt()
		if err != nil {
			return err
		}
		texts = []string{typed}
	}
	if len(names) > len(texts) {
		return errors.New("there are more names than texts")
	}
	var b strings.Builder
	for i, plaintext := range texts {
		if plaintext == "" {
			return errors.New("the text to encrypt is empty")
		}
		sealed, err := v.seal([]byte(plaintext), secret)
		if err != nil {
			return err
		}
		if i < len(names) && plainKey.MatchString(names[i]) {
			b.WriteString(names[i] + ": ")
		} else if i < len(names) {
			b.WriteString(strconv.Quote(names[i]) + ": ")
		}
		b.WriteString("!vault |\n")
		for line := range strings.Lines(string(sealed)) {
			b.WriteString("          " + line)
		}
	}
	return writeOutput(cmp.Or(v.c.String("output"), "-"), []byte(b.String()))
}

func (v *vaultCall) textToEncrypt() (string, error) {
	if isTerminal(os.Stdin) || v.c.Bool("prompt") {
		return v.console.ask(v.c.Context, "Text to encrypt:", true)
	}
	data, err := readInput("-")
	return string(data), err
}

func readInput(path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(path)
}

func writeOutput(path string, data []byte) error {
	if path != "-" {
		return atomicfile.WritePrivate(path, data)
	}
	if isTerminal(os.Stdout) {
		data = []byte(report.Printable(string(data)))
	}
	_, err := os.Stdout.Write(data)
	return err
}
