package sshtest

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// Errors in sending to a client are dropped throughout: they only mean that it has gone.

func (s *Server) serve(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(stallingConn{conn, &s.stalled}, config)
	if err != nil {
		return
	}
	s.logins.Add(1)
	go ssh.DiscardRequests(requests)
	var sessions atomic.Int32
	for offered := range channels {
		switch {
		case offered.ChannelType() == "direct-tcpip":
			go forward(offered)
		case offered.ChannelType() != "session" || int(sessions.Load()) >= cmp.Or(s.config.MaxSessions, 10):
			_ = offered.Reject(ssh.ConnectionFailed, "open failed")
		default:
			sessions.Add(1)
			go func() {
				defer sessions.Add(-1)
				s.session(offered)
			}()
		}
	}
}

// session lasts, as in OpenSSH, until both the channel and the command have ended.
func (s *Server) session(offered ssh.NewChannel) {
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	var running sync.WaitGroup
	defer running.Wait()
	var cmd *exec.Cmd
	for request := range requests {
		var payload struct{ Text string }
		understood := ssh.Unmarshal(request.Payload, &payload) == nil
		switch {
		case understood && request.Type == "exec" && cmd == nil:
			cmd = exec.Command("/bin/sh", "-c", payload.Text)
			finish, err := s.start(cmd, channel)
			_ = request.Reply(err == nil, nil)
			if err == nil {
				running.Go(finish)
			}
		case request.Type == "signal" && payload.Text == "KILL" && cmd != nil && cmd.Process != nil:
			_ = request.Reply(syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) == nil, nil)
		default:
			_ = request.Reply(false, nil)
		}
	}
}

func (s *Server) start(cmd *exec.Cmd, channel ssh.Channel) (finish func(), err error) {
	cmd.Dir, cmd.SysProcAttr = s.Dir, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append([]string{"HOME=" + s.Dir, "PATH=" + os.Getenv("PATH")}, s.config.Env...)
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		stdin.Close()
	}()
	return func() {
		defer channel.Close()
		var status uint32
		if exit, ok := errors.AsType[*exec.ExitError](cmd.Wait()); ok {
			status = uint32(exit.ExitCode() & 0xff)
		}
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{status}))
	}, nil
}

func forward(offered ssh.NewChannel) {
	var to struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	if ssh.Unmarshal(offered.ExtraData(), &to) != nil || to.Host != "localhost" && !net.ParseIP(to.Host).IsLoopback() {
		_ = offered.Reject(ssh.Prohibited, "only loopback may be reached")
		return
	}
	conn, err := net.Dial("tcp", net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))))
	if err != nil {
		_ = offered.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer conn.Close()
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(conn, channel)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	go func() {
		_, _ = io.Copy(channel, conn)
		channel.Close()
	}()
	ssh.DiscardRequests(requests)
}
