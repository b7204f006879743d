// Package pending keeps, on a host, the handlers that are owed to it, so that a run that fails or
// is killed cannot lose a restart.
package pending

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/transport"
)

const formatVersion = 1

// Record says that a handler is owed to an inventory host. It holds no variables.
type Record struct {
	Host    string `json:"host"`
	Role    string `json:"role,omitempty"`
	Handler string `json:"handler"`
}

type stored struct {
	Version int `json:"version"`
	Record
}

func (r Record) fileName() string {
	return fmt.Sprintf("%.12x.json", sha256.Sum256(fmt.Appendf(nil, "%q%q%q", r.Host, r.Role, r.Handler)))
}

const readScript = `
dir=$1
if [ -n "$dir" ]; then :
elif [ -w /var/lib ] || [ -w /var/lib/runner ] || [ "$HOME" = /root ]; then dir=/var/lib/runner
else dir=${XDG_STATE_HOME:-$HOME/.local/state}/runner
fi
dir=$dir/pending
printf '%s\n' "$dir"
if [ -e "$dir" ] && [ ! -r "$dir" ]; then echo "$dir: permission denied" >&2; exit 1; fi
for file in "$dir"/*.json; do
	[ -e "$file" ] || continue
	read -r line <"$file"
	printf '%s %s\n' "${file##*/}" "$line"
done`

const writeScript = `
dir=$1; shift
umask 022
[ -d "$dir" ] || mkdir -p "$dir" || exit
while [ $# -gt 0 ]; do
	printf '%s\n' "$2" >"$dir/$1.new" && mv -f "$dir/$1.new" "$dir/$1" || { rm -f "$dir/$1.new"; exit 1; }
	shift 2
done`

// Store is one user's records on one machine. It is safe for concurrent use.
type Store struct {
	// Machine is the inventory name under which it was first reached.
	Machine string
	conn    transport.Conn
	become  transport.Become
	wanted  string

	mu      sync.Mutex
	dir     string            // empty until it is read
	records map[Record]string // to its file's name
	foreign []string          // files that this version cannot read
	unread  error
}

// NewStore reads nothing yet. An empty stateDir means the user's default.
func NewStore(machine string, conn transport.Conn, become transport.Become, stateDir string) *Store {
	return &Store{Machine: machine, conn: conn, become: become, wanted: stateDir, records: map[Record]string{}}
}

// ReadCommand is what to send along with other commands, so that reading costs no round trip.
// It reports false once the store has been read.
func (s *Store) ReadCommand() (transport.Command, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return transport.Command{Script: readScript, Args: []string{s.wanted}, Contained: true}, s.dir == ""
}

// Accept takes the result of ReadCommand.
func (s *Store) Accept(result transport.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(result.Stdout, "\n"), "\n")
	s.dir = lines[0]
	for _, line := range lines[1:] {
		name, text, _ := strings.Cut(line, " ")
		var entry stored
		if json.Unmarshal([]byte(text), &entry) != nil || entry.Version != formatVersion {
			s.foreign = append(s.foreign, name)
		} else {
			s.records[entry.Record] = name
		}
	}
	s.unread = failure("read", result)
	return s.unread
}

// Unread says why Entries may lack some.
func (s *Store) Unread() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unread
}

// Read reads the store unless that has been done.
func (s *Store) Read(ctx context.Context) error {
	command, needed := s.ReadCommand()
	if !needed {
		return nil
	}
	result, err := s.run(ctx, command)
	if err != nil {
		return err
	}
	return s.Accept(result)
}

// Add writes records, and returns those that were not there before.
func (s *Store) Add(ctx context.Context, records []Record) ([]Record, error) {
	if err := s.Read(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var added []Record
	args := []string{s.dir}
	for _, record := range records {
		if s.records[record] == "" && !slices.Contains(added, record) {
			text, _ := json.Marshal(stored{formatVersion, record}) // strings cannot fail
			added, args = append(added, record), append(args, record.fileName(), string(text))
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	result, err := s.run(ctx, transport.Command{Script: writeScript, Args: args})
	if err == nil {
		err = failure("write", result)
	}
	if err != nil {
		return nil, err
	}
	for _, record := range added {
		s.records[record] = record.fileName()
	}
	return added, nil
}

// Has reports whether the record is known to be there.
func (s *Store) Has(record Record) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[record] != ""
}

// Remove clears a record, if it is there.
func (s *Store) Remove(ctx context.Context, record Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.records[record] == "" {
		return nil
	}
	result, err := s.run(ctx, transport.Command{Args: []string{"rm", "-f", "--", path.Join(s.dir, s.records[record])}})
	if err == nil {
		err = failure("clear", result)
	}
	if err == nil {
		delete(s.records, record)
	}
	return err
}

// Entry is a record with the command that clears it. One of an unknown format has no Record.
type Entry struct {
	Record
	Clear string
}

// Entries lists what the store holds.
func (s *Store) Entries() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	byFile := map[string]Record{}
	for record, name := range s.records {
		byFile[name] = record
	}
	var entries []Entry
	for _, name := range append(slices.Sorted(maps.Keys(byFile)), s.foreign...) {
		words := []string{"rm", path.Join(s.dir, name)}
		if s.become.User != "" {
			words = slices.Insert(words, 0, "sudo")
		}
		entries = append(entries, Entry{byFile[name], transport.Quote(words...)})
	}
	return entries
}

// run sends a command as a read, since each is safe to repeat after a lost connection.
func (s *Store) run(ctx context.Context, command transport.Command) (transport.Result, error) {
	results, err := s.conn.Run(ctx, transport.Request{Become: s.become, ReadOnly: true, Commands: []transport.Command{command}})
	if err != nil {
		return transport.Result{}, err
	}
	return results[0], nil
}

func failure(verb string, result transport.Result) error {
	if result.Exit == 0 {
		return nil
	}
	return fmt.Errorf("%s pending handlers: %s", verb, strings.TrimSpace(result.Stderr))
}
