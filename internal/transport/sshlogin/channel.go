package sshlogin

import (
	"io"
	"net"
)

type tunnelConn struct {
	net.Conn
	channel net.Conn
}

func (c tunnelConn) LocalAddr() net.Addr  { return c.channel.LocalAddr() }
func (c tunnelConn) RemoteAddr() net.Addr { return c.channel.RemoteAddr() }

// WithDeadlines gives an SSH channel the deadlines that net/http and TLS rely on, and a Close
// that does not wait for the server to agree.
func WithDeadlines(channel net.Conn) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, channel) // either way, the user sees a closed connection
		far.Close()
	}()
	go func() {
		_, _ = io.Copy(channel, far)
		channel.Close()
		_, _ = io.Copy(io.Discard, far) // a writer must not block while there is an answer left to read
	}()
	return tunnelConn{near, channel}
}
