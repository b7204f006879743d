package command

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/vault"
)

func (v *vaultCall) create() error {
	path := v.operands[0]
	if _, err := os.Lstat(path); err == nil {
		return diag.Hint(fmt.Errorf("%s exists", path), "use runner vault edit, or runner vault encrypt")
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return err
	}
	secret, err := v.chosenSecret()
	if err != nil {
		return err
	}
	edited, err := v.inEditor(path, nil)
	if err != nil {
		return err
	}
	return v.saveEdit(path, nil, edited, secret)
}

func (v *vaultCall) edit() error {
	path := v.operands[0]
	sealed, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	plaintext, secret, err := v.keys.Open(sealed)
	if err == nil && v.c.IsSet("encrypt-vault-id") {
		secret, err = v.chosenSecret()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	edited, err := v.inEditor(path, plaintext)
	if err != nil || bytes.Equal(edited, plaintext) && !v.c.IsSet("encrypt-vault-id") {
		return err
	}
	return v.saveEdit(path, sealed, edited, secret)
}

// saveEdit keeps the operator's work, encrypted, even if it cannot go where it belongs.
func (v *vaultCall) saveEdit(path string, before, edited []byte, secret vault.Secret) error {
	sealed, err := v.seal(edited, secret)
	if err != nil {
		return err
	}
	if now, _ := os.ReadFile(path); !bytes.Equal(now, before) { // a file that is gone reads as empty
		err = fmt.Errorf("%s has changed since the editor started", path)
	} else if err = atomicfile.WritePrivate(path, sealed); err == nil {
		return nil
	}
	spare, spareErr := os.CreateTemp("", "runner-vault-*-"+filepath.Base(path))
	if spareErr == nil {
		_, spareErr = spare.Write(sealed)
		spareErr = errors.Join(spareErr, spare.Close())
	}
	if spareErr != nil {
		return diag.Hint(err, "your version follows, encrypted:\n%s", sealed)
	}
	return diag.Hint(err, "your version is in %s, encrypted", spare.Name())
}

// inEditor gives the editor a folder of its own, so that its swap and backup files are private and go too.
func (v *vaultCall) inEditor(path string, plaintext []byte) (edited []byte, err error) {
	// No signal may end this process while the plaintext is there.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	dir, err := privateFolder()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	draft := filepath.Join(dir, filepath.Base(path))
	if err := os.WriteFile(draft, plaintext, 0o600); err != nil {
		return nil, err
	}
	editor := exec.Command("/bin/sh", "-c", "exec "+cmp.Or(v.config.Editor, os.Getenv("EDITOR"), "vi")+` "$1"`, "editor", draft)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- editor.Wait() }()
	for {
		select {
		case received := <-signals:
			// The terminal sends Ctrl-C to the editor itself, where it may be just a key.
			if received == syscall.SIGTERM || received == syscall.SIGHUP {
				_ = editor.Process.Signal(received) // it may have ended
			}
		case err := <-ended:
			if err != nil {
				return nil, diag.Hint(fmt.Errorf("the editor failed: %w", err), "%s is as it was; EDITOR names the editor", path)
			}
			return os.ReadFile(draft)
		}
	}
}

// privateFolder prefers memory to a disk.
func privateFolder() (string, error) {
	for _, parent := range []string{os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm"} {
		if parent != "" {
			if dir, err := os.MkdirTemp(parent, "runner-vault-"); err == nil {
				return dir, nil
			}
		}
	}
	return os.MkdirTemp("", "runner-vault-")
}
