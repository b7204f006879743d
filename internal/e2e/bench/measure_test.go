// Package bench measures runner beside its peers. "make bench" runs it; docs/speed.md has the method.
package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/testing/lab"
)

// contender is one way to do a benchmark's work.
type contender struct {
	name string
	// rounds limits a slow contender.
	rounds int
	// before is not timed.
	before, run func()
}

// race takes turns among the contenders, so that drift in the machine's speed hits all alike.
// It prints and returns their medians.
func race(title string, rounds int, contenders ...contender) []time.Duration {
	times := make([][]time.Duration, len(contenders))
	for round := range rounds {
		for i, c := range contenders {
			if c.rounds != 0 && round >= c.rounds {
				continue
			}
			if c.before != nil {
				c.before()
			}
			start := time.Now()
			c.run()
			times[i] = append(times[i], time.Since(start))
		}
	}
	fmt.Printf("\n%s\n", title)
	medians := make([]time.Duration, len(contenders))
	for i, c := range contenders {
		slices.Sort(times[i])
		medians[i] = times[i][len(times[i])/2]
		fmt.Printf("  %-28s %8.3f s  %6.2f x   median of %d, from %.3f to %.3f\n", c.name, medians[i].Seconds(),
			medians[i].Seconds()/medians[0].Seconds(), len(times[i]), times[i][0].Seconds(), times[i][len(times[i])-1].Seconds())
	}
	return medians
}

// together runs one command a host, all at once.
func together(b *testing.B, hosts []*lab.Host, command func(*lab.Host) *exec.Cmd) {
	var group errgroup.Group
	for _, h := range hosts {
		group.Go(func() error {
			if output, err := command(h).CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", h.Name, err, output)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
}

// openSSH is ssh or scp with the lab's key, and the cheap key exchange that runner picks too.
func openSSH(l *lab.Lab, program string, args ...string) *exec.Cmd {
	options := []string{"-F", "none", "-i", l.KeyFile, "-o", "UserKnownHostsFile=" + l.KnownHostsFile, "-o", "KexAlgorithms=curve25519-sha256"}
	return exec.Command(program, append(options, args...)...)
}

func floor(b *testing.B, l *lab.Lab) contender {
	reads := workload(b, "floor.sh")
	return contender{name: "floor", run: func() {
		together(b, l.Hosts, func(h *lab.Host) *exec.Cmd {
			command := openSSH(l, "ssh", "ops@"+h.Address, "sudo", "sh")
			command.Stdin = strings.NewReader(reads)
			return command
		})
	}}
}

func workload(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join(lab.Root(), "internal", "e2e", "bench", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// peakMiB runs a command that must succeed, and returns its greatest resident size.
func peakMiB(b *testing.B, command *exec.Cmd) int64 {
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output[max(0, len(output)-4000):])
	}
	return command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss / 1024 // the lab is Linux, which counts in KiB
}
