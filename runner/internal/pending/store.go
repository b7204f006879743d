package pending

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/internal/transport"
)

// Root keeps its records where everyone can read them. Any other user keeps them at home, which
// lasts, and a copy under /var/tmp, which other logins can read.
const publicFolders = `/var/tmp/runner-pending.[A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9][A-Za-z0-9]`

// readScript prints the user's own folder, and then each folder that exists, followed by its files.
// Another user can link their folder to anywhere, so who owns its target says nothing.
var readScript = transport.Function(`
local home main dir owner access file line
home=${XDG_STATE_HOME:-$HOME/.local/state}/runner/pending main=${1:-/var/lib/runner}/pending
if [ -n "$1" ] || [ -w /var/lib ] || [ -w /var/lib/runner ] || [ "$HOME" = /root ]
then printf 'main %s\n' "$main"
else printf 'home %s\n' "$home"
fi
if [ -n "$1" ]; then set -- "$main"
else set -- "$main" "$home" /home/*/.local/state/runner/pending ` + publicFolders + `
fi
if [ -d "${main%/*}" ] && [ ! -x "${main%/*}" ] || { [ -d "$main" ] && [ ! -r "$main" ]; }; then
	printf 'hidden %s\n' "$main"
fi
for dir; do
	[ -d "$dir" ] || continue
	case $dir in
	"$main") owner=main ;;
	"$home") owner=own ;;
	/var/tmp/*) if [ -O "$dir" ] && [ ! -L "$dir" ]; then owner=own; else owner=other; fi ;;
	*) owner=other ;;
	esac
	if [ -w "$dir" ]; then access=rw; else access=ro; fi
	printf 'folder %s %s %s\n' "$owner" "$access" "$dir"
	for file in "$dir"/*.json "$dir"/*.paid; do
		case ${file##*/} in *[!0-9a-z.]*) continue ;; esac
		[ -f "$file" ] && [ -r "$file" ] || continue
		read -r line <"$file"
		printf 'file %s %s\n' "${file##*/}" "$line"
	done
done`)

// writeScript takes a folder, whether to make public copies, and pairs of a name and a line.
// It prints the folders that it wrote to.
const writeScript = `
umask 022
put() {
	dir=$1; shift
	while [ $# -gt 0 ]; do
		printf '%s\n' "$2" >"$dir/$1.new" && mv -f "$dir/$1.new" "$dir/$1" || { rm -f "$dir/$1.new"; return 1; }
		shift 2
	done
	printf '%s\n' "$dir"
	written=yes
}
own=$1 share=$2 written=
shift 2
{ [ -d "$own" ] || mkdir -p "$own"; } && put "$own" "$@"
if [ -n "$share" ]; then
	for public in ` + publicFolders + ` ''; do
		[ -O "$public" ] && [ ! -L "$public" ] && break
	done
	[ -n "$public" ] || { public=$(mktemp -d /var/tmp/runner-pending.XXXXXX) && chmod 755 "$public"; } && put "$public" "$@"
fi
[ -n "$written" ]`

// Store is one user's way to the records on one machine.
type Store struct {
	// Machine is the inventory name under which it was first reached.
	Machine string
	Conn    transport.Conn
	Become  transport.Become
	// Root is how to become root there, to clear a record that root wrote.
	Root transport.Become
	// StateDir is empty for the default folders.
	StateDir string
	// Private is for the operator's own machine, where no other login follows.
	Private bool

	// These are set by Ledger.Accept, under the ledger's lock.
	machineID string
	own       string
	atHome    bool
	// hidden is the main folder, if this user cannot read it.
	hidden string
}

// ReadCommand is what to send along with other commands, so that reading costs no round trip.
func (s *Store) ReadCommand() transport.Command {
	return transport.Command{Script: readScript, Args: []string{s.StateDir}, Contained: true}
}

// write takes pairs of a name and a line, and returns the folders that now hold them.
func (s *Store) write(ctx context.Context, files ...string) ([]string, error) {
	share := ""
	if s.atHome && !s.Private {
		share = "yes"
	}
	output, err := s.run(ctx, s.Become, transport.Command{Script: writeScript, Args: append([]string{s.own, share}, files...)})
	if err != nil {
		return nil, fmt.Errorf("write pending handlers: %w", err)
	}
	return strings.Split(strings.TrimSuffix(output, "\n"), "\n"), nil
}

// run sends a command as a read, since each is safe to repeat after a lost connection.
func (s *Store) run(ctx context.Context, become transport.Become, command transport.Command) (string, error) {
	results, err := s.Conn.Run(ctx, transport.Request{Become: become, ReadOnly: true, Commands: []transport.Command{command}})
	if err != nil {
		return "", err
	}
	if results[0].Exit != 0 {
		return "", errors.New(strings.TrimSpace(results[0].Stderr))
	}
	return results[0].Stdout, nil
}
