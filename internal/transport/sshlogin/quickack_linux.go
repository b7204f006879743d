package sshlogin

import (
	"net"
	"syscall"
)

// acknowledge makes the kernel confirm received data at once. Until a session starts, sshd holds
// back a small packet while another is unconfirmed, which would cost 40 ms each time.
func acknowledge(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		// A failure only costs time.
		_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	}
}
