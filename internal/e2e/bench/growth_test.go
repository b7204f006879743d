package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

// tooLong ends a run, so that one that grows with the square of its input still leaves a table.
const tooLong = 2 * time.Minute

// cost is what one run took. CPU and memory are those of this machine's side.
type cost struct {
	wall, cpu time.Duration
	mib       int64
	trips     int // 0 where no host is contacted
	host      lab.Traffic
	script    time.Duration // 0 where there is none
	stopped   bool
}

// measure runs a command that must succeed.
func measure(b *testing.B, command *exec.Cmd) cost { return measureFor(b, command, tooLong) }

// measureFor stops the command, with its children, when its time is up.
func measureFor(b *testing.B, command *exec.Cmd, limit time.Duration) cost {
	log, err := os.CreateTemp(b.TempDir(), "output")
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	// A child's peak starts at its parent's, so this process gives back its memory and forgets its own.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Fatal(err)
	}
	start := time.Now()
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	timer := time.AfterFunc(limit, func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }) // it may just have ended
	err = command.Wait()
	state := command.ProcessState
	c := cost{wall: time.Since(start), cpu: state.UserTime() + state.SystemTime(),
		mib: state.SysUsage().(*syscall.Rusage).Maxrss / 1024, stopped: !timer.Stop()}
	if err != nil && !c.stopped {
		output, _ := os.ReadFile(log.Name()) // only for the message
		b.Fatalf("%v: %v\n%s", command.Args, err, output[max(0, len(output)-2000):])
	}
	return c
}

// growthRow is a workload at its usual size and at ten times that.
type growthRow struct {
	name         string
	size         int
	usual, large cost
}

// growth is 10 for work that grows as its input does. It leaves out what any start of runner costs,
// and takes less than that as noise.
func (r growthRow) growth(start cost) float64 {
	return float64(r.large.cpu-start.cpu) / float64(max(r.usual.cpu-start.cpu, start.cpu))
}

func (r growthRow) timesScript() float64 {
	if r.large.script == 0 {
		return 0
	}
	return float64(r.large.wall) / float64(r.large.script)
}

// printGrowth puts first what is furthest over its target: growth of 10, or twice its script.
func printGrowth(title string, start cost, rows []growthRow) {
	over := func(r growthRow) float64 { return max(r.growth(start)/10, r.timesScript()/2) }
	slices.SortStableFunc(rows, func(a, b growthRow) int { return cmp.Compare(over(b), over(a)) })
	fmt.Printf("\n%s, at the usual size and ten times that; BENCH_SEED=%d\n", title, seed())
	const line = "  %-42s %6s %15s %15s %11s %11s %11s %7s %11s\n"
	fmt.Printf(line, "", "size", "seconds", "CPU seconds", "MiB", "round trips", "processes", "growth", "x script")
	for _, r := range rows {
		both := func(format string, of func(cost) float64) string {
			if of(r.large) == 0 {
				return "-"
			}
			if of(r.usual) == 0 {
				return fmt.Sprintf(format, of(r.large))
			}
			return fmt.Sprintf(format+" "+format, of(r.usual), of(r.large))
		}
		growth := fmt.Sprintf("%.1f", r.growth(start))
		if r.large.stopped {
			growth = ">" + growth
		}
		fmt.Printf(line, r.name, strconv.Itoa(r.size),
			both("%7.2f", func(c cost) float64 { return c.wall.Seconds() }),
			both("%7.2f", func(c cost) float64 { return c.cpu.Seconds() }),
			both("%5.0f", func(c cost) float64 { return float64(c.mib) }),
			both("%5.0f", func(c cost) float64 { return float64(c.trips) }),
			both("%5.0f", func(c cost) float64 { return float64(c.host.Processes) }), growth,
			both("%5.1f", func(c cost) float64 { return growthRow{large: c}.timesScript() }))
	}
}

// startCost is that of a run with nothing to do.
func startCost(b *testing.B) cost {
	p, costs := &lab.Project{Dir: b.TempDir(), Home: b.TempDir()}, make([]cost, 5)
	for i := range costs {
		costs[i] = measure(b, p.Command(b, "--version"))
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
	return costs[len(costs)/2]
}

// seed is new for each benchmark run, unless BENCH_SEED repeats one.
var seed = sync.OnceValue(func() uint64 {
	if given, err := strconv.ParseUint(os.Getenv("BENCH_SEED"), 10, 64); err == nil {
		return given
	}
	return rand.Uint64N(1_000_000)
})

// record is one item of a generated input. Its name and number are unique.
type record struct {
	name, text string
	number     int
}

func generate(count int) []record {
	random := rand.New(rand.NewPCG(seed(), uint64(count)))
	word := func(least, most int) string {
		letters := make([]byte, least+random.IntN(most-least+1))
		for i := range letters {
			letters[i] = byte('a' + random.IntN(26))
		}
		return string(letters)
	}
	records := make([]record, count)
	for i, number := range random.Perm(count) {
		records[i] = record{name: fmt.Sprint(word(3, 8), "_", number), text: word(8, 40), number: number}
	}
	return records
}

// fill puts a record in the places NAME, TEXT and NUMBER.
func (r record) fill(pattern string) string {
	return strings.NewReplacer("NAME", r.name, "TEXT", r.text, "NUMBER", strconv.Itoa(r.number)).Replace(pattern)
}

// lines is one line of pattern for each record.
func lines(records []record, pattern string) string {
	var all strings.Builder
	for _, r := range records {
		all.WriteString(r.fill(pattern) + "\n")
	}
	return all.String()
}

// rowsVariable gives playbooks the records as "rows".
func rowsVariable(records []record) string {
	return "rows:\n" + lines(records, "- {name: NAME, text: TEXT, number: NUMBER}")
}
