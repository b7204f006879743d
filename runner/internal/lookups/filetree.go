package lookups

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// fileTree lists what the folders hold, each folder before its content. Of equal paths the first counts.
func fileTree(task Task, terms []any, given *value.Dict) ([]any, error) {
	if _, err := decode[noOptions](given); err != nil {
		return nil, err
	}
	found, seen := []any{}, map[string]bool{".": true}
	for _, term := range flatten(terms, 1) {
		root, err := playbook.Find(value.Text(term), task.SearchPath("files")...)
		if err != nil {
			return nil, err
		}
		err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || seen[path] {
				return err
			}
			seen[path] = true
			described, err := describeEntry(root, path, entry)
			found = append(found, described)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}
	}
	return found, nil
}

func describeEntry(root, path string, entry fs.DirEntry) (*value.Dict, error) {
	info, err := entry.Info()
	if err != nil {
		return nil, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	d := value.NewDict("root", root, "path", path, "state", "directory", "mode", fmt.Sprintf("0%03o", stat.Mode&0o7777),
		"uid", int(stat.Uid), "gid", int(stat.Gid), "owner", int(stat.Uid), "group", int(stat.Gid),
		"size", int(info.Size()), "mtime", float64(info.ModTime().UnixMicro())/1e6)
	if account, err := user.LookupId(strconv.Itoa(int(stat.Uid))); err == nil {
		d.Set("owner", account.Username)
	}
	if group, err := user.LookupGroupId(strconv.Itoa(int(stat.Gid))); err == nil {
		d.Set("group", group.Name)
	}
	switch source := filepath.Join(root, path); {
	case info.Mode().IsRegular():
		d.Update(value.NewDict("state", "file", "src", source))
	case !info.IsDir():
		source, err = os.Readlink(source)
		d.Update(value.NewDict("state", "link", "src", source))
	}
	return d, err
}
