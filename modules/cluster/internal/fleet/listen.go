package fleet

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/runner/modules/internal/kernel"
	"example.com/runner/runner"
)

// listenScript holds the addresses until it is ended, or until its heartbeat finds the connection gone.
const listenScript = `command -v systemd-socket-activate >/dev/null || exit 127
listeners=
trap 'kill $listeners 2>/dev/null; wait' EXIT
trap exit HUP PIPE TERM
for address; do
	systemd-socket-activate --accept --listen="$address" true >/dev/null 2>&1 &
	listeners="$listeners $!"
done
beats=0
while [ $((beats += 1)) -le 600 ] && echo; do sleep 1; done`

const listenTimeout = 10 * time.Second

// whileListening has the ports listen on the node's address as far as it can, and calls use with
// those that do. Nothing is written on the host, and the ports are free again when it returns.
func (s *station) whileListening(ctx context.Context, numbers []int, use func(listening []int)) {
	before, err := s.listening(ctx, numbers)
	if err != nil {
		return
	}
	var addresses []string
	for _, port := range numbers {
		if !slices.Contains(before, port) {
			addresses = append(addresses, netip.AddrPortFrom(s.address, uint16(port)).String())
		}
	}
	holding, letGo := context.WithCancel(ctx)
	forwarded := make(chan struct{})
	var holder sync.WaitGroup
	holder.Go(func() {
		// A stock sshd binds a forward to loopback, where no other node reaches it, so that comes
		// second. Either way, the socket table says what came of it.
		if len(addresses) > 0 {
			_, _ = s.reader.Read(holding, runner.Command{Script: listenScript, Args: addresses, Stdout: io.Discard})
		}
		for _, address := range addresses {
			if listener, err := s.forward(holding, address); err == nil {
				defer listener.Close()
			}
		}
		close(forwarded)
		<-holding.Done()
	})

	// Running out of patience is no failure: a port that does not listen is reported as unchecked.
	var now []int
	_ = runner.Until(ctx, listenTimeout, "listeners on "+s.host, func(ctx context.Context) error {
		starting := errors.New("they are starting")
		select {
		case <-forwarded:
			starting = nil
		default:
		}
		seen, err := s.listening(ctx, numbers)
		if err != nil {
			return err
		}
		if now = seen; len(now) < len(numbers) {
			return starting
		}
		return nil
	})
	use(now)
	letGo()
	holder.Wait()
}

// forward has sshd listen, and hangs up on whoever connects.
func (s *station) forward(ctx context.Context, address string) (io.Closer, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	listener, err := s.reader.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener, nil
}

// listening returns those of the ports at which the node's address accepts connections.
func (s *station) listening(ctx context.Context, numbers []int) ([]int, error) {
	result, err := s.reader.Read(ctx, runner.Command{Args: []string{"grep", "-hs", " 0A ", "/proc/net/tcp", "/proc/net/tcp6"}})
	if err != nil {
		return nil, err
	}
	sockets := parseListeners(result.Stdout)
	return slices.DeleteFunc(slices.Clone(numbers), func(port int) bool {
		return !slices.ContainsFunc(sockets, func(socket netip.AddrPort) bool { return serves(socket, s.address, port) })
	}), nil
}

func serves(socket netip.AddrPort, address netip.Addr, port int) bool {
	bound := socket.Addr()
	return int(socket.Port()) == port && (bound == address || bound.IsUnspecified() && (bound.Is6() || address.Is4()))
}

// parseListeners reads lines of /proc/net/tcp and tcp6.
func parseListeners(table string) (sockets []netip.AddrPort) {
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == "0A" {
			sockets = append(sockets, kernel.SocketAddress(fields[1]))
		}
	}
	return sockets
}
