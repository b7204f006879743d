package files

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type assembleArgs struct {
	Src  string `yaml:"src" required:"true" doc:"The folder of fragments. They are joined in the order of their names."`
	Dest string `yaml:"dest" required:"true" doc:"The file to write."`
	Writing
	RemoteSrc    bool   `yaml:"remote_src" default:"true" doc:"src is on the host. Otherwise it is looked for under files/."`
	Regexp       string `yaml:"regexp" doc:"Take only the fragments whose names have a match of this regular expression."`
	IgnoreHidden bool   `yaml:"ignore_hidden" doc:"Leave out the names that start with a dot."`
	Delimiter    string `yaml:"delimiter" doc:"A line to put between two fragments. It may have escapes such as \\n and \\t."`
	Decrypt      bool   `yaml:"decrypt" default:"true" doc:"Without remote_src, decrypt a fragment that is a vault."`
}

func (a assembleArgs) Validate() error {
	_, err := pyregex.Compile(a.Regexp, 0)
	return cmp.Or(err, notEmpty("src", a.Src), notEmpty("dest", a.Dest), a.check())
}

func planAssemble(ctx context.Context, h runner.Reader, a assembleArgs) (runner.Plan, error) {
	var fragments []string
	var err error
	if a.RemoteSrc {
		var listings []hostfs.Listing
		if listings, err = (hostfs.Walk{Folders: []string{a.Src}, Depth: 1}).List(ctx, h); err != nil {
			return runner.Plan{}, err
		}
		if !listings[0].IsFolder {
			return runner.Plan{Deferred: fmt.Errorf("the source %s is no directory on the host", listings[0].Folder)}, nil
		}
		fragments, err = a.hostFragments(ctx, h, listings[0])
	} else {
		fragments, err = a.localFragments(h)
	}
	if err != nil {
		return runner.Plan{}, err
	}
	placing := Placing{Dest: a.Dest, Writing: a.Writing, Force: true}
	plan, err := placing.place(ctx, h, textSource("", joinFragments(fragments, unescaped(a.Delimiter)), 0o600))
	if values, ok := plan.Values.(*runner.Dict); ok {
		values.Delete("path")
		values.Update(value.NewDict("src", a.Src, "msg", "OK"))
	}
	return plan, err
}

func (a assembleArgs) takes(name string) (bool, error) {
	pattern, err := pyregex.Compile(a.Regexp, 0)
	if err != nil || a.IgnoreHidden && strings.HasPrefix(name, ".") {
		return false, err
	}
	match, err := pattern.Search(name)
	return match != nil, err
}

func (a assembleArgs) hostFragments(ctx context.Context, h runner.Reader, folder hostfs.Listing) (fragments []string, err error) {
	if folder.Trouble != "" {
		return nil, fmt.Errorf("read %s: %s", folder.Folder, folder.Trouble)
	}
	var queries []hostfs.Query
	for _, entry := range folder.Entries {
		if takes, err := a.takes(path.Base(entry.Path)); err != nil {
			return nil, err
		} else if takes {
			queries = append(queries, hostfs.Read(entry.Path))
		}
	}
	infos, err := hostfs.Inspect(ctx, h, queries...)
	for _, info := range infos {
		if info.Kind == hostfs.Regular {
			fragments = append(fragments, info.Content)
		}
	}
	return fragments, err
}

func (a assembleArgs) localFragments(h runner.Reader) (fragments []string, err error) {
	folder, err := h.FindFile("files", a.Src)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	read := os.ReadFile
	if a.Decrypt {
		read = h.ReadFile
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		takes, err := a.takes(entry.Name())
		if err != nil {
			return nil, err
		}
		if stat, err := os.Stat(name); !takes || os.IsNotExist(err) || err == nil && !stat.Mode().IsRegular() {
			continue
		}
		text, err := read(name)
		if err != nil {
			return nil, err
		}
		fragments = append(fragments, string(text))
	}
	return fragments, nil
}

// joinFragments starts each fragment on a line of its own, and leaves the end of the last as it is.
func joinFragments(fragments []string, delimiter string) string {
	var whole strings.Builder
	for i, fragment := range fragments {
		if i == len(fragments)-1 {
			whole.WriteString(fragment)
		} else if whole.WriteString(ended(fragment)); delimiter != "" {
			whole.WriteString(ended(delimiter))
		}
	}
	return whole.String()
}

// unescaped reads \n, \t and their kin. Any other backslash is text.
func unescaped(text string) string {
	var plain strings.Builder
	for text != "" {
		char, _, rest, err := strconv.UnquoteChar(text, 0)
		if err != nil {
			char, rest = rune(text[0]), text[1:]
		}
		plain.WriteRune(char)
		text = rest
	}
	return plain.String()
}
