package files

import (
	"context"
	"path"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Placing is the arguments that copy and template share.
type Placing struct {
	Dest string `yaml:"dest" required:"true" doc:"Where to put it. In a directory, the file keeps its name; with a slash at the end, the directory is made."`
	Writing
	DirectoryMode hostfs.Mode `yaml:"directory_mode" doc:"The mode of the directories that are made."`
	Force         bool        `yaml:"force" default:"true" doc:"Replace a file that differs. If false, an existing file is left alone."`
	Follow        bool        `yaml:"follow" doc:"Write to where a link at dest leads, instead of replacing the link."`
}

// destQuery asks about the place for a file with this name.
func (p Placing) destQuery(name string) hostfs.Query {
	query := p.fileQuery(p.Dest)
	query.Expand, query.Into = true, name
	if strings.HasSuffix(p.Dest, "/") {
		query.Path, query.Into = p.Dest+name, ""
	}
	return query
}

func (p Placing) fileQuery(name string) hostfs.Query {
	query := hostfs.Query{Path: name, Follow: p.Follow, Attrs: p.Attrs, IfReadable: true}
	if p.Force {
		query.Hash, query.ReadUpTo = hostfs.SHA256, hostfs.DiffLimit
	}
	return query
}

func (p Placing) place(ctx context.Context, h runner.Reader, from source) (runner.Plan, error) {
	dest, err := p.destQuery(from.name).Ask(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	return p.placeAt(from, dest)
}

func (p Placing) placeAt(from source, dest hostfs.Info) (runner.Plan, error) {
	values := value.NewDict("dest", dest.Path, "path", dest.Path, "checksum", from.sha1)
	if from.md5 != "" {
		values.Set("md5sum", from.md5)
	}
	changes, backup, err := p.fileChanges(from, dest)
	if err != nil {
		return runner.Plan{}, err
	}
	if backup != "" {
		values.Set("backup_file", backup)
	}
	makesParents := strings.HasSuffix(p.Dest, "/")
	if makesParents && !dest.ParentExists {
		parent := hostfs.Info{Path: path.Dir(dest.Path), Kind: hostfs.Missing, Umask: dest.Umask}
		making, err := p.folder(parent).Changes(parent)
		if err != nil {
			return runner.Plan{}, err
		}
		changes = append(making, changes...)
	}
	plan := hostfs.Described(values, dest, changes)
	if len(changes) > 0 {
		plan.Deferred = lacking(p.Attrs, dest, makesParents)
	}
	return plan, nil
}

func (p Placing) fileChanges(from source, dest hostfs.Info) (changes []runner.Change, backup string, err error) {
	if dest.Exists() && !p.Force {
		return nil, "", nil
	}
	file, err := p.fileFrom(from, dest)
	if err != nil {
		return nil, "", err
	}
	changes, err = file.Changes(dest)
	return changes, file.Backup, err
}

func (p Placing) fileFrom(from source, dest hostfs.Info) (hostfs.File, error) {
	if p.Mode == hostfs.Preserve {
		p.Mode = hostfs.Octal(from.perm)
	}
	file, err := p.file(from.content, dest)
	file.OnlyNew = !p.Force
	return file, err
}

// folder is a directory on the way to a file. Only a new one gets directory_mode.
func (p Placing) folder(info hostfs.Info) hostfs.Dir {
	folder := hostfs.Dir{Path: info.Path, Attrs: hostfs.Attrs{Owner: p.Owner, Group: p.Group}, ParentsToo: true}
	if !info.Exists() {
		folder.Mode = p.DirectoryMode
	}
	return folder
}
