package snapshots

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// readSaved reads the server's list of the snapshots that etcd_snapshot has saved under a name. An operator can
// give a distribution's own command the same name, and nothing in the file would tell.
func readSaved(ctx context.Context, server runner.Reader, name string) (hostfs.Info, []string, error) {
	folder, err := hostfs.StateDir(server)
	if err != nil {
		return hostfs.Info{}, nil, err
	}
	list, err := hostfs.Read(path.Join(folder, "snapshots", name)).Ask(ctx, server)
	files, known := strings.CutPrefix(list.Content, scheduleHeading)
	if list.Exists() && !known {
		err = runner.Hint(fmt.Errorf("%s has a format that this runner does not know", list.Path), "use the newer runner that wrote it")
	}
	return list, strings.Split(files, "\n"), err
}

// noteSaved adds a file to the list, and drops those that are no longer present.
func noteSaved(ctx context.Context, server runner.Writer, name, file string, present []string) error {
	list, saved, err := readSaved(ctx, server.Reader, name)
	if err != nil {
		return err
	}
	saved = append(slices.DeleteFunc(saved, func(old string) bool { return !slices.Contains(present, old) }), file)
	return hostfs.Put(ctx, server, hostfs.TextFile(list.Path, scheduleHeading+strings.Join(saved, "\n")+"\n", "0644"))
}

// withoutOthers leaves out what somebody else saved under a name that etcd_snapshot uses too. If it
// never used the name, the task can only mean those of another program.
func withoutOthers(ctx context.Context, s server, name string, all []snapshot) ([]snapshot, error) {
	if !s.store.Shared() {
		return all, nil
	}
	list, saved, err := readSaved(ctx, s.Reader, name)
	return slices.DeleteFunc(slices.Clone(all), func(found snapshot) bool { return list.Exists() && !slices.Contains(saved, found.path) }), err
}
