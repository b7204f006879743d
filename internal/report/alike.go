package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/event"
)

// gathered lists hosts under what they have in common, in the order of arrival.
type gathered[K comparable] struct {
	keys  []K
	hosts map[K][]string
}

func (g *gathered[K]) add(key K, host string) {
	if g.hosts == nil {
		g.hosts = map[K][]string{}
	}
	if g.hosts[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.hosts[key] = append(g.hosts[key], host)
}

// result is a finished task or loop item as text, without its host.
type result struct {
	headline, details string
	delegate          string
	item              int // how many of the host's results for this task came before
}

func (r result) text(p palette, hosts, took string) string {
	if r.delegate != "" {
		hosts += " -> " + oneLine(r.delegate)
	}
	return r.headline + " " + p.paint(faint, strings.TrimSpace("["+hosts+"] "+took)) + "\n" + r.details
}

// notable is the time from which a task's duration is worth showing.
const notable = 3 * time.Second

// alike holds a task's results and warnings until it ends, so that hosts can share a line.
type alike struct {
	results  gathered[result]
	warnings gathered[string]
	items    map[string]int
	slowest  map[result]time.Duration
}

func (a *alike) add(r result, e event.Event) {
	if a.items == nil {
		a.items, a.slowest = map[string]int{}, map[result]time.Duration{}
	}
	r.item = a.items[e.Host]
	a.items[e.Host]++
	a.results.add(r, e.Host)
	a.slowest[r] = max(a.slowest[r], time.Duration(e.Seconds*float64(time.Second)))
}

// release returns what is held, in the order of the task's hosts, and forgets it.
func (a *alike) release(p palette, now *activity, everyName bool) string {
	list := func(hosts []string) string {
		slices.SortFunc(hosts, now.inOrder)
		switch {
		case everyName:
			return someOf(hosts, math.MaxInt)
		case len(hosts) > 3 && len(hosts) == len(now.place):
			return fmt.Sprintf("all %d hosts", len(hosts))
		}
		return someOf(hosts, glance)
	}
	lists := map[result]string{}
	for r, hosts := range a.results.hosts {
		lists[r] = list(hosts)
	}
	slices.SortStableFunc(a.results.keys, func(x, y result) int {
		return cmp.Or(cmp.Compare(x.item, y.item), now.inOrder(a.results.hosts[x][0], a.results.hosts[y][0]))
	})
	var b strings.Builder
	for _, r := range a.results.keys {
		took := ""
		if a.slowest[r] >= notable {
			took = duration(a.slowest[r])
		}
		b.WriteString(r.text(p, lists[r], took))
	}
	for _, message := range a.warnings.keys {
		b.WriteString(p.labelled(caution, "warning", prefix(list(a.warnings.hosts[message]))+message))
	}
	*a = alike{}
	return b.String()
}
