package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/textfile"
)

// Prompt is the source of a password that the operator types.
const Prompt = "prompt"

// Source is where a password comes from: Prompt, a file or a program.
type Source struct{ ID, From string }

// ParseSource reads "ID@SOURCE", or a source alone.
func ParseSource(text, defaultID string) Source {
	id, from, labelled := strings.Cut(text, "@")
	if _, err := os.Stat(text); !labelled || err == nil { // a file's own name may hold an @
		id, from = "", text
	}
	return Source{cmp.Or(id, defaultID, DefaultID), from}
}

// Fetch gets the password. ask puts a question whose answer is not shown.
func (k *Keyring) Fetch(ctx context.Context, s Source, ask func(question string) (string, error)) (Secret, error) {
	var password string
	var err error
	switch {
	case s.From == Prompt && s.ID == DefaultID:
		password, err = ask("Vault password:")
	case s.From == Prompt:
		password, err = ask(fmt.Sprintf("Vault password (%s):", s.ID))
	case strings.HasSuffix(strings.TrimSuffix(s.From, filepath.Ext(s.From)), "-client"):
		password, err = k.ReadPassword(ctx, s.From, "--vault-id", s.ID)
	default:
		password, err = k.ReadPassword(ctx, s.From)
	}
	if s.From == Prompt {
		if password = strings.TrimSpace(password); err == nil && password == "" {
			err = errors.New("it is empty")
		}
	}
	if err != nil {
		return Secret{}, fmt.Errorf("read the vault password: %w", err)
	}
	return Secret{s.ID, password}, nil
}

// ReadPassword reads a password from a file, which may itself be encrypted. An executable one is run with args instead.
func (k *Keyring) ReadPassword(ctx context.Context, path string, args ...string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	var content []byte
	padding := " \t\r\n\v\f"
	if info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		padding = "\r\n"
		content, err = runProgram(ctx, path, args)
	} else {
		content, err = k.ReadFile(path)
	}
	password := strings.Trim(string(content), padding)
	if err == nil && password == "" {
		err = fmt.Errorf("%s gives an empty password", path)
	}
	return password, err
}

// AsTyped is what ReadPassword would have given, had the file been saved as plain UTF-8.
func AsTyped(password string) string {
	if decoded := string(textfile.Decode([]byte(password))); decoded != password {
		// Trimming a line end off big-endian text leaves half of its last character.
		return strings.TrimSpace(strings.TrimSuffix(decoded, "\uFFFD"))
	}
	return password
}

func runProgram(ctx context.Context, path string, args []string) ([]byte, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	program := exec.CommandContext(ctx, absolute, args...)
	program.Stdin, program.Stderr = os.Stdin, os.Stderr // it may have questions of its own
	output, err := program.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return nil, diag.Hint(fmt.Errorf("run %s: %w", path, err), "an executable password file is run; if it holds the password itself, chmod -x it")
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return output, nil
}
