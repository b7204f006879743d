// Package apiserver runs a real etcd and kube-apiserver on loopback for a package's tests.
// There are no controllers and no kubelets, so the status of nodes and workloads is simulated.
package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"example.com/runner/internal/testing/lab"
)

// Token is the administrator's credential in Server.Kubeconfig.
const Token = "administrator-token-for-tests"

const (
	// The tests' own requests stay out of the audit log.
	testToken = "token-of-the-test-itself"
	accounts  = Token + ",admin,1,system:masters\n" + restrictedToken + "," + restrictedUser + ",2\n" + testToken + ",test,3,system:masters\n"
)

// Server is the API server. Its clients are for a test's own reads and writes.
type Server struct {
	kubernetes.Interface
	Dynamic dynamic.Interface
	// Address is its host and port. Its certificate is for that and for the name "kubernetes".
	Address string
	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string

	dir       string
	ca        []byte
	processes []*exec.Cmd
}

var shared struct {
	once   sync.Once
	server Server
	err    error
}

// Main runs a package's tests and then stops the server. Use it through lab.Main(apiserver.Main(m)).
func Main(m interface{ Run() int }) interface{ Run() int } { return stopping{m} }

type stopping struct{ tests interface{ Run() int } }

func (m stopping) Run() int {
	defer shared.server.stop()
	return m.tests.Run()
}

// Get returns the package's server, emptied of what earlier tests made, so tests that use it
// cannot be parallel. It skips as lab.Require does.
func Get(t testing.TB) *Server {
	t.Helper()
	binaries := lab.Kubernetes(t, lab.NewerKubernetes)
	shared.once.Do(func() { shared.err = shared.server.start(binaries) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	shared.server.empty(t)
	return &shared.server
}

func (s *Server) start(binaries lab.Binaries) (err error) {
	if s.dir, err = os.MkdirTemp("", "apiserver"); err != nil {
		return err
	}
	certificate, key, certErr := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"kubernetes"})
	signingKey, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(certErr, keyErr, listenErr); err != nil {
		return err
	}
	s.Address, s.ca, s.Kubeconfig = listener.Addr().String(), certificate, filepath.Join(s.dir, "admin.yaml")
	_, port, _ := net.SplitHostPort(s.Address)
	for name, content := range map[string]string{"tls.crt": string(certificate), "tls.key": string(key), "signing.key": string(signingKey),
		"accounts.csv": accounts, "audit.yaml": auditPolicy, "admin.yaml": s.KubeconfigText(s.Address, Token)} {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	// etcd takes a socket's name in the form of an address.
	const clients, peers = "unix://clients:0", "unix://peers:0"
	err = errors.Join(listener.Close(),
		s.run(binaries.Etcd, "--data-dir=etcd-data", "--unsafe-no-fsync", "--listen-client-urls="+clients, "--advertise-client-urls="+clients,
			"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers),
		s.run(filepath.Join(binaries.Dir, "kube-apiserver"), "--etcd-servers="+clients, "--bind-address=127.0.0.1", "--secure-port="+port,
			"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.43.0.0/16",
			"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=accounts.csv", "--authorization-mode=RBAC",
			"--service-account-issuer=https://kubernetes", "--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key",
			"--allow-privileged", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
			"--enable-aggregator-routing", // or a webhook's call would go to its Service's address, off this machine
			"--audit-policy-file=audit.yaml", "--audit-log-path=audit.log"))
	if err != nil {
		return err
	}
	config := &rest.Config{Host: "https://" + s.Address, BearerToken: testToken, TLSClientConfig: rest.TLSClientConfig{CAData: s.ca},
		QPS: -1, WarningHandler: rest.NoWarnings{}}
	s.Interface, s.Dynamic = kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	return s.awaitReady()
}

// Restart kills the API server, as a crash would, and starts another once until is closed.
// It returns when that is ready. etcd stays up.
func (s *Server) Restart(until <-chan struct{}) error {
	old := s.processes[len(s.processes)-1]
	s.processes = s.processes[:len(s.processes)-1]
	if err := old.Process.Kill(); err != nil {
		return err
	}
	_ = old.Wait() // it reports the kill
	<-until
	if err := s.run(old.Args[len(endWithTheTest)+1], old.Args[len(endWithTheTest)+2:]...); err != nil {
		return err
	}
	return s.awaitReady()
}

func (s *Server) awaitReady() error {
	if err := poll(func() error {
		return s.Discovery().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error()
	}); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("the API server did not become ready: %w\n%s", err, log[max(0, len(log)-4000):])
	}
	return nil
}

// With these flags, setpriv ends a program even if the test binary is killed.
var endWithTheTest = []string{"--pdeathsig", "KILL"}

func (s *Server) run(program string, args ...string) error {
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command("setpriv", slices.Concat(endWithTheTest, []string{program}, args)...)
	process.Dir, process.Stdout, process.Stderr = s.dir, log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.processes = append(s.processes, process)
	return nil
}

func (s *Server) stop() {
	for _, process := range s.processes {
		_ = process.Process.Kill() // it may have ended by itself
		_ = process.Wait()
	}
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
}

func poll(probe func() error) error {
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := probe(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
