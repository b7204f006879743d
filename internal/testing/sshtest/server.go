// Package sshtest is a stand-in SSH server for tests. It listens on loopback and runs commands
// on this machine, as the user who runs the test, whatever name the client gives.
package sshtest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Config's zero value gives a server that takes the key in Server.KeyFile.
type Config struct {
	// Password, if set, is accepted as well.
	Password string
	// Dir is where commands start, and their $HOME. The default is a new folder.
	Dir string
	// Env is added to commands' environment.
	Env []string
	// MaxSessions defaults to OpenSSH's 10.
	MaxSessions int
	// Adjust may change how the server identifies itself and its clients.
	Adjust func(*ssh.ServerConfig)
}

// Server runs until its test ends.
type Server struct {
	Host string
	Port int
	// Dir is where commands start.
	Dir string
	// KeyFile is a private key that the server accepts, and KnownHostsFile holds HostKey.
	KeyFile, KnownHostsFile string
	HostKey                 ssh.Signer

	config   Config
	logins   atomic.Int32
	mu       sync.Mutex
	conns    map[net.Conn]bool
	stalled  sync.RWMutex
	handlers sync.WaitGroup
}

// New starts a server on a free port.
func New(t testing.TB, config Config) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	files := t.TempDir()
	s := &Server{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Dir: config.Dir,
		KeyFile: filepath.Join(files, "id_ed25519"), KnownHostsFile: filepath.Join(files, "known_hosts"),
		HostKey: NewKey(t, filepath.Join(files, "host_key"), ""), config: config, conns: map[net.Conn]bool{},
	}
	line := knownhosts.Line([]string{listener.Addr().String()}, s.HostKey.PublicKey())
	if err := os.WriteFile(s.KnownHostsFile, []byte(line+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := s.serverConfig(NewKey(t, s.KeyFile, "").PublicKey())
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.mu.Lock()
			s.conns[conn] = true
			s.mu.Unlock()
			s.handlers.Go(func() { s.serve(conn, server) })
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		<-accepting
		s.Cut()
		s.handlers.Wait()
	})
	return s
}

// NewKey writes a new Ed25519 key to file, encrypted if there is a passphrase.
func NewKey(t testing.TB, file, passphrase string) ssh.Signer {
	t.Helper()
	_, key, errKey := ed25519.GenerateKey(nil)
	signer, errSigner := ssh.NewSignerFromKey(key)
	block, errBlock := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, errBlock = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	if err := errors.Join(errKey, errSigner, errBlock); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, pem.EncodeToMemory(block), 0o600); err != nil {
		t.Fatal(err)
	}
	return signer
}

// SSHArgs is a value for ansible_ssh_common_args that logs in and trusts the server.
func (s *Server) SSHArgs() string {
	return fmt.Sprintf("-F none -o IdentitiesOnly=yes -i '%s' -o UserKnownHostsFile='%s'", s.KeyFile, s.KnownHostsFile)
}

// Logins counts the successful logins so far.
func (s *Server) Logins() int { return int(s.logins.Load()) }

// Cut closes every connection. The server goes on listening.
func (s *Server) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		conn.Close()
	}
	clear(s.conns)
}

// Stall makes the server send nothing, as behind a dead link, until resume is called.
func (s *Server) Stall() (resume func()) {
	s.stalled.Lock()
	return sync.OnceFunc(s.stalled.Unlock)
}

func (s *Server) serverConfig(userKey ssh.PublicKey) *ssh.ServerConfig {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		return Permit(bytes.Equal(key.Marshal(), userKey.Marshal()))
	}}
	if s.config.Password != "" {
		config.PasswordCallback = func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return Permit(string(password) == s.config.Password)
		}
	}
	config.AddHostKey(s.HostKey)
	if s.config.Adjust != nil {
		s.config.Adjust(config)
	}
	return config
}

// Permit is the answer of an authentication callback.
func Permit(allowed bool) (*ssh.Permissions, error) {
	if !allowed {
		return nil, errors.New("denied")
	}
	return nil, nil
}

type stallingConn struct {
	net.Conn
	stalled *sync.RWMutex
}

func (c stallingConn) Write(data []byte) (int, error) {
	c.stalled.RLock()
	c.stalled.RUnlock() //nolint:staticcheck // only waits for a stall to end
	return c.Conn.Write(data)
}
