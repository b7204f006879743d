package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type userArgs struct {
	Name       string    `yaml:"name" aliases:"user" required:"true" doc:"The user."`
	State      string    `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the account exists."`
	UID        *int      `yaml:"uid" doc:"Its id."`
	NonUnique  bool      `yaml:"non_unique" doc:"Allow a uid that another user has."`
	Comment    *string   `yaml:"comment" doc:"Its description."`
	Group      string    `yaml:"group" doc:"Its primary group, by name or id."`
	Groups     *[]string `yaml:"groups" doc:"Its other groups. It leaves those that are not listed, unless append is set."`
	Append     bool      `yaml:"append" doc:"Only add it to groups."`
	Shell      string    `yaml:"shell" doc:"Its login shell."`
	Home       string    `yaml:"home" doc:"Its home folder."`
	CreateHome bool      `yaml:"create_home" aliases:"createhome" default:"true" doc:"Make the home folder if it is missing."`
	MoveHome   bool      `yaml:"move_home" doc:"Move the old home folder to a new home."`
	Skeleton   string    `yaml:"skeleton" doc:"The folder whose files a new home gets. Default: /etc/skel."`
	System     bool      `yaml:"system" doc:"Give a new user an id from the system's range."`
	shadowArgs
	Remove bool `yaml:"remove" doc:"With state absent, remove its home and mail too."`
	Force  bool `yaml:"force" doc:"With state absent, remove it even if it is logged in."`
}

func (a userArgs) Validate() error {
	switch {
	case a.Append && a.Groups == nil:
		return errors.New("append needs groups")
	case a.Home != "" && !path.IsAbs(a.Home):
		return fmt.Errorf("home %q is not absolute", a.Home)
	}
	return cmp.Or(hostcmd.CheckName("name", a.Name), a.check())
}

func (a userArgs) otherGroups() []string {
	var names []string
	if a.Groups != nil {
		for name := range strings.SplitSeq(strings.Join(*a.Groups, ","), ",") {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}

// userView is what the host knows of a user.
type userView struct {
	*account
	groups  []group
	shadow  shadow
	hasHome bool
}

func (v userView) group(nameOrID string) (group, bool) {
	i := slices.IndexFunc(v.groups, func(g group) bool { return g.name == nameOrID || strconv.Itoa(g.gid) == nameOrID })
	if i < 0 {
		return group{}, false
	}
	return v.groups[i], true
}

const hasHomeScript = `home=${2:-$(getent -- passwd "$1" | cut -d: -f6)}; [ -e "$home" ]`

func (a userArgs) read(ctx context.Context, h runner.Reader) (view userView, err error) {
	// A directory service may answer for a name and yet list nothing.
	named := lookUp("group", append(a.otherGroups(), cmp.Or(a.Group, a.Name))...)
	commands := []runner.Command{lookUp("passwd", a.Name), named, lookUp("group"), {Script: hasHomeScript, Args: []string{a.Name, a.Home}}}
	if a.needsShadow() {
		commands = append(commands, lookUp("shadow", a.Name))
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return view, err
	}
	if view.account, err = accountIn(results[0]); err != nil {
		return view, err
	}
	for _, result := range results[1:3] {
		groups, err := groupsIn(result)
		if err != nil {
			return view, err
		}
		view.groups = append(view.groups, groups...)
	}
	if view.hasHome = results[3].Exit == 0; a.needsShadow() && view.account != nil && a.State == "present" {
		view.shadow, err = shadowIn(results[4], a.Name)
	}
	return view, err
}

func planUser(ctx context.Context, h runner.Reader, a userArgs) (runner.Plan, error) {
	view, err := a.read(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	values := a.values(view)
	plan := runner.Plan{Values: values}
	switch {
	case a.State == "absent" && view.account != nil:
		plan.Add(hostcmd.Change("remove the user "+a.Name, hostcmd.Line{"userdel"}.If(a.Force, "-f").If(a.Remove, "-r").With(a.Name)...))
		return plan, nil
	case a.State == "absent":
		return plan, nil
	case view.account == nil:
		plan.Add(a.add(view)...)
	default:
		plan.Add(a.modify(view)...)
	}
	for _, name := range append(a.otherGroups(), a.Group) {
		if _, known := view.group(name); name != "" && !known {
			plan.Deferred = runner.Hint(fmt.Errorf("the group %s does not exist", name), "create it first, with the group module")
		}
	}
	plan.Add(a.changes(a.Name, view.account == nil, view.shadow)...)
	if last := len(plan.Changes) - 1; last >= 0 {
		plan.Changes[last] = thenRead(plan.Changes[last], func(ctx context.Context, h runner.Reader) error {
			after, err := a.read(ctx, h)
			if after.account != nil {
				values.Update(value.From(after.account).(*runner.Dict))
			}
			return err
		})
	}
	return plan, nil
}

func (a userArgs) values(view userView) *runner.Dict {
	values := value.NewDict("name", a.Name, "state", a.State)
	switch {
	case a.State == "absent":
		values.Update(value.NewDict("force", a.Force, "remove", a.Remove))
		return values
	case view.account == nil:
		values.Update(value.NewDict("system", a.System, "create_home", a.CreateHome))
	default:
		values.Update(value.NewDict("append", a.Append, "move_home", a.MoveHome))
		values.Update(value.From(view.account).(*runner.Dict))
	}
	if a.Groups != nil {
		values.Set("groups", strings.Join(a.otherGroups(), ","))
	}
	if a.Password != nil {
		values.Set("password", "NOT_LOGGING_PASSWORD")
	}
	return values
}

func (a userArgs) add(view userView) (changes []runner.Change) {
	if a.Home != "" && a.CreateHome && !view.hasHome {
		changes = append(changes, hostcmd.Change("make the folder above "+a.Home, "mkdir", "-p", "--", path.Dir(path.Clean(a.Home))))
	}
	_, nameTaken := view.group(a.Name)
	line := hostcmd.Line{"useradd"}.Option("-u", idText(a.UID)).If(a.NonUnique && a.UID != nil, "-o").
		Option("-g", a.Group).If(a.Group == "" && nameTaken, "-N").Option("-G", strings.Join(a.otherGroups(), ",")).
		Option("-d", a.Home).Option("-s", a.Shell).If(a.System, "-r").If(a.Password != nil, "-p", awaitsPassword)
	if a.Comment != nil {
		line = line.Option("-c", *a.Comment)
	}
	if a.CreateHome {
		line = line.With("-m").Option("-k", a.Skeleton)
	} else {
		line = line.With("-M")
	}
	return append(changes, hostcmd.Change("add the user "+a.Name, line.With(a.Name)...))
}

// A home gets its name only when it is whole and the user's own.
const makeHomeScript = `mkdir -p -- "${home%/*}/" && new=$(mktemp -d "${home%/*}/.runner-home.XXXXXX") || exit
trap 'rm -rf -- "$new"' EXIT
` + hostfs.Uninterrupted + `mask=$(sed -n 's/^UMASK[[:space:]]*//p' /etc/login.defs 2>/dev/null)
mode=$(sed -n 's/^HOME_MODE[[:space:]]*//p' /etc/login.defs 2>/dev/null)
mkdir -- "$new/${home##*/}" || exit
[ ! -d "$skeleton" ] || cp -RPp -- "$skeleton/." "$new/${home##*/}" || exit
chmod -- "${mode:-$(printf %o $((0777 & ~0${mask:-22})))}" "$new/${home##*/}" || exit
chown -hR -- "$name:" "$new/${home##*/}" && mv -- "$new/${home##*/}" "${home%/*}/" || exit
[ ! -e /sys/fs/selinux/enforce ] || restorecon -R -- "$home"`

func (a userArgs) modify(view userView) (changes []runner.Change) {
	line, before, after := hostcmd.Line{"usermod"}, "", ""
	set := func(what, option, have, want string) bool {
		if have != want {
			line, before, after = line.With(option, want), before+what+": "+have+"\n", after+what+": "+want+"\n"
		}
		return have != want
	}
	if a.UID != nil && set("uid", "-u", strconv.Itoa(view.UID), idText(a.UID)) {
		line = line.If(a.NonUnique, "-o")
	}
	if primary, known := view.group(a.Group); a.Group != "" && (!known || primary.gid != view.GID) {
		have, _ := view.group(strconv.Itoa(view.GID))
		set("group", "-g", have.name, a.Group)
	}
	if a.Groups != nil {
		have, want := a.memberships(view)
		if set("groups", "-G", strings.Join(have, ","), strings.Join(want, ",")) {
			line = line.If(a.Append, "-a") // which keeps a group that it has joined since it was read
		}
	}
	if a.Comment != nil {
		set("comment", "-c", view.Comment, *a.Comment)
	}
	set("shell", "-s", view.Shell, cmp.Or(a.Shell, view.Shell))
	home := cmp.Or(a.Home, view.Home)
	if set("home", "-d", view.Home, home) {
		line = line.If(a.MoveHome, "-m")
	}
	if before != after {
		change := hostcmd.Change("change the user "+a.Name, line.With(a.Name)...)
		change.Path, change.Before, change.After = a.Name, before, after
		changes = append(changes, change)
	}
	if a.CreateHome && !view.hasHome && path.IsAbs(home) {
		// usermod may just have moved it there.
		command := hostfs.Script(`[ ! -e "$home" ] || exit 0`+"\n"+makeHomeScript,
			hostfs.Vars{"name": a.Name, "home": path.Clean(home), "skeleton": cmp.Or(a.Skeleton, "/etc/skel")})
		changes = append(changes, runner.Change{Summary: "make " + home,
			Apply: func(ctx context.Context, h runner.Writer) error { return h.Do(ctx, command) }})
	}
	return changes
}

// memberships are the groups that list the user now, and those that should.
func (a userArgs) memberships(view userView) (have, want []string) {
	for _, g := range view.groups {
		if slices.Contains(g.members, a.Name) {
			have = append(have, g.name)
		}
	}
	if a.Append {
		want = slices.Clone(have)
	}
	for _, name := range a.otherGroups() {
		g, _ := view.group(name)
		want = append(want, cmp.Or(g.name, name))
	}
	slices.Sort(have)
	slices.Sort(want)
	return slices.Compact(have), slices.Compact(want)
}
