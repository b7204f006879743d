package fleet

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

const rejected = "the connection was rejected while the port was listening"

// dialsPerHost keeps sshd, which goes on connecting after we have given up, within its open files.
const dialsPerHost = 16

// probe is one connection to try, and how that went.
type probe struct {
	from, to *station
	port     int
	use      string
	verdict  ports.Verdict
	reason   string
}

// runProbes tries each connection. Those that are refused are tried again with a listener behind
// them, after which only a firewall can refuse.
func runProbes(ctx context.Context, probes []*probe, timeout time.Duration, forks int) {
	runner.Progress(ctx, "trying %d connections", len(probes))
	dialAll(ctx, probes, timeout, forks)
	var doubtful lists.Groups[*station, *probe]
	for _, p := range probes {
		if p.verdict == ports.Refused {
			doubtful.Add(p.to, p)
		}
	}
	parallel.Each(doubtful.Keys, forks, func(_ int, target *station) {
		numbers := lists.Map(doubtful.Items[target], func(p *probe) int { return p.port })
		target.whileListening(ctx, lists.Union(numbers), func(listening []int) {
			again := slices.DeleteFunc(slices.Clone(doubtful.Items[target]), func(p *probe) bool { return !slices.Contains(listening, p.port) })
			dialAll(ctx, again, timeout, forks)
			if !slices.ContainsFunc(again, func(p *probe) bool { return p.verdict == ports.Refused }) {
				return
			}
			// A service that stopped meanwhile refuses too.
			still, _ := target.listening(ctx, listening)
			for _, p := range again {
				if p.verdict == ports.Refused && slices.Contains(still, p.port) {
					p.verdict, p.reason = ports.Blocked, rejected
				}
			}
		})
	})
}

func dialAll(ctx context.Context, probes []*probe, timeout time.Duration, forks int) {
	bySource := lists.GroupBy(probes, func(p *probe) *station { return p.from })
	parallel.Each(bySource.Keys, forks, func(_ int, source *station) {
		parallel.Each(bySource.Items[source], dialsPerHost, func(_ int, p *probe) {
			if p.dial(ctx, timeout); p.reason == ports.TimedOut {
				p.dial(ctx, timeout)
			}
		})
	})
}

func (p *probe) dial(ctx context.Context, timeout time.Duration) {
	for _, end := range []*station{p.from, p.to} {
		if end.unread != nil {
			p.verdict, p.reason = ports.Unchecked, end.host+" cannot be read"
			return
		}
	}
	p.verdict, p.reason = ports.Classify(ports.Try(ctx, p.from.reader.Dial, netip.AddrPortFrom(p.to.address, uint16(p.port)).String(), timeout))
}
