package web

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// spool keeps a whole body on the operator's machine, so that a cut one never reaches the host.
// Every byte is also written to also. A large one's nameless file goes when it is delivered, or collected.
func spool(body io.Reader, also io.Writer) (hostfs.Content, error) {
	body = io.TeeReader(body, also)
	start, err := io.ReadAll(io.LimitReader(body, hostfs.DiffLimit+1))
	if err != nil || len(start) <= hostfs.DiffLimit {
		return hostfs.Text(string(start)), err
	}
	file, err := hostfs.Spool()
	if err != nil {
		return hostfs.Content{}, err
	}
	digest := hostfs.SHA256.New()
	if _, err := io.Copy(io.MultiWriter(file, digest), io.MultiReader(bytes.NewReader(start), body)); err != nil {
		file.Close()
		return hostfs.Content{}, err
	}
	return hostfs.Content{SHA256: hostfs.Hex(digest), Open: func(context.Context, runner.Writer) (hostfs.Stream, error) {
		_, err := file.Seek(0, io.SeekStart)
		return hostfs.Stream{Reader: file}, err
	}}, nil
}

// fileName is the name that a server gives its answer. It never has a folder.
func fileName(response *http.Response) string {
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition"))
	for _, offered := range []string{parameters["filename"], response.Request.URL.Path} {
		if name := path.Base(offered); name != "." && name != ".." && name != "/" {
			return name
		}
	}
	return "index.html"
}

func destQuery(dest string, attrs hostfs.Attrs) hostfs.Query {
	return hostfs.Query{Path: dest, Follow: true, Attrs: attrs, Hash: hostfs.SHA256}
}

// fileIn describes the file that an answer goes to: dest, or one in it if it is a folder.
func fileIn(ctx context.Context, h runner.Reader, dest hostfs.Info, attrs hostfs.Attrs, response *http.Response) (hostfs.Info, error) {
	if dest.Kind != hostfs.Directory {
		return dest, nil
	}
	query := destQuery(path.Join(dest.Path, fileName(response)), attrs)
	query.Follow = false
	return query.Ask(ctx, h)
}

func noParent(dest hostfs.Info) error {
	if dest.Exists() || dest.ParentExists && dest.Path == hostfs.TrimSlashes(dest.Path) {
		return nil
	}
	return runner.Hint(fmt.Errorf("the directory %s does not exist", path.Dir(dest.Path)),
		"create it first, with the file module and state: directory")
}
