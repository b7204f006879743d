package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type getURLArgs struct {
	Requesting
	Dest string `yaml:"dest" required:"true" doc:"The file to write, or a directory for a file that the server names."`
	hostfs.Attrs
	Checksum     string        `yaml:"checksum" doc:"ALGORITHM:DIGEST, or ALGORITHM:URL of a checksum file. A download that differs is not written."`
	Force        bool          `yaml:"force" doc:"Download even if the server has nothing newer than dest."`
	Timeout      time.Duration `yaml:"timeout" default:"10" doc:"How long the server may stay silent."`
	Backup       bool          `yaml:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
	TmpDest      string        `yaml:"tmp_dest" doc:"Makes no difference: the download is put together beside dest."`
	UnsafeWrites bool          `yaml:"unsafe_writes" doc:"Write in place where the file cannot be replaced in one step."`
}

func (a getURLArgs) checksum() (algorithm hostfs.Algorithm, digest string) {
	name, digest, _ := strings.Cut(a.Checksum, ":")
	return cmp.Or(hostfs.Algorithm(strings.ToLower(name)), hostfs.SHA256), strings.TrimSpace(digest)
}

func (a getURLArgs) Validate() error {
	algorithm, digest := a.checksum()
	switch {
	case a.Dest == "":
		return errors.New("dest is empty")
	case a.Checksum == "":
	case !algorithm.Known() || digest == "":
		return errors.New("checksum must start with md5, sha1, sha224, sha256, sha384 or sha512, and a colon")
	case !strings.Contains(digest, "://"):
		if _, err := artifact.FindDigest(digest, "", 2*algorithm.New().Size()); err != nil {
			return fmt.Errorf("%q is no %s digest", digest, algorithm)
		}
	}
	if hostPath(a.URL) == "" {
		return a.check()
	}
	if strings.Contains(digest, "://") && hostPath(digest) == "" {
		return errors.New("the checksum file of a file: URL must be on the host too")
	}
	return nil
}

// download is one run of get_url.
type download struct {
	getURLArgs
	session   *session
	algorithm hostfs.Algorithm
	digest    string // what the file must have; may be empty
	values    *runner.Dict
}

func planGetURL(ctx context.Context, h runner.Reader, a getURLArgs) (runner.Plan, error) {
	d := download{getURLArgs: a, values: value.NewDict("url", a.shownURL(), "elapsed", 0, "msg", "", "checksum_src", nil, "checksum_dest", nil)}
	d.algorithm, d.digest = a.checksum()
	if hostPath(a.URL) != "" {
		return d.planCopy(ctx, h)
	}
	query := destQuery(a.Dest, a.Attrs)
	query.Expand = true
	queries := []hostfs.Query{query}
	if d.algorithm != hostfs.SHA256 {
		query.Hash = d.algorithm
		queries = append(queries, query)
	}
	infos, err := hostfs.Inspect(ctx, h, queries...)
	if err != nil {
		return runner.Plan{}, err
	}
	dest, present := infos[0], infos[len(infos)-1].Digest
	d.values.Set("dest", dest.Path)
	plan := runner.Plan{Values: d.values, Deferred: cmp.Or(noParent(dest), a.Unknown(dest))}
	if plan.Deferred != nil {
		return plan, nil
	}
	if !dest.Exists() {
		// No answer could spare this change, so check mode need not download.
		plan.Add(runner.Change{Summary: "download " + httpclient.Brief(a.URL) + " to " + dest.Path, Apply: func(ctx context.Context, h runner.Writer) error {
			later, err := d.plan(ctx, h.Reader, dest, "")
			if err != nil {
				return err
			}
			return steps.Apply(ctx, h, later.Changes...)
		}})
		return plan, nil
	}
	if plan, err = d.plan(ctx, h, dest, present); err != nil {
		plan.Values = d.values
	}
	return plan, err
}

// plan asks the server, if it must. present is the digest of dest by the checksum's algorithm.
func (d download) plan(ctx context.Context, h runner.Reader, dest hostfs.Info, present string) (plan runner.Plan, err error) {
	defer func(start time.Time) {
		if d.values.Set("elapsed", secondsSince(start)); err != nil {
			d.values.Delete("msg")
			err = fmt.Errorf("download %s: %w", d.shownURL(), err)
		}
	}(time.Now())
	if d.session, err = d.newSession(ctx, h, httpclient.HostOptions{Stall: d.Timeout}); err != nil {
		return plan, err
	}
	if strings.Contains(d.digest, "://") {
		if d.digest, err = d.publishedDigest(ctx); err != nil {
			return plan, err
		}
	}
	keep := func(message string) (runner.Plan, error) {
		d.values.Set("msg", message)
		changes, err := d.Changes(dest)
		return hostfs.Described(d.values, dest, changes), err
	}
	if d.digest != "" && !d.Force && strings.EqualFold(d.digest, present) {
		return keep("file already exists")
	}
	var header http.Header
	if d.Force || d.digest != "" {
		header = http.Header{"Cache-Control": {"no-cache"}}
	} else if dest.Kind == hostfs.Regular {
		header = ifModifiedSince(dest)
	}
	runner.Progress(ctx, "downloading %s", httpclient.Brief(d.URL))
	response, err := d.session.send(ctx, http.MethodGet, d.URL, "", header)
	if err != nil {
		return plan, err
	}
	defer response.Body.Close()
	d.values.Set("status_code", response.StatusCode)
	switch {
	case response.StatusCode == http.StatusNotModified && header.Get("If-Modified-Since") != "":
		return keep("HTTP Error 304: Not Modified")
	case response.StatusCode != http.StatusOK:
		d.values.Set("response", fmt.Sprintf("HTTP Error %d: %s", response.StatusCode, http.StatusText(response.StatusCode)))
		return plan, httpclient.StatusError{Code: response.StatusCode, Status: response.Status}
	}
	return d.save(ctx, h, dest, response)
}

func (d download) save(ctx context.Context, h runner.Reader, dest hostfs.Info, response *http.Response) (runner.Plan, error) {
	body, err := d.session.body(response)
	if err != nil {
		return runner.Plan{}, err
	}
	sha1, md5, checked := hostfs.SHA1.New(), hostfs.MD5.New(), d.algorithm.New()
	content, err := spool(body, io.MultiWriter(sha1, md5, checked))
	if err != nil {
		return runner.Plan{}, err
	}
	if got := hostfs.Hex(checked); d.digest != "" && !strings.EqualFold(d.digest, got) {
		return runner.Plan{}, fmt.Errorf("the checksum does not match: want %s, got %s", d.digest, got)
	}
	if dest, err = fileIn(ctx, h, dest, d.Attrs, response); err != nil {
		return runner.Plan{}, err
	}
	d.values.Update(value.NewDict("dest", dest.Path, "checksum_src", hostfs.Hex(sha1), "md5sum", hostfs.Hex(md5),
		"msg", fmt.Sprintf("OK (%s bytes)", cmp.Or(response.Header.Get("Content-Length"), "unknown"))))
	return d.write(content, dest)
}

func (d download) write(content hostfs.Content, dest hostfs.Info) (runner.Plan, error) {
	file := hostfs.File{Content: content, Attrs: d.Attrs, UnsafeWrites: d.UnsafeWrites}
	if d.Backup && dest.Exists() && !file.Holds(dest) {
		file.Backup = hostfs.BackupPath(dest.Path)
		d.values.Set("backup_file", file.Backup)
	}
	changes, err := file.Changes(dest)
	return hostfs.Described(d.values, dest, changes), err
}

func (d download) publishedDigest(ctx context.Context) (string, error) {
	failed := func(err error) (string, error) {
		return "", fmt.Errorf("the checksum file %s: %w", httpclient.Redact(d.digest), err)
	}
	response, err := d.session.send(ctx, http.MethodGet, d.digest, "", nil)
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return failed(httpclient.StatusError{Code: response.StatusCode, Status: response.Status})
	}
	checksums, err := d.session.text(response)
	if err != nil {
		return failed(err)
	}
	address, err := url.Parse(d.URL)
	if err != nil {
		return failed(httpclient.Cause(err))
	}
	digest, err := artifact.FindDigest(checksums, path.Base(address.Path), 2*d.algorithm.New().Size())
	if err != nil {
		return failed(err)
	}
	return digest, nil
}
