package hostfs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/runner"
)

// Attrs are a path's properties beside its content. An empty one is left as it is.
// A module embeds Attrs in its arguments to take them all.
type Attrs struct {
	Mode       Mode   `yaml:"mode" doc:"Permissions, as \"0644\" or \"u=rw,go=r\"."`
	Owner      string `yaml:"owner" doc:"The owning user, by name or id."`
	Group      string `yaml:"group" doc:"The owning group, by name or id."`
	SEUser     string `yaml:"seuser" doc:"The user of the SELinux label. Labels are set only where SELinux is on."`
	SERole     string `yaml:"serole" doc:"The role of the SELinux label."`
	SEType     string `yaml:"setype" doc:"The type of the SELinux label."`
	SELevel    string `yaml:"selevel" doc:"The level of the SELinux label."`
	Attributes string `yaml:"attributes" aliases:"attr" doc:"Flags for chattr, as \"+i\", \"-i\" or \"=i\"."`
}

func (a Attrs) labelParts() []string { return []string{a.SEUser, a.SERole, a.SEType, a.SELevel} }

// hasMarks reports whether a has a label or flags, which a survey does not read.
func (a Attrs) hasMarks() bool { return a.Attributes != "" || cmp.Or(a.labelParts()...) != "" }

// lookUp is the part of a query's script that serves the comparison with a.
func (a Attrs) lookUp(vars Vars) (script string) {
	if _, err := strconv.Atoi(a.Owner); a.Owner != "" && err != nil {
		vars["owner"] = a.Owner
		script += `case ${status%/*} in */"$owner") ;; *) printed uid id -u -- "$owner" 2>/dev/null;; esac
`
	}
	if _, err := strconv.Atoi(a.Group); a.Group != "" && err != nil {
		vars["group"] = a.Group
		script += `find_group() {
	getent group -- "$group" 2>/dev/null || while IFS= read -r entry; do
		case $entry in "$group":*) printf '%s\n' "$entry"; break;; esac
	done </etc/group
}
case $status in */"$group") ;; *) printed group find_group;; esac
`
	}
	if cmp.Or(a.labelParts()...) != "" {
		script += `[ "$status" ] && [ -e /sys/fs/selinux/enforce ] && printed label stat ${follow:+-L} -c %C -- "$path"
`
	}
	if a.Attributes != "" {
		script += `[ "$status" ] && printed flags lsattr -d -- "$path"
`
	}
	return script
}

func (a Attrs) noteLookUp(info *Info, fields map[string]string) {
	info.userIDs, info.groupIDs = map[string]int{}, map[string]int{}
	if info.Exists() {
		info.userIDs[info.Owner], info.groupIDs[info.Group] = info.UID, info.GID
	}
	if uid, err := strconv.Atoi(strings.TrimSpace(fields["uid"])); err == nil {
		info.userIDs[a.Owner] = uid
	}
	if entry := strings.Split(fields["group"], ":"); len(entry) > 2 {
		if gid, err := strconv.Atoi(entry[2]); err == nil {
			info.groupIDs[a.Group] = gid
		}
	}
	info.label = strings.TrimSpace(fields["label"])
	flags, _, _ := strings.Cut(fields["flags"], " ")
	info.flags = strings.ReplaceAll(flags, "-", "")
}

func idOf(name string, known map[string]int) (int, bool) {
	if id, err := strconv.Atoi(name); err == nil {
		return id, true
	}
	id, found := known[name]
	return id, found
}

// IDs are the numbers of the owner and the group, or -1 for one that the host lacks. info answers a query with a.
func (a Attrs) IDs(info Info) (uid, gid int) {
	uid, hasUser := idOf(a.Owner, info.userIDs)
	gid, hasGroup := idOf(a.Group, info.groupIDs)
	if !hasUser || a.Owner == "" {
		uid = -1
	}
	if !hasGroup || a.Group == "" {
		gid = -1
	}
	return uid, gid
}

// Unknown names the owner or group that the host does not have, if any. info answers a query with a.
func (a Attrs) Unknown(info Info) error {
	if _, found := idOf(a.Owner, info.userIDs); a.Owner != "" && !found {
		return runner.Hint(fmt.Errorf("the user %s does not exist", a.Owner), "create the user first, or give a numeric id")
	}
	if _, found := idOf(a.Group, info.groupIDs); a.Group != "" && !found {
		return runner.Hint(fmt.Errorf("the group %s does not exist", a.Group), "create the group first, or give a numeric id")
	}
	return nil
}

// difference is one attribute that is not as wanted.
type difference struct{ name, before, after string }

// differences compares a with an existing path, and also returns the permissions it should have.
func (a Attrs) differences(info Info) (found []difference, perm uint32, err error) {
	if perm, err = a.Mode.Apply(info.Perm, info.Kind == Directory, info.Umask); err != nil {
		return nil, 0, err
	}
	if perm != info.Perm && info.Kind != Symlink {
		found = append(found, difference{"mode", string(Octal(info.Perm)), string(Octal(perm))})
	}
	if uid, known := idOf(a.Owner, info.userIDs); a.Owner != "" && (!known || uid != info.UID) {
		found = append(found, difference{"owner", cmp.Or(info.Owner, strconv.Itoa(info.UID)), a.Owner})
	}
	if gid, known := idOf(a.Group, info.groupIDs); a.Group != "" && (!known || gid != info.GID) {
		found = append(found, difference{"group", cmp.Or(info.Group, strconv.Itoa(info.GID)), a.Group})
	}
	if label := strings.SplitN(info.label, ":", 4); len(label) == 4 {
		for i, part := range a.labelParts() {
			label[i] = cmp.Or(part, label[i])
		}
		if wanted := strings.Join(label, ":"); wanted != info.label {
			found = append(found, difference{"label", info.label, wanted})
		}
	}
	if a.Attributes != "" && info.Kind != Symlink && !flagsHold(a.flagChange(), info.flags) {
		found = append(found, difference{"attributes", info.flags, a.flagChange()})
	}
	return found, perm, nil
}

func (a Attrs) flagChange() string {
	if a.Attributes == "" || strings.ContainsAny(a.Attributes[:1], "+-=") {
		return a.Attributes
	}
	return "=" + a.Attributes
}

func flagsHold(change, flags string) bool {
	for _, flag := range change[1:] {
		if strings.ContainsRune(flags, flag) == (change[0] == '-') {
			return false
		}
	}
	// ext4 sets e by itself.
	return change[0] != '=' || strings.Trim(flags, change[1:]+"e") == ""
}

// chown clears the setuid bit, so chmod comes after it.
const attrFunctions = `set_access() {
	[ -z "$owner" ] || chown -h -- "$owner" "$1" || exit
	[ -z "$mode" ] || chmod -- "$mode" "$1" || exit
}
set_marks() {
	if [ "$seuser$serole$setype$selevel" ] && [ -e /sys/fs/selinux/enforce ]; then
		chcon -h ${seuser:+-u "$seuser"} ${serole:+-r "$serole"} ${setype:+-t "$setype"} ${selevel:+-l "$selevel"} -- "$1" || exit
	fi
	[ -z "$flags" ] || case $1 in /*) chattr "$flags" "$1";; *) chattr "$flags" "./$1";; esac || exit
}
`

// vars are the inputs of attrFunctions.
func (a Attrs) vars(path string, perm uint32) Vars {
	owner := a.Owner
	if a.Group != "" {
		owner += ":" + a.Group
	}
	return Vars{"path": path, "mode": fiveDigits(perm), "owner": owner, "flags": a.flagChange(),
		"seuser": a.SEUser, "serole": a.SERole, "setype": a.SEType, "selevel": a.SELevel}
}

// fiveDigits is a mode for chmod. With fewer, GNU's keeps a folder's setgid bit.
func fiveDigits(perm uint32) string { return fmt.Sprintf("%05o", perm) }

func (a Attrs) ownersHold(info Info) bool {
	found, _, _ := Attrs{Owner: a.Owner, Group: a.Group}.differences(info) // only a mode can be wrong
	return len(found) == 0
}

// Changes gives an existing path the attributes. info answers a query with a.
func (a Attrs) Changes(info Info) ([]runner.Change, error) {
	found, perm, err := a.differences(info)
	if len(found) == 0 {
		return nil, err
	}
	change := runner.Change{Path: info.Path, Brief: true}
	var names []string
	for _, d := range found {
		names = append(names, d.name)
		change.Before += d.name + ": " + d.before + "\n"
		change.After += d.name + ": " + d.after + "\n"
	}
	change.Summary = fmt.Sprintf("set the %s of %s", strings.Join(names, " and "), info.Path)
	vars := a.vars(info.Path, perm)
	if !slices.Contains(names, "owner") && !slices.Contains(names, "group") {
		vars["owner"] = ""
	}
	if info.Kind == Symlink {
		vars["flags"] = ""
	}
	if info.Kind == Symlink || !slices.Contains(names, "mode") && (a.Mode == "" || vars["owner"] == "") {
		vars["mode"] = ""
	}
	script := `set_access "$path"; set_marks "$path"`
	if strings.HasPrefix(a.Attributes, "-") {
		script = `set_marks "$path"; set_access "$path"` // an immutable file takes no other change
	}
	change.Apply = run(Uninterrupted+attrFunctions+script, vars)
	return []runner.Change{change}, nil
}

// Uninterrupted begins a script whose short steps belong together, so that a lost connection does not part them.
const Uninterrupted = "trap '' HUP INT TERM PIPE\n"

func run(script string, vars Vars) func(context.Context, runner.Writer) error {
	return func(ctx context.Context, h runner.Writer) error {
		command := Script(script, vars)
		command.Contained = true
		return withRemedy(h.Do(ctx, command))
	}
}
