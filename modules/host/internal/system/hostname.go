package system

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/hostname"
	"example.com/runner/runner"
)

type hostnameArgs struct {
	Name string `yaml:"name" required:"true" doc:"The name, short or full."`
	Use  string `yaml:"use" choices:"alpine,debian,generic,redhat,sles,systemd" doc:"Makes no difference: /etc/hostname and the kernel are always set."`
}

var validHostname = regexp.MustCompile(`^\w[\w.-]*$`)

func (a hostnameArgs) Validate() error {
	if !validHostname.MatchString(a.Name) || len(a.Name) > hostname.Longest {
		return runner.Hint(fmt.Errorf("%q is not a host's name", a.Name), "use at most 64 letters, digits, '-' and '.'")
	}
	return nil
}

func planHostname(ctx context.Context, h runner.Reader, a hostnameArgs) (runner.Plan, error) {
	query, uname := hostfs.ReadToEdit(hostname.File), runner.Command{Args: []string{"uname", "-n"}}
	results, err := h.ReadAll(ctx, query.Command(), uname, runner.Command{Args: []string{"grep", "-v", "^#", "/etc/hosts"}})
	if err != nil {
		return runner.Plan{}, err
	}
	info, err := query.Parse(results[0])
	if err := cmp.Or(err, runner.ExitError(uname, results[1])); err != nil {
		return runner.Plan{}, err
	}
	short, _, _ := strings.Cut(a.Name, ".")
	full := fullName(a.Name, results[2].Stdout)
	_, domain, _ := strings.Cut(full, ".")
	plan := runner.Plan{Values: value.NewDict("name", a.Name), Facts: value.NewDict("hostname", short, "nodename", a.Name, "fqdn", full, "domain", domain)}
	if hostname.Static(info.Content) != a.Name {
		file := hostfs.File{Path: info.Path, Content: hostfs.Text(a.Name + "\n"), UnsafeWrites: true} // containers mount it
		if plan.Changes, err = file.Changes(info); err != nil {
			return plan, err
		}
	}
	if running := strings.TrimSpace(results[1].Stdout); running != a.Name {
		plan.Add(runner.Change{Summary: "rename " + running + " to " + a.Name,
			Apply: func(ctx context.Context, h runner.Writer) error { return h.Do(ctx, hostname.Rename(a.Name)) }})
	}
	return plan, nil
}

// fullName is the first name with a dot on the line of /etc/hosts that has the name, or else the name.
func fullName(name, hosts string) string {
	for line := range strings.Lines(hosts) {
		line, _, _ = strings.Cut(line, "#")
		if names := strings.Fields(line); slices.Contains(names, name) {
			return append(keep(names[1:], func(n string) bool { return strings.Contains(n, ".") }), name)[0]
		}
	}
	return name
}
