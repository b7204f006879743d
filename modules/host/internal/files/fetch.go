package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type slurpArgs struct {
	Src string `yaml:"src" aliases:"path" required:"true" doc:"The file to read."`
}

func planSlurp(ctx context.Context, h runner.Reader, a slurpArgs) (runner.Plan, error) {
	query := hostfs.Read(a.Src)
	query.Expand = true
	info, err := query.Ask(ctx, h)
	switch {
	case err != nil:
		return runner.Plan{}, err
	case !info.Exists():
		return runner.Plan{Deferred: fmt.Errorf("file not found: %s", info.Path)}, nil
	case info.Kind != hostfs.Regular:
		return runner.Plan{}, fmt.Errorf("%s is a %s, not a file", info.Path, info.Kind)
	}
	return runner.Plan{Values: value.NewDict("content", base64.StdEncoding.EncodeToString([]byte(info.Content)),
		"encoding", "base64", "source", askedPath(info))}, nil
}

// askedPath is the path before links were followed. One in /proc may lead to a process that has ended.
func askedPath(info hostfs.Info) string { return cmp.Or(info.Via, &info).Path }

type fetchArgs struct {
	Src              string      `yaml:"src" required:"true" doc:"The file on the host."`
	Dest             string      `yaml:"dest" required:"true" doc:"A folder on the operator's machine. The file goes to DEST/HOST/SRC."`
	Flat             bool        `yaml:"flat" doc:"dest is the file itself or, with a slash at the end, its folder."`
	Mode             hostfs.Mode `yaml:"mode" doc:"The copy's permissions. Default: those of the old copy, or no more than the original's."`
	FailOnMissing    bool        `yaml:"fail_on_missing" default:"true" doc:"Fail if src is missing, unreadable or no file."`
	ValidateChecksum bool        `yaml:"validate_checksum" default:"true" doc:"Fail if what arrives differs from what was there a moment before."`
}

func (a fetchArgs) Validate() error { return cmp.Or(notEmpty("src", a.Src), notEmpty("dest", a.Dest)) }

func planFetch(ctx context.Context, h runner.Reader, a fetchArgs) (runner.Plan, error) {
	src, err := hostfs.Query{Path: a.Src, Expand: true, Follow: true, Hash: hostfs.SHA1, IfReadable: !a.FailOnMissing}.Ask(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	src.Path = askedPath(src)
	values := value.NewDict("file", src.Path)
	plan := runner.Plan{Values: values}
	switch {
	case src.Digest != "":
	case !a.FailOnMissing && !src.Exists():
		values.Set("msg", "the remote file does not exist, not transferring, ignored")
		return plan, nil
	case !a.FailOnMissing:
		values.Set("msg", "the remote path is no readable file, not transferring, ignored")
		return plan, nil
	case !src.Exists():
		plan.Deferred = fmt.Errorf("the remote file %s does not exist", src.Path)
		return plan, nil
	default:
		return plan, fmt.Errorf("%s is a %s, not a file", src.Path, src.Kind)
	}
	dest, err := a.destination(h, src.Path)
	if err != nil {
		return plan, err
	}
	values.Update(value.NewDict("dest", dest, "checksum", src.Digest))
	sha1, md5 := hostfs.SHA1.New(), hostfs.MD5.New()
	_, err = hostfs.LocalFile(dest, sha1, md5)
	switch {
	case err == nil && hostfs.Hex(sha1) == src.Digest:
		values.Set("md5sum", hostfs.Hex(md5))
		plan.Changes, err = a.modeChanges(src, dest)
		return plan, err
	case err == nil || errors.Is(err, fs.ErrNotExist):
		plan.Add(runner.Change{Summary: "fetch " + src.Path + " to " + dest, Apply: func(ctx context.Context, h runner.Writer) error {
			return a.receive(ctx, h, src, dest, values)
		}})
	default:
		return plan, err
	}
	return plan, nil
}

// permFor is what mode makes of a copy's permissions.
func (a fetchArgs) permFor(src hostfs.Info, copied fs.FileInfo) (fs.FileMode, error) {
	if a.Mode == hostfs.Preserve {
		return fs.FileMode(src.Perm).Perm(), nil
	}
	perm, err := a.Mode.Apply(uint32(copied.Mode().Perm()), false, 0o022)
	return fs.FileMode(perm).Perm(), err
}

func (a fetchArgs) modeChanges(src hostfs.Info, dest string) ([]runner.Change, error) {
	stat, err := os.Stat(dest)
	if err != nil {
		return nil, err
	}
	perm, err := a.permFor(src, stat)
	if err != nil || perm == stat.Mode().Perm() {
		return nil, err
	}
	chmod := func(context.Context, runner.Writer) error { return os.Chmod(dest, perm) }
	return []runner.Change{{Summary: "set the mode of " + dest, Apply: chmod}}, nil
}

func (a fetchArgs) destination(h runner.Reader, src string) (string, error) {
	dest, below := h.PlaybookPath(a.Dest), path.Base(src)
	switch {
	case !a.Flat:
		host := h.Name()
		if _, err := h.Var("inventory_hostname", &host); err != nil {
			return "", err
		}
		if below = strings.TrimLeft(path.Clean(src), "/"); filepath.IsLocal(below) {
			below = filepath.Join(host, below)
		}
	case !strings.HasSuffix(a.Dest, "/"):
		if stat, err := os.Stat(dest); err == nil && stat.IsDir() {
			return "", runner.Hint(fmt.Errorf("dest %s is a directory", dest), "end it with a slash to fetch into it")
		}
		return dest, nil
	}
	// The host chooses the expanded path, and must not choose where we write.
	if !filepath.IsLocal(below) {
		return "", fmt.Errorf("%s would be written outside %s", src, dest)
	}
	return filepath.Join(dest, below), nil
}

// create makes the file that will replace dest. It has its rights before it has any content.
func (a fetchArgs) create(name string, src hostfs.Info, dest string) (*os.File, error) {
	old, missing := os.Stat(dest)
	perm := fs.FileMode(0o600)
	if missing != nil && a.Mode == "" {
		perm |= fs.FileMode(src.Perm & 0o066)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	if missing == nil {
		err = inheritAccess(file, dest, old)
	} else {
		old, err = file.Stat()
	}
	if err == nil && a.Mode != "" {
		if perm, err = a.permFor(src, old); err == nil {
			err = file.Chmod(perm)
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (a fetchArgs) receive(ctx context.Context, h runner.Writer, src hostfs.Info, dest string, values *runner.Dict) error {
	if resolved, err := filepath.EvalSymlinks(dest); err == nil {
		dest = resolved
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o777); err != nil {
		return err
	}
	scratch := filepath.Join(filepath.Dir(dest), ".runner-"+rand.Text())
	file, err := a.create(scratch, src, dest)
	defer os.Remove(scratch)
	if err != nil {
		return err
	}
	defer file.Close()
	sha1, md5 := hostfs.SHA1.New(), hostfs.MD5.New()
	command := runner.Command{Args: []string{"cat", "--", src.Path}, Stdout: io.MultiWriter(file, sha1, md5)}
	result, err := h.Exec(ctx, command)
	if err := cmp.Or(err, runner.ExitError(command, result), file.Close()); err != nil {
		return err
	}
	values.Update(value.NewDict("checksum", hostfs.Hex(sha1), "md5sum", hostfs.Hex(md5), "remote_checksum", src.Digest, "remote_md5sum", nil))
	if a.ValidateChecksum && hostfs.Hex(sha1) != src.Digest {
		return runner.Hint(fmt.Errorf("%s changed while it was fetched", src.Path), "set validate_checksum: false for a file that keeps changing")
	}
	return os.Rename(scratch, dest)
}
