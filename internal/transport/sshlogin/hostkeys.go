package sshlogin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport/sshconfig"
)

var errUnknownHost = errors.New("the host key is not known")

// hostKeys is the known_hosts files, and the keys accepted during this run.
type hostKeys struct {
	mu sync.Mutex
	// loaded is by the files' names, sizes and times, so that a play may edit them.
	loaded   map[string]*knownhosts.HostKeyDB
	accepted map[string]ssh.PublicKey
}

func (k *hostKeys) load(s *sshconfig.Settings) (*knownhosts.HostKeyDB, error) {
	var files []string
	var version string
	for _, file := range slices.Concat(s.UserKnownHostsFiles, s.GlobalKnownHostsFiles) {
		info, err := os.Stat(file)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read known hosts: %w", err)
		}
		files = append(files, file)
		version += fmt.Sprintln(file, info.Size(), info.ModTime().UnixNano())
	}
	if db := k.loaded[version]; db != nil {
		return db, nil
	}
	db, err := knownhosts.NewDB(files...)
	if err != nil {
		return nil, fmt.Errorf("read known hosts: %w", err)
	}
	if k.loaded == nil || len(k.loaded) > 8 {
		k.loaded = map[string]*knownhosts.HostKeyDB{}
	}
	k.loaded[version] = db
	return db, nil
}

// algorithms lists those of the host's known keys.
func (k *hostKeys) algorithms(s *sshconfig.Settings) ([]string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	db, err := k.load(s)
	if err != nil {
		return nil, err
	}
	name := s.HostKeyName
	if len(db.HostKeys(name)) == 0 {
		name = withoutPort(name)
	}
	known := db.HostKeyAlgorithms(name)
	if slices.ContainsFunc(db.HostKeys(name), func(key knownhosts.PublicKey) bool { return key.Cert }) {
		// An authority may sign keys of any type, not only its own.
		certified := []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}
		known = append(certified, known...)
	}
	return known, nil
}

// withoutPort is the name under which ssh also accepts the key of a host on an unusual port.
func withoutPort(name string) string {
	host, _, _ := net.SplitHostPort(name)
	return net.JoinHostPort(host, "22")
}

// verify returns errUnknownHost if nothing is known of the host. The caller holds mu.
func (k *hostKeys) verify(s *sshconfig.Settings, key ssh.PublicKey) error {
	db, err := k.load(s)
	if err != nil {
		return err
	}
	check := func(name string, key ssh.PublicKey) error { return db.HostKeyCallback()(name, &net.TCPAddr{}, key) }
	name, plain := s.HostKeyName, plainKey(key)
	err = check(name, plain)
	if revoked, ok := errors.AsType[*xknownhosts.RevokedError](err); ok {
		return fmt.Errorf("the host key is revoked at %s:%d", revoked.Revoked.Filename, revoked.Revoked.Line)
	}
	if _, certified := key.(*ssh.Certificate); err == nil || certified && check(name, key) == nil {
		return nil
	}
	mismatch, ok := errors.AsType[*xknownhosts.KeyError](err)
	if !ok {
		return err
	}
	keys := db.HostKeys(name)
	for _, want := range mismatch.Want {
		if slices.ContainsFunc(keys, func(k knownhosts.PublicKey) bool { return !k.Cert && sameKey(k.PublicKey, want.Key) }) {
			return diag.Hint(fmt.Errorf("the host key has changed: it is now %s, which is not the one at %s:%d", describe(plain), want.Filename, want.Line),
				"somebody may be intercepting the connection; if the host was reinstalled, run: ssh-keygen -f '%s' -R '%s'", want.Filename, knownhosts.Normalize(name))
		}
	}
	if earlier := k.accepted[routeName(s)]; earlier != nil {
		if !sameKey(earlier, plain) {
			return fmt.Errorf("the host key has changed during this run: it is now %s", describe(plain))
		}
		return nil
	}
	if check(withoutPort(name), key) == nil || check(withoutPort(name), plain) == nil {
		return nil
	}
	if _, certified := key.(*ssh.Certificate); certified && len(keys) > 0 {
		return fmt.Errorf("%w, and its certificate is no good (%s)", errUnknownHost, check(name, key).Error())
	}
	return errUnknownHost
}

// routeName tells apart hosts that have the same address behind different jump hosts.
func routeName(s *sshconfig.Settings) string {
	name := s.HostKeyName + " " + s.ProxyCommand
	if s.Jump != nil {
		name += fmt.Sprint(s.Jump.Host, s.Jump.Port)
	}
	return name
}

func (k *hostKeys) check(s *sshconfig.Settings, key ssh.PublicKey) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.verify(s, key)
}

// accept trusts the key of a host that is still unknown. A key that cannot be saved holds for this run.
func (k *hostKeys) accept(s *sshconfig.Settings, key ssh.PublicKey, warn func(string)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.verify(s, key); !errors.Is(err, errUnknownHost) {
		return err
	}
	if k.accepted == nil {
		k.accepted = map[string]ssh.PublicKey{}
	}
	k.accepted[routeName(s)] = plainKey(key)
	if len(s.UserKnownHostsFiles) > 0 {
		name := knownhosts.Normalize(s.HostKeyName)
		if s.HashKnownHosts {
			name = xknownhosts.HashHostname(name)
		}
		if err := appendLine(s.UserKnownHostsFiles[0], name+" "+string(ssh.MarshalAuthorizedKey(plainKey(key)))); err != nil {
			warn(fmt.Sprintf("new host keys are not saved: %v", err))
		}
	}
	return nil
}

func appendLine(file, line string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if old, _ := os.ReadFile(file); len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		line = "\n" + line
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = out.WriteString(line)
	return errors.Join(err, out.Close())
}

func (l *login) checkHostKey(ctx context.Context, key ssh.PublicKey) error {
	d, s := l.dialer, l.settings
	unknown := d.hostKeys.check(s, key)
	if !errors.Is(unknown, errUnknownHost) {
		return unknown
	}
	if d.options.AcceptNewHostKeys || s.AcceptNewHostKeys {
		return d.hostKeys.accept(s, key, d.warnOnce)
	}
	refusal := diag.Hint(fmt.Errorf("%w: %s", unknown, describe(plainKey(key))),
		"check that fingerprint, then run again with --accept-new-host-keys")
	if !l.canAsk() || s.RefuseNewHostKeys {
		return refusal
	}
	return l.withOperator(ctx, func() error {
		// The operator may have just answered for another login to this host.
		if err := d.hostKeys.check(s, key); !errors.Is(err, errUnknownHost) {
			return err
		}
		question := fmt.Sprintf("%s is not a known host. Its key is %s.\nTrust it and connect? (yes/no) ", knownhosts.Normalize(s.HostKeyName), describe(plainKey(key)))
		answer, err := d.options.Ask(ctx, question, false)
		if err != nil {
			return fmt.Errorf("%w: %w", refusal, err)
		}
		if answer = strings.TrimSpace(answer); !strings.EqualFold(answer, "yes") && !strings.EqualFold(answer, "y") && answer != ssh.FingerprintSHA256(plainKey(key)) {
			return refusal
		}
		return d.hostKeys.accept(s, key, d.warnOnce)
	})
}

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	// An agent's keys are blobs, whatever they hold.
	if parsed, err := ssh.ParsePublicKey(key.Marshal()); err == nil {
		if certificate, ok := parsed.(*ssh.Certificate); ok {
			return certificate.Key
		}
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }
