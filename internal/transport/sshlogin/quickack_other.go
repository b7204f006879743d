//go:build !linux

package sshlogin

import "net"

func acknowledge(net.Conn) {}
