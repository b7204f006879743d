package hostfs

import (
	"context"
	"fmt"
	"path"
	"strings"

	"example.com/runner/runner"
)

// Want is a path as it should be: a File, Dir, Link or Absent.
type Want interface {
	// Query asks for what Changes needs. Its Command fits in any batch of reads.
	Query() Query
	// Changes is empty if the path is as wanted.
	Changes(info Info) ([]runner.Change, error)
}

// Ensure reads all paths in one round trip and returns, in order, the changes that they need.
func Ensure(ctx context.Context, h runner.Reader, wants ...Want) ([]runner.Change, error) {
	changes, _, err := EnsureAndInspect(ctx, h, wants...)
	return changes, err
}

// EnsureAndInspect is Ensure that also returns what it found at each path.
func EnsureAndInspect(ctx context.Context, h runner.Reader, wants ...Want) ([]runner.Change, []Info, error) {
	queries := make([]Query, len(wants))
	for i, want := range wants {
		queries[i] = want.Query()
	}
	infos, err := Inspect(ctx, h, queries...)
	if err != nil {
		return nil, nil, err
	}
	var all []runner.Change
	for i, want := range wants {
		changes, err := want.Changes(infos[i])
		if err != nil {
			return nil, nil, err
		}
		all = append(all, changes...)
	}
	return all, infos, nil
}

// Dir is a folder, or a link to one. Missing folders above it are made.
type Dir struct {
	Path string
	Attrs
	// ParentsToo gives Attrs also to the folders that are made above it.
	ParentsToo bool
}

// Folder is a folder with this mode.
func Folder(path string, mode Mode) Dir { return Dir{Path: path, Attrs: Attrs{Mode: mode}} }

// Query asks for what Changes needs.
func (d Dir) Query() Query { return Query{Path: d.Path, Follow: true, Attrs: d.Attrs} }

// A folder is never more open than wanted, not even for a moment.
const makeDirScript = Uninterrupted + attrFunctions + `set -- "$path"
while [ "$parents" ]; do
	case $1 in ?*/*) ;; *) break;; esac
	[ -d "${1%/*}" ] && break
	set -- "${1%/*}" "$@"
done
for folder; do
	mkdir -p ${mode:+-m "$mode"} -- "$folder" || exit
	set_access "$folder"; set_marks "$folder"
done
`

// Changes makes the folder so.
func (d Dir) Changes(info Info) ([]runner.Change, error) {
	switch info.Kind {
	case Directory:
		return d.Attrs.Changes(info)
	case Missing:
	default:
		return nil, fmt.Errorf("%s is a %s, not a directory", info.Path, info.Kind)
	}
	vars, err := d.newVars(info)
	if err != nil {
		return nil, err
	}
	return []runner.Change{stateChange("create the directory "+info.Path, info, string(Directory), makeDirScript, vars)}, nil
}

// newVars are the inputs of makeDirScript.
func (d Dir) newVars(info Info) (Vars, error) {
	perm, err := d.Mode.Apply(0o777&^info.Umask, true, info.Umask)
	vars := d.vars(info.Path, perm)
	vars["parents"] = Flag(d.ParentsToo)
	if d.Mode == "" {
		vars["mode"] = ""
	}
	return vars, err
}

// Link is a symbolic link. It replaces another link, and with Force a file or an empty folder.
type Link struct {
	Path, Target string
	Force        bool
}

// Query asks for what Changes needs.
func (l Link) Query() Query { return Query{Path: l.Path} }

// mv would move the new link into a folder that the old one leads to; ln -n does not.
const linkScript = `[ -d "$folder" ] || mkdir -p -- "$folder" || exit
[ -L "$path" ] || [ ! -d "$path" ] || rmdir -- "$path" || exit
exec ln -sfn -- "$target" "$path"
`

// Changes makes the link so.
func (l Link) Changes(info Info) ([]runner.Change, error) {
	if info.Kind == Symlink && info.Target == l.Target {
		return nil, nil
	}
	if info.Exists() && info.Kind != Symlink && !l.Force {
		return nil, fmt.Errorf("%s is a %s, not a link", info.Path, info.Kind)
	}
	vars := Vars{"path": info.Path, "folder": path.Dir(info.Path), "target": l.Target}
	return []runner.Change{stateChange("link "+info.Path+" to "+l.Target, info, "link to "+l.Target, linkScript, vars)}, nil
}

// Absent is a path that should not exist. A folder goes with all that it holds.
type Absent struct{ Path string }

// Query asks for what Changes needs.
func (a Absent) Query() Query { return Query{Path: TrimSlashes(a.Path)} }

// TrimSlashes removes the slashes at a path's end, through which a link would stand for its target.
func TrimSlashes(name string) string {
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		return trimmed
	}
	return name
}

// Changes removes the path.
func (a Absent) Changes(info Info) ([]runner.Change, error) {
	if !info.Exists() {
		return nil, nil
	}
	if path.Clean(info.Path) == "/" {
		return nil, runner.Hint(fmt.Errorf("refusing to remove %s, the root folder", info.Path), "look for an empty variable in the path")
	}
	return []runner.Change{stateChange("remove "+info.Path, info, string(Missing), `exec rm -rf -- "$path"`, Vars{"path": info.Path})}, nil
}

func stateChange(summary string, info Info, after, script string, vars Vars) runner.Change {
	before := string(info.Kind)
	if info.Kind == Symlink {
		before = "link to " + info.Target
	}
	return runner.Change{Summary: summary, Path: info.Path, Brief: true,
		Before: "state: " + before + "\n", After: "state: " + after + "\n", Apply: run(script, vars)}
}
