package sshlogin

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// commandConn talks to a ProxyCommand.
type commandConn struct {
	net.Conn
	cmd       *exec.Cmd
	complaint tail
	stop      sync.Once
	exited    chan struct{}
}

func startProxy(command string) (net.Conn, error) {
	// As with ssh, the user's shell runs it. It must outlive Ctrl-C, after which we still have commands to kill.
	const wrapper = `trap '' INT; exec "${SHELL:-/bin/sh}" -c "exec $1"`
	near, far := net.Pipe()
	c := &commandConn{Conn: near, cmd: exec.Command("/bin/sh", "-c", wrapper, "sh", command), exited: make(chan struct{})}
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = far, &c.complaint, time.Second
	stdin, err := c.cmd.StdinPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	go func() {
		_, _ = io.Copy(stdin, far) // the command's end is noticed below
		stdin.Close()
	}()
	go func() {
		_ = c.cmd.Wait() // what it printed says more than its status
		far.Close()
		close(c.exited)
	}()
	return c, nil
}

func (c *commandConn) Close() error {
	c.stop.Do(func() {
		_ = c.cmd.Process.Signal(syscall.SIGHUP) // fails only if it has ended
		time.AfterFunc(time.Second, func() { _ = c.cmd.Process.Signal(os.Kill) })
	})
	return c.Conn.Close()
}

// explain adds what the closed command printed to a failed handshake.
func (c *commandConn) explain(err error) error {
	<-c.exited
	said := strings.Join(strings.Fields(string(c.complaint)), " ")
	switch {
	case said == "":
		return err
	case errors.Is(err, errDropped):
		return fmt.Errorf("ProxyCommand ended: %s", said)
	}
	return fmt.Errorf("%w (ProxyCommand said: %s)", err, said)
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-512):]
	return len(data), nil
}
