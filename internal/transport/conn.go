// Package transport runs commands on hosts, over SSH or locally, through long-lived shells.
package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// Command is one program or script to run on a host.
type Command struct {
	// Script, if set, is constant POSIX shell text that sees Args as "$1", "$2" and so on. A read starts
	// no new sh, so it is the cheap way to combine reads. Otherwise Args is a program and its arguments.
	Script string
	Args   []string
	// Env never appears on a command line. PATH always also has the sbin and /usr/local folders.
	Env map[string]string
	Dir string
	// Stdin may be binary and of any size; nil gives an empty input.
	Stdin io.Reader
	// Stdout, if set, receives the output as it comes, and Result.Stdout stays empty.
	Stdout io.Writer
	// Contained promises that a change leaves no process running, so that it costs no more than a read.
	Contained bool
	// Bulk, if set, lets a read share a process with the others of its request.
	Bulk Bulk
}

// CaptureLimit is the most output that a Result holds of each stream. More is an error.
const CaptureLimit = 64 << 20

// Result is how a command ended. A missing program is exit status 127, a missing Dir 126.
type Result struct {
	Stdout, Stderr string
	Exit           int
	// Killed says that a signal ended a change, whose number is Exit less 128. Shells do not tell of INT and PIPE.
	Killed bool
}

// Become says who runs a command. The zero value is the login user.
type Become struct {
	User     string
	Password string
}

// Request is commands to run in order. Reads and contained changes share one round trip; any other
// change takes one of its own.
type Request struct {
	Become   Become
	Commands []Command
	// ReadOnly commands are sent again after a lost connection. Others never are.
	ReadOnly bool
	// Label, if set, is the process name of the shell while it waits for a command, on Linux.
	Label string
	// Joined says that the commands belong to several callers, and makes CaptureLimit hold for their sum.
	Joined bool
	// Chained gives results only for the commands that ran. A chain ends with the first that fails, and
	// before any later one that cannot share the round trip.
	Chained bool
	// Expected turns reads, by their place in Commands, into checks: each fails unless it gives this
	// output and status again. NUL bytes are not compared.
	Expected map[int]Result
}

// ErrUnreachable is in the chain of every error that means the host could not be reached or logged in to.
var ErrUnreachable = errors.New("unreachable")

// Conn is one host. It connects when first used and again after a loss, and is safe for concurrent use.
type Conn interface {
	// Run returns one result a command; a non-zero exit is no error. When ctx ends, the
	// running command's process group is killed.
	Run(ctx context.Context, request Request) ([]Result, error)
	// Raw gives text to the login shell, for hosts that are not ready for Run.
	Raw(ctx context.Context, become Become, text string) (Result, error)
	// Dial connects from the host, and Listen listens on it.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	Listen(ctx context.Context, network, address string) (net.Listener, error)
	// FreshLogin proves that a new login works, leaving the open connection alone.
	FreshLogin(ctx context.Context) error
	// Endpoint is where SSH really goes, after ssh_config. The port is 0 for a local connection.
	Endpoint(ctx context.Context) (host string, port int, err error)
	// Reset drops the connection, so that the next use logs in again.
	Reset()
}

// Target says how to reach a host. Empty fields are left to ssh_config and its defaults.
type Target struct {
	Local      bool
	Host       string
	Port       int
	User       string
	Password   string
	PrivateKey string // a file
	SSHArgs    string // ansible_ssh_common_args and ansible_ssh_extra_args, as for ssh
	Timeout    time.Duration
}

// Options hold for all hosts of a run.
type Options struct {
	// AcceptNewHostKeys records the key of an unknown host without asking. A changed key is always refused.
	AcceptNewHostKeys bool
	// Ask puts a question to the operator; it is nil without a terminal. Calls never overlap.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
	// Warn may be nil.
	Warn func(message string)
}
