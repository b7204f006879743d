package pending

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/transport"
)

// Ledger is a run's view of the records on the machines that it has reached. The zero value is
// ready, and safe for concurrent use.
type Ledger struct {
	mu      sync.Mutex
	stores  []*Store
	entries map[fileID]*Entry
	byKey   map[string][]*Entry
	// seen are the connections and state folders of which some user could read all.
	seen map[view]bool
}

type fileID struct{ machine, name string }

type view struct {
	conn     transport.Conn
	stateDir string
}

// Entry is a record on a machine. One of an unknown format has the zero Record.
type Entry struct {
	Record
	name   string
	copies map[string]location // by folder
	// cleared means that this run has settled it, and marked that a user who could not remove it has.
	cleared, marked bool
	claimed         bool
	reason          string
}

// location is a folder that holds a record, and the best way to it.
type location struct {
	store    *Store
	owner    owner
	writable bool
}

type owner string

const (
	mainFolder  owner = "main" // root's, or the one that runner_state_dir names
	ownFolder   owner = "own"
	otherFolder owner = "other"
)

func (e *Entry) owed() bool {
	return !e.cleared && len(e.copies) > 0 && (!e.marked || e.in(mainFolder))
}

func (e *Entry) in(folder owner) bool {
	for _, at := range e.copies {
		if at.owner == folder {
			return true
		}
	}
	return false
}

func (l *Ledger) entry(s *Store, name string) *Entry {
	id := fileID{s.machineID, name}
	if l.entries[id] == nil {
		l.entries[id] = &Entry{name: name, copies: map[string]location{}}
	}
	return l.entries[id]
}

func (l *Ledger) put(e *Entry, record Record, folder string, at location) {
	if len(e.copies) == 0 {
		e.Record = record
		l.byKey[record.Key] = append(l.byKey[record.Key], e)
	}
	known, ok := e.copies[folder]
	if !ok || at.writable && !known.writable || at.owner == ownFolder {
		e.copies[folder] = at
	}
}

// Accept takes the output of the store's ReadCommand, once. machineID is the same however the machine is reached.
func (l *Ledger) Accept(s *Store, machineID, output string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil {
		l.entries, l.byKey, l.seen = map[fileID]*Entry{}, map[string][]*Entry{}, map[view]bool{}
	}
	l.stores, s.machineID = append(l.stores, s), machineID
	var folder string
	var at location
	for line := range strings.SplitSeq(output, "\n") {
		switch word, rest, _ := strings.Cut(line, " "); word {
		case "main", "home":
			s.own, s.atHome = rest, word == "home"
		case "hidden":
			s.hidden = rest
		case "folder":
			if fields := strings.SplitN(rest, " ", 3); len(fields) == 3 {
				folder, at = fields[2], location{s, owner(fields[0]), fields[1] == "rw"}
			}
		case "file":
			name, text, _ := strings.Cut(rest, " ")
			name, isMark := strings.CutSuffix(name, ".paid")
			switch record := decode(text); {
			case at.owner != mainFolder && !fileName.MatchString(name):
			case isMark:
				l.entry(s, name).marked = true
			case at.owner != otherFolder || record != Record{}:
				l.put(l.entry(s, name), record, folder, at)
			}
		}
	}
	if s.hidden == "" {
		l.seen[view{s.Conn, s.StateDir}] = true
	}
}

// Seen reports whether the machine's records are known, so that no other user need look.
func (l *Ledger) Seen(conn transport.Conn, stateDir string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seen[view{conn, stateDir}]
}

// Unread says, by machine, why some records may be missing.
func (l *Ledger) Unread() map[string]error {
	l.mu.Lock()
	defer l.mu.Unlock()
	unread := map[string]error{}
	for _, s := range l.stores {
		if !l.seen[view{s.Conn, s.StateDir}] {
			unread[s.Machine] = fmt.Errorf("read pending handlers: %s: permission denied", s.hidden)
		}
	}
	return unread
}

// Owed lists the entries for a Key.
func (l *Ledger) Owed(key string) []*Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.byKey[key]), func(e *Entry) bool { return !e.owed() })
}

// Foreign reports whether the record is only in folders of users that this run is not.
func (l *Ledger) Foreign(e *Entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !e.in(mainFolder) && !e.in(ownFolder)
}

// Claim notes that a play of this run has the entry's handler, and why that did not run, if it did not.
func (l *Ledger) Claim(e *Entry, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.claimed, e.reason = true, reason
}

// Decline notes why a handler of the entry's name does not pay it, unless another does.
func (l *Ledger) Decline(e *Entry, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !e.claimed {
		e.reason = reason
	}
}

// Add writes records through a store that has been accepted, and returns those that were not there before.
func (l *Ledger) Add(ctx context.Context, s *Store, records []Record) ([]*Entry, error) {
	var files []string
	fresh := map[*Entry]Record{}
	l.mu.Lock()
	for _, record := range records {
		name, line := record.encode()
		if e := l.entry(s, name); !e.owed() {
			fresh[e], files = record, append(files, name, line)
		}
	}
	l.mu.Unlock()
	if len(fresh) == 0 {
		return nil, nil
	}
	folders, err := s.write(ctx, files...)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for e, record := range fresh {
		e.cleared, e.claimed = false, true
		for _, folder := range folders {
			l.put(e, record, folder, location{s, ownFolder, true})
		}
	}
	return slices.Collect(maps.Keys(fresh)), nil
}

// removal is one command's way to files.
type removal struct {
	store  *Store
	become transport.Become
}

// Clear settles entries. What is in another user's folder gets a mark in this user's own.
func (l *Ledger) Clear(ctx context.Context, entries []*Entry) error {
	paths, marks := map[removal][]string{}, map[*Store][]string{}
	l.mu.Lock()
	for _, e := range entries {
		for folder, at := range e.copies {
			switch {
			case e.cleared:
			case at.writable:
				how := removal{at.store, at.store.Become}
				paths[how] = append(paths[how], path.Join(folder, e.name))
			case at.owner == mainFolder:
				how := removal{at.store, at.store.Root}
				paths[how] = append(paths[how], path.Join(folder, e.name))
			case !e.marked:
				marks[at.store] = append(marks[at.store], e.name+".paid", "")
			}
		}
	}
	l.mu.Unlock()
	var problems []error
	for store, files := range marks {
		_, err := store.write(ctx, files...)
		problems = append(problems, err)
	}
	for how, files := range paths {
		_, err := how.store.run(ctx, how.become, transport.Command{Args: append([]string{"rm", "-f", "--"}, files...)})
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range entries {
		e.cleared = true
	}
	return nil
}

// Sweep removes this user's records that another has marked as paid, before that mark is aged out of /var/tmp.
func (l *Ledger) Sweep(ctx context.Context) error {
	l.mu.Lock()
	paid := slices.DeleteFunc(slices.Collect(maps.Values(l.entries)), func(e *Entry) bool {
		return !e.marked || e.owed() || !e.in(ownFolder)
	})
	l.mu.Unlock()
	return l.Clear(ctx, paid)
}

// Remainder is a record that is still owed.
type Remainder struct {
	Record
	Claimed bool
	Reason  string
	// Clear is the command that removes it from Machine.
	Machine, Clear string
}

// Remaining lists all that is owed, in no order.
func (l *Ledger) Remaining() []Remainder {
	l.mu.Lock()
	defer l.mu.Unlock()
	var all []Remainder
	for _, e := range l.entries {
		if !e.owed() {
			continue
		}
		left, words, sudo := Remainder{Record: e.Record, Claimed: e.claimed, Reason: e.reason}, []string{"rm"}, false
		for _, folder := range slices.Sorted(maps.Keys(e.copies)) {
			at := e.copies[folder]
			left.Machine, words = at.store.Machine, append(words, path.Join(folder, e.name))
			sudo = sudo || !at.writable || at.store.Become.User != ""
		}
		if sudo {
			words = slices.Insert(words, 0, "sudo")
		}
		left.Clear = transport.Quote(words...)
		all = append(all, left)
	}
	return all
}
