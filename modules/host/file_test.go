package host_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/modules/host"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestWriteFileReplacesWhatALinkLeadsToAndHidesPrivateContent(t *testing.T) {
	for perm, shown := range map[fs.FileMode]bool{0o644: true, 0o640: false} {
		var p *playtest.Project
		p = playtest.Local(t, runner.NewModule("write", "", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
			changes, err := host.WriteFile(ctx, h, filepath.Join(p.Dir, "link"), "fresh text\n", perm)
			return runner.Plan{Changes: changes}, err
		}))
		path := p.Write("file", "old\n")
		before, err := os.Stat(path)
		if err != nil || os.Symlink(path, filepath.Join(p.Dir, "link")) != nil {
			t.Fatal("no link", err)
		}
		log := p.Converge(playtest.Tasks("- write:")).String()
		after, err := os.Stat(path)
		if err != nil || after.Mode() != perm || os.SameFile(before, after) || p.Read("file") != "fresh text\n" {
			t.Errorf("%o: the file was not replaced: %v, %v", perm, after, err)
		}
		if strings.Contains(log, "fresh text") != shown {
			t.Errorf("%o:\n%s", perm, log)
		}
	}
}
