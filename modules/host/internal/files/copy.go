package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type copyArgs struct {
	Src     string `yaml:"src" doc:"A file or folder, looked for under files/. With a slash at the end, only what the folder holds is copied. Mode preserve keeps its mode."`
	Content any    `yaml:"content" numerals:"keep" doc:"The text to write, in place of src. A list or mapping is written as JSON."`
	Placing
	RemoteSrc   bool   `yaml:"remote_src" doc:"src is on the host. What a folder holds then keeps its modes, and mode is for the copy of the folder itself."`
	LocalFollow *bool  `yaml:"local_follow" doc:"Copy what the links in a folder lead to. By default true, but false with remote_src."`
	Decrypt     bool   `yaml:"decrypt" default:"true" doc:"Decrypt a src that is a vault."`
	Checksum    string `yaml:"checksum" doc:"The SHA-1 that the file must have."`
}

func (a copyArgs) Validate() error {
	switch {
	case a.Src == "" && a.Content == nil:
		return errors.New("src or content is required")
	case a.Src != "" && a.Content != nil:
		return errors.New("give src or content, not both")
	case a.Content != nil && strings.HasSuffix(a.Dest, "/"):
		return errors.New("with content, dest must name a file, not a directory")
	}
	return cmp.Or(notEmpty("dest", a.Dest), a.check())
}

// source is one file to be placed.
type source struct {
	name      string // empty for inline content
	content   hostfs.Content
	perm      uint32
	sha1, md5 string
}

func textSource(name, text string, perm uint32) source {
	return source{name, hostfs.Text(text), perm, hostfs.SHA1.Sum(text), hostfs.MD5.Sum(text)}
}

// localSource reads a file once for all hosts, for as long as it stays the same.
func localSource(ctx context.Context, h runner.Reader, name string, stat os.FileInfo, decrypt bool) (source, error) {
	if !stat.Mode().IsRegular() {
		return source{}, fmt.Errorf("%s is not a regular file", name)
	}
	if decrypt {
		if content, encrypted, err := h.Decrypt(name); encrypted || err != nil {
			return textSource(filepath.Base(name), string(content), permOf(stat.Mode())), err
		}
	}
	read := func() (source, error) {
		sha1, md5 := hostfs.SHA1.New(), hostfs.MD5.New()
		content, err := hostfs.LocalFile(name, sha1, md5)
		return source{filepath.Base(name), content, permOf(stat.Mode()), hostfs.Hex(sha1), hostfs.Hex(md5)}, err
	}
	if stat.Size() <= hostfs.DiffLimit {
		return read()
	}
	return runner.Shared(ctx, h, fmt.Sprint("copy ", name, stat.Size(), stat.ModTime(), stat.Mode()), read)
}

func permOf(mode os.FileMode) uint32 {
	perm := uint32(mode.Perm())
	for flag, bit := range map[os.FileMode]uint32{os.ModeSetuid: 0o4000, os.ModeSetgid: 0o2000, os.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			perm |= bit
		}
	}
	return perm
}

func planCopy(ctx context.Context, h runner.Reader, a copyArgs) (runner.Plan, error) {
	if a.RemoteSrc && a.Content == nil {
		return planRemoteCopy(ctx, h, a)
	}
	var from source
	if a.Content != nil {
		text, err := contentText(a.Content)
		if err != nil {
			return runner.Plan{}, err
		}
		from = textSource("", text, 0o600) // what mode preserve gives it
	} else {
		name, err := h.FindFile("files", a.Src)
		if err != nil {
			return runner.Plan{}, err
		}
		stat, err := os.Stat(name)
		if err != nil {
			return runner.Plan{}, err
		}
		if stat.IsDir() {
			entries, err := localTree(ctx, h, name, a.LocalFollow == nil || *a.LocalFollow, a.Decrypt)
			if err != nil {
				return runner.Plan{}, err
			}
			return a.planTree(ctx, h, entries)
		}
		if from, err = localSource(ctx, h, name, stat, a.Decrypt); err != nil {
			return runner.Plan{}, err
		}
	}
	if err := a.verify(from); err != nil {
		return runner.Plan{}, err
	}
	return a.place(ctx, h, from)
}

func (a copyArgs) verify(from source) error {
	if a.Checksum != "" && !strings.EqualFold(a.Checksum, from.sha1) {
		return fmt.Errorf("the source has the SHA-1 %s, not the checksum %s", from.sha1, a.Checksum)
	}
	return nil
}

func planRemoteCopy(ctx context.Context, h runner.Reader, a copyArgs) (runner.Plan, error) {
	query := remoteSourceQuery(a.Src)
	query.Expand, query.Extra = true, `[ -f "$path" ] && [ -r "$path" ] && printed sha1 sha1sum <"$path"`
	name := path.Base(a.Src)
	infos, err := hostfs.Inspect(ctx, h, query, a.destQuery(name))
	if err != nil {
		return runner.Plan{}, err
	}
	switch src := infos[0]; src.Kind {
	case hostfs.Missing:
		return runner.Plan{Deferred: fmt.Errorf("the source %s does not exist on the host", src.Path)}, nil
	case hostfs.Directory:
		entries, err := remoteTree(ctx, h, src.Path, a.LocalFollow != nil && *a.LocalFollow)
		if err != nil {
			return runner.Plan{}, err
		}
		return a.planTree(ctx, h, entries)
	case hostfs.Regular:
		from := source{name: name, content: hostfs.HostFile(src), perm: src.Perm}
		from.sha1, _, _ = strings.Cut(src.Extra["sha1"], " ")
		if err := a.verify(from); err != nil {
			return runner.Plan{}, err
		}
		if src.HasContent {
			from.md5 = hostfs.MD5.Sum(src.Content)
		}
		plan, err := a.placeAt(from, infos[1])
		if values, ok := plan.Values.(*runner.Dict); ok {
			values.Set("src", src.Path)
		}
		return plan, err
	default:
		return runner.Plan{}, fmt.Errorf("the source %s is a %s", src.Path, src.Kind)
	}
}

func remoteSourceQuery(name string) hostfs.Query {
	return hostfs.Query{Path: name, Follow: true, Hash: hostfs.SHA256, ReadUpTo: hostfs.DiffLimit}
}
