package hostfs

import (
	"path"

	"example.com/runner/internal/transport"
	"example.com/runner/runner"
)

// Unfinished is the path of an empty file that exists from a change's first step until after its last.
// It is for a last step that leaves no trace of its own, so that the next run knows that it is owed.
type Unfinished string

// UnfinishedIn names the file for a piece of work. Programs that read a folder of settings skip its name.
func UnfinishedIn(folder, work string) Unfinished {
	return Unfinished(path.Join(folder, ".runner-unfinished-"+SHA256.Sum(work)[:16]))
}

// Check is a read that succeeds if the work is owed.
func (u Unfinished) Check() runner.Command {
	return runner.Command{Script: transport.Function(`[ -e "$1" ]`), Args: []string{string(u)}}
}

// Begin marks the work as owed. File.Begins does so without a command of its own.
func (u Unfinished) Begin() runner.Command {
	return runner.Command{Script: `printf '' >"$1"`, Args: []string{string(u)}, Contained: true}
}

// Finish marks the work as done.
func (u Unfinished) Finish() runner.Command {
	return runner.Command{Args: []string{"rm", "-f", "--", string(u)}, Contained: true}
}
