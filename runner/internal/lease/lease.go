// Package lease keeps two runs from changing one machine at the same time.
//
// Each run writes an entry of its own and then reads everyone's. It holds the lock if no other
// entry is live, and otherwise takes its own away. Nobody ever has to remove another's entry,
// so runs as different users can share a sticky folder.
package lease

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport"
)

const (
	formatVersion = "1"
	renewEvery    = 5 * time.Second
	// silentAfter frees the lock of a run whose shell lives on behind a dead network.
	silentAfter = 60 * time.Second
	// attempts outlast the shell of a run that was just killed, and a tie with a run that just started.
	attempts = 8
)

// An entry is one line: format version, run id, boot id, the shell's PID, the host's uptime at
// the last renewal, and the operator. Uptime is immune to a clock that gets set.
const script = `
name=$1 run=$2 operator=$3
if [ -n "$4" ]; then [ -d "$4" ] || mkdir -p "$4"; set -- "$4"; else set -- /run/lock /tmp; fi
{ read -r boot </proc/sys/kernel/random/boot_id; read -r now rest </proc/uptime; } 2>/dev/null || now=$(date +%s)
echo "${boot:=none} ${now%.*}"
for dir; do
	new=$dir/.$name.$$.$now
	(set -C; printf '` + formatVersion + ` %s %s %s %s %s\n' "$run" "$boot" $$ "${now%.*}" "$operator" >"$new") &&
		mv -f "$new" "$dir/$name" && written=yes && break
	rm -f "$new"
done
[ "$written" ] || exit 1
for dir; do
	for entry in "$dir"/runner-lock.*; do
		[ -f "$entry" ] && read -r version id booted pid renewed who <"$entry" || continue
		if [ "$booted" = "$boot" ] && { [ -d "/proc/$pid" ] || [ ! -d /proc/1 ]; }; then
			printf '%s\n' "$version $id $booted $pid $renewed $who"
		elif [ "$version" = ` + formatVersion + ` ]; then
			rm -f "$entry" 2>/dev/null
		fi
	done
done
true`

const releaseScript = `if [ -n "$2" ]; then rm -f "$2/$1"; else rm -f "/run/lock/$1" "/tmp/$1"; fi`

// Holder says who takes a lock.
type Holder struct {
	RunID, Operator string
}

// HeldError means that another run has the lock.
type HeldError struct {
	Holder
	Renewed time.Duration // how long ago
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("locked by run %s of %s, last heard from %s ago", e.RunID, e.Operator, e.Renewed)
}

// ErrCannotLock means that the machine has no place for an entry.
var ErrCannotLock = errors.New("cannot write the lock")

// Lease is one run's lock on one machine. It is safe for concurrent use.
type Lease struct {
	conn   transport.Conn
	become transport.Become
	holder Holder
	dir    string
	name   string

	mu      sync.Mutex
	renewed time.Time // zero unless it is held
	written bool
	stop    context.CancelFunc
	renewer sync.WaitGroup
}

// New takes nothing yet. An empty dir means the machine's own folder for locks.
func New(conn transport.Conn, become transport.Become, holder Holder, dir string) *Lease {
	holder.Operator = strings.Join(strings.Fields(holder.Operator), " ")
	return &Lease{conn: conn, become: become, holder: holder, dir: dir,
		name: fmt.Sprintf("runner-lock.%s.%08x", holder.RunID, rand.Uint32())}
}

// Take makes sure that the lock is held, and reports whether that needed a word with the host.
func (l *Lease) Take(ctx context.Context) (taken bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.renewed) < silentAfter/2 {
		return false, nil
	}
	for attempt := 1; ; attempt++ {
		err = l.renew(ctx)
		if _, held := errors.AsType[*HeldError](err); !held || attempt == attempts {
			break
		}
		select {
		case <-time.After(100*time.Millisecond + rand.N(300*time.Millisecond)):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	if err == nil && l.stop == nil {
		var life context.Context
		life, l.stop = context.WithCancel(context.Background())
		l.renewer.Go(func() { l.keep(life) })
	}
	return err == nil, err
}

// Doubt makes the next Take ask the host, as is needed after a reboot or a new login.
func (l *Lease) Doubt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = time.Time{}
}

// keep renews the lease. A failure shows in the next Take, which is where it matters.
func (l *Lease) keep(life context.Context) {
	for {
		select {
		case <-life.Done():
			return
		case <-time.After(renewEvery):
		}
		ctx, cancel := context.WithTimeout(life, 2*renewEvery)
		l.mu.Lock()
		_ = l.renew(ctx)
		l.mu.Unlock()
		cancel()
	}
}

func (l *Lease) renew(ctx context.Context) error {
	l.renewed, l.written = time.Time{}, true
	asked := time.Now()
	result, err := l.run(ctx, script, l.name, l.holder.RunID, l.holder.Operator, l.dir)
	if err != nil {
		return err
	}
	if result.Exit != 0 {
		return fmt.Errorf("%w: %s", ErrCannotLock, strings.TrimSpace(result.Stderr))
	}
	if other := otherHolder(result.Stdout, l.holder.RunID); other != nil {
		if err := l.remove(ctx); err != nil {
			return err
		}
		return diag.Hint(other, "wait for that run to end; its lock lapses when it dies or has been silent for %s", silentAfter)
	}
	l.renewed = asked
	return nil
}

// otherHolder reads the script's output: the boot id and uptime, then the entries whose shells live.
func otherHolder(output, runID string) *HeldError {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	_, nowText, _ := strings.Cut(lines[0], " ")
	now, _ := strconv.Atoi(nowText)
	for _, line := range lines[1:] {
		fields := strings.SplitN(line, " ", 6)
		if len(fields) < 6 || fields[1] == runID {
			continue
		}
		renewed, err := strconv.Atoi(fields[4])
		// An entry may be newer than the uptime that was read just before it.
		if age := time.Duration(now-renewed) * time.Second; err == nil && age < silentAfter && age > -silentAfter {
			return &HeldError{Holder{fields[1], fields[5]}, max(age, 0)}
		}
	}
	return nil
}

// Release gives the lock up. If the host cannot be reached, the lock lapses with its shell.
func (l *Lease) Release(ctx context.Context) {
	if l.stop != nil {
		l.stop()
	}
	l.renewer.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written {
		_ = l.remove(ctx)
	}
}

func (l *Lease) remove(ctx context.Context) error {
	l.renewed, l.written = time.Time{}, false
	_, err := l.run(ctx, releaseScript, l.name, l.dir)
	return err
}

// run sends a script as a read: it is safe to repeat, and only there is $$ the long-lived shell.
func (l *Lease) run(ctx context.Context, text string, args ...string) (transport.Result, error) {
	results, err := l.conn.Run(ctx, transport.Request{Become: l.become, ReadOnly: true,
		Commands: []transport.Command{{Script: text, Args: args}}})
	if err != nil {
		return transport.Result{}, err
	}
	return results[0], nil
}
