// Package lab boots throw-away Debian hosts for tests: systemd, OpenSSH, sudo and apt, with no way
// out of the lab. docs/testing.md says how they differ from real machines.
package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// Lab is a set of running hosts on a network of their own.
type Lab struct {
	// Name is the lab's LAB_NAME for the hosts script.
	Name string
	// Hosts are node1, node2 and so on. The last of two or more has no Python.
	Hosts []*Host
	// Address is this machine's, as the hosts reach it.
	Address string
	// KeyFile logs in as root, ops (sudo without a password) and pw (password "pw").
	KeyFile, KnownHostsFile string

	slot     *slot
	mutex    sync.Mutex
	cleanups []func()
}

const upstreamSwitch = "RUNNER_TEST_UPSTREAM"

// Upstream reports whether the user has let the lab out, to test upstream's own releases.
func Upstream() bool { return os.Getenv(upstreamSwitch) == "1" }

// Option changes how a lab is booted.
type Option struct{ environment string }

// WithoutPython says which hosts have no Python. With no names, all have it.
func WithoutPython(names ...string) Option {
	return Option{"LAB_NO_PYTHON=" + strings.Join(names, " ")}
}

// New boots hosts for one test and takes them down after it.
func New(t testing.TB, hosts int, options ...Option) *Lab {
	t.Helper()
	Require(t)
	l, err := boot(hosts, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.down(); err != nil {
			t.Error(err)
		}
	})
	return l
}

// Shared is a lab for all tests of a package, whose TestMain must call Main.
type Shared struct{ boot func() (*Lab, error) }

var sharedLabs struct {
	sync.Mutex
	booted []*Lab
}

// Share declares a lab that is booted when the first test asks for it.
func Share(hosts int, options ...Option) *Shared {
	return &Shared{sync.OnceValues(func() (*Lab, error) {
		l, err := boot(hosts, options)
		if err == nil {
			sharedLabs.Lock()
			defer sharedLabs.Unlock()
			sharedLabs.booted = append(sharedLabs.booted, l)
		}
		return l, err
	})}
}

// Get returns the lab, or skips the test as Require does.
func (s *Shared) Get(t testing.TB) *Lab {
	t.Helper()
	Require(t)
	l, err := s.boot()
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// Main runs a package's tests, takes its shared labs down and exits.
func Main(m interface{ Run() int }) {
	status := m.Run()
	for _, l := range sharedLabs.booted {
		if err := l.down(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}

// Require skips the test where no lab can run, or fails it if RUNNER_LAB is "required".
func Require(t testing.TB) {
	t.Helper()
	if reason, err := SkipReason(); err != nil {
		t.Fatal(err)
	} else if reason != "" {
		t.Skip(reason)
	}
}

// SkipReason says why lab tests are skipped, if they are.
func SkipReason() (string, error) {
	switch mode, obstacle := os.Getenv("RUNNER_LAB"), obstacle(); {
	case mode == "off":
		return "RUNNER_LAB is off", nil
	case mode != "" && mode != "required":
		return "", fmt.Errorf("RUNNER_LAB is %q: want required, off or nothing", mode)
	case obstacle == "":
		return "", nil
	case mode == "required":
		return "", fmt.Errorf("RUNNER_LAB is required, but the lab needs %s", obstacle)
	default:
		return "the lab needs " + obstacle, nil
	}
}

func obstacle() string {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return "x86-64 Linux"
	}
	if os.Geteuid() != 0 {
		return "root"
	}
	if release, _ := os.ReadFile("/etc/os-release"); !strings.Contains("\n"+string(release), "\nID=debian\n") {
		return "Debian"
	}
	return ""
}

// Full skips a long scenario unless RUNNER_TEST_FULL is 1.
func Full(t testing.TB) {
	t.Helper()
	if os.Getenv("RUNNER_TEST_FULL") != "1" {
		t.Skip("a long scenario: run make test-full")
	}
}

// TempDir makes a folder on this machine that lasts as long as the lab.
func (l *Lab) TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(l.slot.stateDir(), "tmp-")
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Cleanup calls f before the lab goes down.
func (l *Lab) Cleanup(f func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.cleanups = append(l.cleanups, f)
}

func boot(count int, options []Option) (*Lab, error) {
	var environment []string
	for _, option := range options {
		environment = append(environment, option.environment)
	}
	s, err := bootInFreeSlot(count, environment)
	if err != nil {
		return nil, err
	}
	l := &Lab{
		Name: s.name(), Address: s.network() + ".1", slot: s,
		KeyFile:        filepath.Join(s.stateDir(), "id_ed25519"),
		KnownHostsFile: filepath.Join(s.stateDir(), "known_hosts"),
	}
	for n := 1; n <= count; n++ {
		h := &Host{Name: fmt.Sprint("node", n), Address: fmt.Sprintf("%s.%d", s.network(), 10+n), lab: l}
		l.Hosts = append(l.Hosts, h)
		l.Cleanup(h.disconnect)
	}
	return l, nil
}

func (l *Lab) down() error {
	for _, cleanup := range l.cleanups {
		cleanup()
	}
	return l.slot.release()
}
