package files

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

type unarchiveArgs struct {
	Src       string `yaml:"src" required:"true" doc:"The archive, looked for under files/. With remote_src, a path on the host or a URL."`
	Dest      string `yaml:"dest" required:"true" doc:"The directory to unpack into. It must exist."`
	RemoteSrc bool   `yaml:"remote_src" doc:"src is on the host. It is still read by runner, once a run; creates spares that."`
	Copy      *bool  `yaml:"copy" doc:"The opposite of remote_src."`
	Creates   string `yaml:"creates" doc:"If this path exists, nothing is done."`
	Decrypt   bool   `yaml:"decrypt" default:"true" doc:"Decrypt a src that is a vault."`
	hostfs.Attrs
	Include       []string `yaml:"include" doc:"Unpack only the members that match these patterns."`
	Exclude       []string `yaml:"exclude" doc:"Leave out the members that match these patterns."`
	ExtraOpts     []string `yaml:"extra_opts" doc:"tar's --strip-components, --exclude and --no-same-owner, and members' names."`
	KeepNewer     bool     `yaml:"keep_newer" doc:"Leave a file alone that is newer than the archive's."`
	ListFiles     bool     `yaml:"list_files" doc:"Return the members' names as files."`
	ValidateCerts bool     `yaml:"validate_certs" default:"true" doc:"Check the certificate of an https src."`
}

func (a unarchiveArgs) selection() (selection, error) {
	s := selection{include: slices.Clone(a.Include), exclude: slices.Clone(a.Exclude)}
	err := s.addOptions(a.ExtraOpts)
	return s, err
}

func (a unarchiveArgs) Validate() error {
	_, err := a.selection()
	return cmp.Or(err, notEmpty("src", a.Src), notEmpty("dest", a.Dest))
}

func planUnarchive(ctx context.Context, h runner.Reader, a unarchiveArgs) (runner.Plan, error) {
	a.RemoteSrc = a.RemoteSrc || a.Copy != nil && !*a.Copy
	queries := []hostfs.Query{{Path: a.Dest, Expand: true, Follow: true, Attrs: a.Attrs, Extra: "printed user id -u"}}
	if a.Creates != "" {
		queries = append(queries, hostfs.Query{Path: a.Creates, Expand: true, Follow: true})
	}
	infos, err := hostfs.Inspect(ctx, h, queries...)
	if err != nil {
		return runner.Plan{}, err
	}
	dest, shown := infos[0], a.Src
	if a.isURL() {
		shown = httpclient.Redact(a.Src)
	}
	values := value.NewDict("dest", dest.Path, "src", shown)
	plan := runner.Plan{Values: values}
	switch {
	case a.Creates != "" && infos[1].Exists():
		values.Set("msg", "skipped, since "+a.Creates+" exists")
		return plan, nil
	case !dest.Exists():
		plan.Deferred = fmt.Errorf("dest %s must be an existing directory", dest.Path)
		return plan, nil
	case dest.Kind != hostfs.Directory:
		return plan, fmt.Errorf("dest %s is a %s, not a directory", dest.Path, dest.Kind)
	}
	hostfs.Describe(values, dest)
	archive, err := a.open(ctx, h)
	if err == nil {
		plan.Changes, err = a.changes(ctx, h, archive, dest, values)
	}
	if err != nil {
		err = fmt.Errorf("unpack %s: %w", shown, err)
	}
	if errors.Is(err, errNoSource) {
		return runner.Plan{Values: values, Deferred: err}, nil
	}
	plan.Deferred = a.Unknown(dest)
	return plan, err
}

func (a unarchiveArgs) changes(ctx context.Context, h runner.Reader, archive *openArchive, dest hostfs.Info, values *runner.Dict) ([]runner.Change, error) {
	chosen, err := a.selection()
	if err != nil {
		return nil, err
	}
	members, err := chosen.choose(archive.members)
	if err != nil {
		return nil, err
	}
	var names, paths []string
	var listed []any
	for _, m := range members {
		names, paths, listed = append(names, m.name), append(paths, path.Join(dest.Path, m.name)), append(listed, m.header.Name)
	}
	if a.ListFiles {
		values.Set("files", listed)
	}
	infos, err := hostfs.Survey(ctx, h, paths, true)
	if err != nil {
		return nil, err
	}
	missing, err := a.missing(members, infos, dest)
	if err != nil {
		return nil, err
	}
	setAttrs := func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		if a.Attrs == (hostfs.Attrs{}) {
			return nil, nil
		}
		return a.ChangesBelow(ctx, h, dest, names)
	}
	if len(missing) == 0 {
		return setAttrs(ctx, h)
	}
	change := runner.Change{Summary: fmt.Sprintf("unpack %d of %d members into %s", len(missing), len(members), dest.Path), Path: dest.Path}
	if len(missing) <= 1000 {
		for _, m := range missing {
			change.After += m.name + "\n"
		}
	}
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		// A zip names no owner; tar -o leaves its members to whoever unpacks them.
		if err := extract(ctx, h, archive, missing, dest.Path, chosen.ownUser || isZip(archive.bytes)); err != nil {
			return err
		}
		changes, err := setAttrs(ctx, h.Reader)
		if err != nil {
			return err
		}
		return hostfs.ApplyAll(ctx, h, changes)
	}
	return []runner.Change{change}, nil
}

// missing returns the members that are not in place, each with the mode that it should get.
func (a unarchiveArgs) missing(members []member, infos []hostfs.Info, dest hostfs.Info) ([]member, error) {
	var missing []member
	for i, m := range members {
		info, perm := infos[i], uint32(m.header.Mode&0o7777)
		if strings.TrimSpace(dest.Extra["user"]) != "0" {
			perm &= 0o777 &^ dest.Umask
		}
		perm, err := a.Mode.Apply(perm, m.header.Typeflag == tar.TypeDir, dest.Umask)
		if err != nil {
			return nil, err
		}
		inPlace := m.isAt(info) && (info.Kind != hostfs.Regular || a.Mode != "" || info.Perm == perm)
		if !inPlace && (!a.KeepNewer || !info.Exists() || !info.Modified.After(m.header.ModTime)) {
			m.header.Mode = int64(perm)
			missing = append(missing, m)
		}
	}
	return missing, nil
}

// extract relies on tar to unlink a file before it writes one, which spares a running program.
func extract(ctx context.Context, h runner.Writer, archive *openArchive, members []member, dest string, ownUser bool) error {
	packed, packing := io.Pipe()
	defer packed.Close()
	go func() { packing.CloseWithError(repack(archive.bytes, members, packing)) }()
	options := "-xpf"
	if ownUser {
		options = "-xpof"
	}
	return h.Do(ctx, runner.Command{Args: []string{"tar", options, "-", "-C", dest}, Stdin: packed})
}
