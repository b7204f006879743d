package web

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// hostPath is the path that a file: URL names on the host. It is empty for any other URL.
func hostPath(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "file" || parsed.Host != "" && parsed.Host != "localhost" {
		return ""
	}
	return parsed.Path
}

// planCopy is get_url for a file: URL.
func (d download) planCopy(ctx context.Context, h runner.Reader) (runner.Plan, error) {
	src, query := hostPath(d.URL), destQuery(d.Dest, d.Attrs)
	query.Expand, query.Into = true, path.Base(src)
	queries := []hostfs.Query{query, hostfs.Hash(src), {Path: src, Follow: true, Hash: hostfs.SHA1}, {Path: src, Follow: true, Hash: d.algorithm}}
	if sums := hostPath(d.digest); sums != "" {
		queries = append(queries, hostfs.Read(sums))
	}
	infos, err := hostfs.Inspect(ctx, h, queries...)
	if err != nil {
		return runner.Plan{}, err
	}
	dest, source := infos[0], infos[1]
	d.values.Set("dest", dest.Path)
	plan := runner.Plan{Values: d.values, Deferred: cmp.Or(noParent(dest), d.Unknown(dest))}
	if source.Kind != hostfs.Regular {
		plan.Deferred = fmt.Errorf("%s is no file on the host", src)
	}
	if plan.Deferred != nil {
		return plan, nil
	}
	if len(infos) > 4 {
		if d.digest, err = artifact.FindDigest(infos[4].Content, path.Base(src), 2*d.algorithm.New().Size()); err != nil {
			return plan, fmt.Errorf("the checksum file %s: %w", infos[4].Path, err)
		}
	}
	if got := infos[3].Digest; d.digest != "" && !strings.EqualFold(d.digest, got) {
		return plan, fmt.Errorf("the checksum does not match: want %s, got %s", d.digest, got)
	}
	d.values.Set("checksum_src", infos[2].Digest)
	d.values.Set("msg", fmt.Sprintf("OK (%d bytes)", source.Size))
	return d.write(hostfs.HostFile(source), dest)
}
