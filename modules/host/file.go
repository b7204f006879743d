package host

import (
	"context"
	"io/fs"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// WriteFile plans the changes that give a file on the host this content and these permissions.
// There are none if it has them already.
//
// The content is written beside the file, verified and renamed, so nothing ever reads part of it.
// A link is followed, missing folders are made, and an existing file keeps its owner. Unless perm
// lets everyone read the file, --diff does not show the content.
func WriteFile(ctx context.Context, h runner.Reader, path, content string, perm fs.FileMode) ([]runner.Change, error) {
	file := hostfs.TextFile(path, content, hostfs.Octal(uint32(perm.Perm())))
	file.Follow, file.Secret = true, perm&0o004 == 0
	return hostfs.Ensure(ctx, h, file)
}
