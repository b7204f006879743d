package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// noticeableSkew is where etcd starts to complain.
const noticeableSkew = time.Second

// offset is how far a clock is ahead of the operator's: somewhere between the two, as the
// reading was taken at some moment of a round trip.
type offset struct{ least, most time.Duration }

// measureOffset reads the output of date +%s.%N. It is nil for anything else.
func measureOffset(text string, asked, answered time.Time) *offset {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	seconds, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return nil
	}
	nanoseconds, err := strconv.ParseUint(fraction, 10, 32)
	var precision time.Duration
	if err != nil || len(fraction) != 9 { // some BusyBox builds lack %N
		nanoseconds, precision = 0, time.Second
	}
	told := time.Unix(seconds, int64(nanoseconds))
	return &offset{told.Sub(answered), told.Add(precision).Sub(asked)}
}

func (o offset) middle() time.Duration { return o.least/2 + o.most/2 }

// aheadOf is the least by which the clocks certainly differ, so a slow link is never taken for skew.
func (o offset) aheadOf(other offset) time.Duration {
	return max(o.least-other.most, 0) + min(o.most-other.least, 0)
}

func describeSkew(ahead time.Duration) string {
	if ahead < 0 {
		return (-ahead).Round(100*time.Millisecond).String() + " behind"
	}
	return ahead.Round(100*time.Millisecond).String() + " ahead of"
}

// typicalClock is the host in the middle. Of two there, it is the one nearer the operator's.
func typicalClock(timed nodes) *node {
	sorted := slices.SortedStableFunc(slices.Values(timed), func(a, b *node) int { return cmp.Compare(a.clock.middle(), b.clock.middle()) })
	lower, upper := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	if upper.clock.middle().Abs() < lower.clock.middle().Abs() {
		return upper
	}
	return lower
}

func (f *findings) checkClocks(all nodes, limit time.Duration) {
	timed := all.where(func(n *node) bool { return n.clock != nil })
	if timed == nil {
		return
	}
	typical := typicalClock(timed)
	for _, n := range timed {
		if ahead := n.clock.aheadOf(*typical.clock); ahead.Abs() > min(noticeableSkew, limit) {
			f.add(n.inRun && ahead.Abs() > limit, fmt.Sprintf("the clock of %s is %s that of %s", n.host, describeSkew(ahead), typical.host),
				"synchronize the clocks, for example with timedatectl set-ntp true")
		}
	}
	if ahead := typical.clock.aheadOf(offset{}); ahead.Abs() > limit {
		f.warn("the clock of %s is %s this machine's, which may therefore reject the cluster's certificates", typical.host, describeSkew(ahead))
	}
}
