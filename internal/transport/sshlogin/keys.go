package sshlogin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// keyFile is a private key on disk, which is unlocked at most once a run.
type keyFile struct {
	path   string
	pem    []byte
	public ssh.PublicKey // nil for an encrypted key of the old format with no .pub beside it
	signer atomic.Pointer[ssh.Signer]
	// declined is set when the operator did not give the passphrase.
	declined atomic.Bool
}

func (d *Dialer) readKey(path string) (*keyFile, error) {
	if key, ok := d.keys.get(path); ok {
		return key, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key := &keyFile{path: path, pem: pem}
	signer, err := ssh.ParsePrivateKey(pem)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case err == nil:
		key.public = signer.PublicKey()
		key.signer.Store(&signer)
	case isLocked && locked.PublicKey != nil:
		key.public = locked.PublicKey
	case isLocked:
		key.public = readPublicKey(path + ".pub")
	default:
		// A public key, or a hardware key's handle, names a key that the agent holds.
		if key.public = readPublicKey(strings.TrimSuffix(path, ".pub") + ".pub"); key.public == nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		key.pem = nil
	}
	return d.keys.keep(path, key), nil
}

func readPublicKey(path string) ssh.PublicKey {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey(text)
	if err != nil {
		return nil
	}
	return key
}

// signers lists the keys to offer, named ones first, because a server allows only a few tries.
func (l *login) signers(ctx context.Context) []ssh.Signer {
	s := l.settings
	inAgent := l.agentSigners(ctx)
	var named []ssh.Signer
	for _, path := range s.KeyFiles {
		signer, err := l.fileSigner(ctx, path, inAgent)
		if err != nil {
			if !s.DefaultKeyFiles || !errors.Is(err, os.ErrNotExist) {
				l.offer.problems = append(l.offer.problems, err.Error())
			}
			continue
		}
		named = append(named, certified(signer, append([]string{path + "-cert.pub"}, s.CertificateFiles...))...)
		for _, held := range inAgent {
			if key := held.PublicKey(); !sameKey(key, plainKey(key)) && sameKey(plainKey(key), signer.PublicKey()) {
				named = append(named, held)
			}
		}
		named = append(named, signer)
	}
	var others []ssh.Signer
	if !s.IdentitiesOnly {
		for _, held := range inAgent {
			others = append(append(others, certified(held, s.CertificateFiles)...), held)
		}
	}
	if s.DefaultKeyFiles {
		named, others = others, named
	}
	var all []ssh.Signer
	for _, signer := range append(named, others...) {
		if !slices.ContainsFunc(all, signsFor(signer.PublicKey())) {
			all = append(all, signer)
		}
	}
	l.offer.keys = len(all)
	return all
}

func signsFor(key ssh.PublicKey) func(ssh.Signer) bool {
	return func(signer ssh.Signer) bool { return key != nil && sameKey(signer.PublicKey(), key) }
}

// certified pairs signer with each of the certificates that is for its key.
func certified(signer ssh.Signer, files []string) (signers []ssh.Signer) {
	for _, file := range files {
		if certificate, ok := readPublicKey(file).(*ssh.Certificate); ok {
			if paired, err := ssh.NewCertSigner(certificate, signer); err == nil {
				signers = append(signers, paired)
			}
		}
	}
	return signers
}

// agentSigners are good until ctx ends.
func (l *login) agentSigners(ctx context.Context) []ssh.Signer {
	if l.settings.Agent == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", l.settings.Agent)
	var signers []ssh.Signer
	if err == nil {
		context.AfterFunc(ctx, func() { conn.Close() })
		signers, err = agent.NewClient(conn).Signers()
	}
	if err != nil {
		l.offer.problems = append(l.offer.problems, fmt.Sprintf("the agent does not answer: %v", err))
	}
	return signers
}

func (l *login) fileSigner(ctx context.Context, path string, inAgent []ssh.Signer) (ssh.Signer, error) {
	key, err := l.dialer.readKey(path)
	if err != nil {
		return nil, err
	}
	if signer := key.signer.Load(); signer != nil {
		return *signer, nil
	}
	if i := slices.IndexFunc(inAgent, signsFor(key.public)); i >= 0 {
		return inAgent[i], nil
	}
	switch {
	case key.pem == nil:
		return nil, fmt.Errorf("the key of %s is not in the agent", path)
	case !l.canAsk() || key.declined.Load():
		return nil, fmt.Errorf("%s needs a passphrase (load it with ssh-add)", path)
	case key.public == nil:
		return l.unlock(ctx, key)
	}
	return lockedSigner{key.public, func() (ssh.Signer, error) { return l.unlock(ctx, key) }}, nil
}

func (l *login) unlock(ctx context.Context, key *keyFile) (ssh.Signer, error) {
	err := l.withOperator(ctx, func() error {
		for tries := 0; key.signer.Load() == nil; tries++ {
			if tries == passwordPrompts || key.declined.Load() {
				key.declined.Store(true)
				return fmt.Errorf("no right passphrase was given for %s", key.path)
			}
			passphrase, err := l.dialer.options.Ask(ctx, fmt.Sprintf("Passphrase for %s: ", key.path), true)
			if err != nil {
				return fmt.Errorf("passphrase for %s: %w", key.path, err)
			}
			if signer, err := ssh.ParsePrivateKeyWithPassphrase(key.pem, []byte(passphrase)); err == nil {
				key.signer.Store(&signer)
			}
			key.declined.Store(passphrase == "")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return *key.signer.Load(), nil
}

// lockedSigner asks for its passphrase only once a server has shown interest in the key.
type lockedSigner struct {
	public ssh.PublicKey
	unlock func() (ssh.Signer, error)
}

func (s lockedSigner) PublicKey() ssh.PublicKey { return s.public }

func (s lockedSigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, "")
}

func (s lockedSigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := s.unlock()
	if err != nil {
		return nil, err
	}
	if choosy, ok := signer.(ssh.AlgorithmSigner); ok {
		return choosy.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}
