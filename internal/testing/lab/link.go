package lab

import (
	"fmt"
	"net"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Link is a way to a host's sshd, through loopback, that can be slow or break.
type Link struct {
	host  *Host
	port  int
	delay time.Duration

	mutex    sync.Mutex
	ends     []net.Conn
	dropping bool
	// fault happens once fuse more bytes have gone to the host.
	fault func()
	fuse  int
	// trips is the longest chain of asking and answering that has reached each end.
	trips struct{ client, server int }
	// counts tells what was still on its way when the count began anew.
	counts int
}

// Link opens a way to the host that adds roundTrip to its round trips.
func (h *Host) Link(t testing.TB, roundTrip time.Duration) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &Link{host: h, port: listener.Addr().(*net.TCPAddr).Port, delay: roundTrip / 2}
	t.Cleanup(func() {
		listener.Close()
		l.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.connect(client)
		}
	}()
	return l
}

// Vars are the host's variables, as a YAML block mapping, that send runner over the link.
func (l *Link) Vars() string {
	return fmt.Sprintf("ansible_host: 127.0.0.1\nansible_port: %d\nansible_ssh_extra_args: -o HostKeyAlias=%s\n", l.port, l.host.Address)
}

// SSHArgs are the options and destination that send ssh over the link.
func (l *Link) SSHArgs(user string) []string {
	return []string{"-p", strconv.Itoa(l.port), "-o", "HostKeyAlias=" + l.host.Address, user + "@127.0.0.1"}
}

// Traffic is what a host has done since it started.
type Traffic struct{ Processes, KiB int }

// Traffic reads the host's counters of processes started and of data sent and received.
func (h *Host) Traffic(t testing.TB) (now Traffic) {
	t.Helper()
	text := h.Run(t, `echo $$ $(awk '!/lo:/ && NR > 2 {sum += $2 + $10} END {printf "%d", sum / 1024}' /proc/net/dev)`)
	if _, err := fmt.Sscan(text, &now.Processes, &now.KiB); err != nil {
		t.Fatal(err)
	}
	return now
}

// Cut closes the connections. New ones work, also after Drop.
func (l *Link) Cut() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, end := range l.ends {
		end.Close()
	}
	l.ends, l.dropping = nil, false
}

// Drop loses all traffic without a word to either end.
func (l *Link) Drop() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.dropping = true
}

// After calls fault once the host has been sent this many more bytes.
func (l *Link) After(bytes int, fault func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.fuse, l.fault = bytes, fault
}

func (l *Link) connect(client net.Conn) {
	server, err := net.Dial("tcp", net.JoinHostPort(l.host.Address, "22"))
	if err != nil {
		client.Close()
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.ends = append(l.ends, client, server)
	go l.carry(server, client, func() int { return l.trips.client + 1 }, &l.trips.server, l.burn)
	go l.carry(client, server, func() int { return l.trips.server }, &l.trips.client, func(int) {})
}

func (l *Link) burn(bytes int) {
	l.mutex.Lock()
	var fault func()
	if l.fuse -= bytes; l.fuse < 0 {
		fault, l.fault = l.fault, nil
	}
	l.mutex.Unlock()
	if fault != nil {
		fault()
	}
}

// RoundTrips is how often the client has had to wait for the host since the last call, logging in included.
// Data that crosses on the way counts once, so the link needs a few milliseconds of delay.
func (l *Link) RoundTrips() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	trips := l.trips.client
	l.trips.client, l.trips.server = 0, 0
	l.counts++
	return trips
}

func (l *Link) works() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return !l.dropping
}

// carry goes on reading while earlier data is on its way, as a long wire does.
func (l *Link) carry(to, from net.Conn, trip func() int, reached *int, count func(bytes int)) {
	type packet struct {
		data        []byte
		due         time.Time
		trip, count int
	}
	wire := make(chan packet, 256)
	go func() {
		defer close(wire)
		for {
			data := make([]byte, 32<<10)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			l.mutex.Lock()
			p := packet{data[:n], time.Now().Add(l.delay), trip(), l.counts}
			l.mutex.Unlock()
			wire <- p
		}
	}()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		if count(len(p.data)); !l.works() {
			continue
		}
		l.mutex.Lock()
		if p.count == l.counts {
			*reached = max(*reached, p.trip)
		}
		l.mutex.Unlock()
		if _, err := to.Write(p.data); err != nil {
			from.Close()
		}
	}
	if l.works() {
		to.Close()
	}
}
