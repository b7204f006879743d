package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// localMachine is this computer.
type localMachine struct{}

func (localMachine) Alive() bool               { return true }
func (localMachine) Ping(context.Context) bool { return true }
func (localMachine) Silence() time.Duration    { return 0 }
func (localMachine) Close() error              { return nil }

func (localMachine) start(_ context.Context, command string, terminal bool) (process, error) {
	cmd := exec.Command("/bin/sh", "-c", command)
	if terminal {
		master, err := pty.Start(cmd)
		if err != nil {
			return process{}, fmt.Errorf("start a local shell on a terminal: %w", err)
		}
		return process{stdin: master, output: [2]io.Reader{master}, hangUp: func() {
			master.Close()
			_ = cmd.Process.Signal(syscall.SIGHUP) // a blocked read keeps the terminal open
			_ = cmd.Wait()
		}}, nil
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	errs, errErr := cmd.StderrPipe()
	err := errors.Join(errIn, errOut, errErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return process{}, fmt.Errorf("start a local shell: %w", err)
	}
	return process{stdin: stdin, output: [2]io.Reader{out, errs}, hangUp: func() {
		stdin.Close()
		out.Close()
		errs.Close()
		_ = cmd.Wait() // only to reap it
	}}, nil
}

// localUser is "" if the user has no name.
func localUser() string {
	account, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if err != nil {
		return ""
	}
	return account.Username
}
