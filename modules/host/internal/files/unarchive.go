package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

type unarchiveArgs struct {
	Src       string `yaml:"src" required:"true" doc:"The archive, looked for under files/. With remote_src, a path on the host or a URL."`
	Dest      string `yaml:"dest" required:"true" doc:"The directory to unpack into. It must exist."`
	RemoteSrc bool   `yaml:"remote_src" doc:"src is on the host. What its GNU tar or unzip cannot unpack is read by runner, once a run; creates spares that."`
	Copy      *bool  `yaml:"copy" doc:"The opposite of remote_src."`
	Creates   string `yaml:"creates" doc:"If this path exists, nothing is done, unless an earlier run was interrupted."`
	Decrypt   bool   `yaml:"decrypt" default:"true" doc:"Decrypt a src that is a vault."`
	hostfs.Attrs
	Include       []string `yaml:"include" doc:"Unpack only the members that match these patterns."`
	Exclude       []string `yaml:"exclude" doc:"Leave out the members that match these patterns."`
	ExtraOpts     []string `yaml:"extra_opts" doc:"tar's --strip-components, --transform, --exclude and --no-same-owner, and members' names."`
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
		queries = append(queries, hostfs.Query{Path: a.Creates, Expand: true, Follow: true},
			hostfs.Query{Path: string(a.unfinishedIn(a.Dest)), Expand: true})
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
	u := unpacking{unarchiveArgs: a, dest: dest, interrupted: a.Creates != "" && infos[2].Exists()}
	switch {
	case a.Creates != "" && infos[1].Exists() && !u.interrupted:
		values.Set("msg", "skipped, since "+a.Creates+" exists")
		return plan, nil
	case !dest.Exists():
		plan.Deferred = fmt.Errorf("dest %s must be an existing directory", dest.Path)
		return plan, nil
	case dest.Kind != hostfs.Directory:
		return plan, fmt.Errorf("dest %s is a %s, not a directory", dest.Path, dest.Kind)
	}
	hostfs.Describe(values, dest)
	if plan.Changes, err = u.changes(ctx, h, values); err != nil {
		err = fmt.Errorf("unpack %s: %w", shown, err)
	}
	if errors.Is(err, errNoSource) {
		return runner.Plan{Values: values, Deferred: err}, nil
	}
	plan.Deferred = a.Unknown(dest)
	return plan, err
}

// unfinishedIn is for a task with creates, whose path may be there long before the last member.
func (a unarchiveArgs) unfinishedIn(dest string) hostfs.Unfinished {
	return hostfs.UnfinishedIn(dest, "unpack "+a.Creates)
}
