package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

const (
	stateRoot           = "/var/lib/runner-lab"
	firstSlot, lastSlot = 100, 199
	exitNetworkInUse    = 3
)

// slot is a lab's name and network. A test owns one while it holds the slot's lock file. The
// kernel frees that when the test dies, so a lab under a free lock was abandoned.
type slot struct {
	number int
	lock   *os.File
}

func (s *slot) name() string     { return fmt.Sprint("test", s.number) }
func (s *slot) network() string  { return fmt.Sprint("10.213.", s.number) }
func (s *slot) stateDir() string { return filepath.Join(stateRoot, s.name()) }

func bootInFreeSlot(count int, environment []string) (*slot, error) {
	if err := removeAbandoned(); err != nil {
		return nil, err
	}
	for number := firstSlot; number <= lastSlot; number++ {
		s := &slot{number: number}
		if claimed, err := s.claim(); err != nil {
			return nil, err
		} else if !claimed {
			continue
		}
		// Its owner may have died since the sweep above.
		err := s.hosts(nil, "down")
		if err == nil {
			err = s.hosts(environment, "up", strconv.Itoa(count))
		}
		if err == nil {
			return s, nil
		}
		released := s.release()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != exitNetworkInUse {
			return nil, errors.Join(err, released)
		}
	}
	return nil, fmt.Errorf("no free network from 10.213.%d.0/24 to 10.213.%d.0/24", firstSlot, lastSlot)
}

func removeAbandoned() error {
	for number := firstSlot; number <= lastSlot; number++ {
		s := &slot{number: number}
		if _, err := os.Stat(s.stateDir()); err != nil {
			continue
		}
		claimed, err := s.claim()
		if claimed {
			err = s.release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *slot) claim() (bool, error) {
	lock, err := lockFile(s.stateDir()+".lock", syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	s.lock = lock
	return err == nil, err
}

func (s *slot) release() error {
	defer s.lock.Close()
	return s.hosts(nil, "down")
}

func (s *slot) hosts(environment []string, args ...string) error {
	command := exec.Command(script("hosts"), args...)
	command.Env = append(os.Environ(), "LAB_NAME="+s.name(), "LAB_NET="+s.network(), "LAB_ONLINE="+os.Getenv(upstreamSwitch))
	command.Env = append(command.Env, environment...)
	// The script holds the lock too, so that a slot is not reused while a killed test's script still works on it.
	command.ExtraFiles = []*os.File{s.lock}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("hosts %s: %w\n%s", args[0], err, output)
	}
	return nil
}

func lockFile(path string, flags int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
