package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

type verdict int

const (
	unchecked verdict = iota
	open
	blocked
	// refused proves nothing: a closed port and a firewall's REJECT rule give the same answer.
	refused
)

const (
	timedOut = "the connection timed out"
	rejected = "the connection was rejected while the port was listening"
)

// dialsPerHost keeps sshd, which goes on connecting after we have given up, within its open files.
const dialsPerHost = 16

// probe is one connection to try, and how that went.
type probe struct {
	from, to *station
	port     int
	use      string
	verdict  verdict
	reason   string
}

// runProbes tries each connection. Those that are refused are tried again with a listener behind
// them, after which only a firewall can refuse.
func runProbes(ctx context.Context, probes []*probe, timeout time.Duration) {
	runner.Progress(ctx, "trying %d connections", len(probes))
	dialAll(ctx, probes, timeout)
	var doubtful grouping[*station, *probe]
	for _, p := range probes {
		if p.verdict == refused {
			doubtful.add(p.to, p)
		}
	}
	each(doubtful.keys, runner.DefaultForks, func(target *station) {
		var numbers []int
		for _, p := range doubtful.items[target] {
			numbers = append(numbers, p.port)
		}
		target.whileListening(ctx, slices.Compact(slices.Sorted(slices.Values(numbers))), func(listening []int) {
			again := slices.DeleteFunc(slices.Clone(doubtful.items[target]), func(p *probe) bool { return !slices.Contains(listening, p.port) })
			dialAll(ctx, again, timeout)
			// A service that stopped meanwhile refuses too.
			still, _ := target.listening(ctx, listening)
			for _, p := range again {
				if p.verdict == refused && slices.Contains(still, p.port) {
					p.verdict, p.reason = blocked, rejected
				}
			}
		})
	})
}

func dialAll(ctx context.Context, probes []*probe, timeout time.Duration) {
	var bySource grouping[*station, *probe]
	for _, p := range probes {
		bySource.add(p.from, p)
	}
	each(bySource.keys, runner.DefaultForks, func(source *station) {
		each(bySource.items[source], dialsPerHost, func(p *probe) {
			if p.dial(ctx, timeout); p.reason == timedOut {
				p.dial(ctx, timeout)
			}
		})
	})
}

func (p *probe) dial(ctx context.Context, timeout time.Duration) {
	for _, end := range []*station{p.from, p.to} {
		if end.unread != nil {
			p.verdict, p.reason = unchecked, end.host+" cannot be read"
			return
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := p.from.reader.Dial(ctx, "tcp", netip.AddrPortFrom(p.to.address, uint16(p.port)).String())
	if err == nil {
		conn.Close()
	}
	p.verdict, p.reason = classify(err)
}

// classify reads the outcome of a dial. Through SSH, the cause is the host's strerror text.
func classify(err error) (verdict, string) {
	switch {
	case err == nil:
		return open, ""
	case errors.Is(err, runner.ErrUnreachable):
		return unchecked, "the SSH connection was lost"
	case errors.Is(err, syscall.ECONNREFUSED):
		return refused, "the connection was refused, and nothing listens"
	}
	cause := err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	text := strings.ToLower(cause.Error())
	switch {
	case errors.Is(err, context.DeadlineExceeded) || strings.Contains(text, "timed out") || strings.Contains(text, "timeout"):
		return blocked, timedOut
	case slices.ContainsFunc([]string{"no route to host", "unreachable", "permission denied", "not permitted"},
		func(sign string) bool { return strings.Contains(text, sign) }):
		return blocked, text
	case diag.HintOf(err) != "":
		return unchecked, fmt.Sprintf("%v; %s", cause, diag.HintOf(err))
	}
	return unchecked, cause.Error()
}
