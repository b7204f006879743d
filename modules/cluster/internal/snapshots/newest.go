package snapshots

import (
	"cmp"
	"context"
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/runner"
)

const listFolderScript = `for file in "$1"/*; do if [ -s "$file" ]; then printf '%s\0' "$file"; fi; done`

// Newest is for runner status. It goes by the folder, so that it
// also works while the server is down. The path is empty if there is no snapshot.
func Newest(ctx context.Context, server runner.Reader, folder string) (path string, made time.Time, err error) {
	listing, err := batch.Output(ctx, server, runner.Command{Script: listFolderScript, Args: []string{folder}})
	newest := cmp.Or(named(strings.Split(listing, "\x00"), "", "")...)
	return newest.path, newest.made, diag.About("list the snapshots", err)
}
