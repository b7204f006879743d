package accounts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type getentArgs struct {
	Database string `yaml:"database" required:"true" doc:"The database, such as passwd, group, hosts or services."`
	Key      string `yaml:"key" doc:"The entry to look up. Default: all."`
	Service  string `yaml:"service" doc:"Ask only this source, such as files."`
	Split    string `yaml:"split" doc:"What parts the fields. Default: a colon for accounts, otherwise blanks."`
	FailKey  bool   `yaml:"fail_key" default:"true" doc:"Fail if there is no such entry. Otherwise its value is null."`
}

func (a getentArgs) Validate() error { return hostcmd.CheckName("database", a.Database) }

const noSuchKey = 2

func planGetent(ctx context.Context, h runner.Reader, a getentArgs) (runner.Plan, error) {
	command := hostcmd.Line{"getent"}.Option("-s", a.Service).With("--", a.Database).If(a.Key != "", a.Key).Command()
	result, err := h.Read(ctx, command)
	if err != nil {
		return runner.Plan{}, err
	}
	entries := &runner.Dict{}
	plan := runner.Plan{Facts: value.NewDict("getent_"+a.Database, entries), BareFacts: true}
	if result.Exit == noSuchKey {
		missing := fmt.Errorf("%s has no entry %q", a.Database, a.Key)
		if a.FailKey {
			return plan, missing
		}
		entries.Set(a.Key, nil)
		plan.Values = value.NewDict("msg", missing.Error())
		return plan, nil
	}
	rows := map[string][][]string{}
	for _, line := range value.Lines(result.Stdout) {
		fields := a.fields(line)
		if len(fields) == 0 {
			continue
		}
		if strings.HasSuffix(a.Database, "shadow") && len(fields) > 1 && strings.Contains(fields[1], "$") {
			h.Secret(fields[1])
		}
		// A name that comes again, as a service does for each protocol, gets a list of its entries.
		name := fields[0]
		if rows[name] = append(rows[name], fields[1:]); len(rows[name]) == 1 {
			entries.Set(name, value.From(fields[1:]))
		} else {
			entries.Set(name, value.From(rows[name]))
		}
	}
	return plan, runner.ExitError(command, result)
}

func (a getentArgs) fields(line string) []string {
	switch {
	case a.Split != "":
		return strings.Split(line, a.Split)
	case slices.Contains([]string{"passwd", "shadow", "group", "gshadow"}, a.Database):
		return strings.Split(line, ":")
	}
	return strings.Fields(line)
}

// lookUp asks for entries of an account database; for all of them, without keys.
func lookUp(database string, keys ...string) runner.Command {
	return hostcmd.Line{"getent", "--", database}.With(keys...).Command()
}

// entriesIn reads lookUp's answer. A key that is missing is no error.
func entriesIn(result runner.Result, fields int) ([][]string, error) {
	if result.Exit != noSuchKey {
		if err := runner.ExitError(runner.Command{Args: []string{"getent"}}, result); err != nil {
			return nil, err
		}
	}
	var entries [][]string
	for _, line := range value.Lines(result.Stdout) {
		entry := strings.Split(line, ":")
		if len(entry) != fields {
			return nil, fmt.Errorf("getent gave %d fields for %s, not %d", len(entry), entry[0], fields)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// account is an entry of passwd.
type account struct {
	UID     int    `yaml:"uid"`
	GID     int    `yaml:"group"`
	Comment string `yaml:"comment"`
	Home    string `yaml:"home"`
	Shell   string `yaml:"shell"`
}

// accountIn is nil if there is no such user.
func accountIn(result runner.Result) (*account, error) {
	entries, err := entriesIn(result, 7)
	if len(entries) == 0 {
		return nil, err
	}
	e := entries[0]
	return &account{UID: id(e[2]), GID: id(e[3]), Comment: e[4], Home: e[5], Shell: e[6]}, nil
}

type group struct {
	name    string
	gid     int
	members []string
}

func groupsIn(result runner.Result) ([]group, error) {
	entries, err := entriesIn(result, 4)
	groups := make([]group, len(entries))
	for i, e := range entries {
		groups[i] = group{e[0], id(e[2]), strings.Split(e[3], ",")}
	}
	return groups, err
}

// id is -1, which nobody has, for a text that is no number.
func id(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return -1
	}
	return n
}

func idText(id *int) string {
	if id == nil {
		return ""
	}
	return strconv.Itoa(*id)
}
