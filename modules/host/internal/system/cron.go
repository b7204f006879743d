package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

type cronArgs struct {
	Name         string `yaml:"name" required:"true" doc:"What tells the job from the others; with env, the variable."`
	Job          string `yaml:"job" aliases:"value" doc:"The command; with env, the value."`
	State        string `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the table has it."`
	User         string `yaml:"user" doc:"Whose job it is. Default: the task's user."`
	CronFile     string `yaml:"cron_file" doc:"A file in /etc/cron.d, or a whole path, to use in place of the user's table."`
	Minute       string `yaml:"minute" default:"*" doc:"The minutes to run at."`
	Hour         string `yaml:"hour" default:"*" doc:"The hours."`
	Day          string `yaml:"day" aliases:"dom" default:"*" doc:"The days of the month."`
	Month        string `yaml:"month" default:"*" doc:"The months."`
	Weekday      string `yaml:"weekday" aliases:"dow" default:"*" doc:"The days of the week."`
	SpecialTime  string `yaml:"special_time" choices:"reboot,hourly,daily,weekly,monthly,yearly,annually" doc:"A time by name, in place of those five."`
	Disabled     bool   `yaml:"disabled" doc:"Keep the job commented out."`
	Backup       bool   `yaml:"backup" doc:"Keep the old table in a private file in /tmp, which is returned as backup_file."`
	Env          bool   `yaml:"env" doc:"Set a variable for the table's jobs."`
	InsertAfter  string `yaml:"insertafter" doc:"With env, the variable that a new one follows. Default: it goes first."`
	InsertBefore string `yaml:"insertbefore" doc:"With env, the variable that a new one precedes."`
}

func (a cronArgs) times() []string { return []string{a.Minute, a.Hour, a.Day, a.Month, a.Weekday} }

func (a cronArgs) Validate() error {
	present := a.State == "present"
	switch {
	case present && a.Job == "" && !a.Env:
		return errors.New("state present needs a job")
	case present && a.CronFile != "" && a.User == "" && !a.Env:
		return errors.New("a job in a cron_file needs a user")
	case a.file() == "/etc/crontab":
		return errors.New("/etc/crontab belongs to the cron package; use a file in /etc/cron.d")
	case a.SpecialTime != "" && strings.Join(a.times(), "") != "*****":
		return errors.New("give special_time or the times, not both")
	case a.InsertAfter+a.InsertBefore != "" && (!a.Env || a.InsertAfter != "" && a.InsertBefore != ""):
		return errors.New("insertafter and insertbefore go with env, one at a time")
	case a.Env && strings.ContainsAny(a.Name, " \t="):
		return fmt.Errorf("%q is not the name of a variable", a.Name)
	case slices.ContainsFunc(a.times(), func(field string) bool { return len(strings.Fields(field)) != 1 }):
		return errors.New("each of the times must be one word, such as 5, */2 or 1,15")
	}
	return cmp.Or(hostcmd.CheckLines(a.Name, strings.TrimSpace(a.Job)), hostcmd.CheckName("user", cmp.Or(a.User, "root")))
}

func (a cronArgs) file() string {
	if a.CronFile == "" || path.IsAbs(a.CronFile) {
		return a.CronFile
	}
	return path.Join("/etc/cron.d", a.CronFile)
}

// cronMark is Ansible's, so that either tool finds the other's jobs.
const cronMark = "#Ansible: "

func (a cronArgs) entry() []string {
	job := strings.Trim(a.Job, "\r\n")
	if a.Env {
		return []string{a.Name + `="` + job + `"`}
	}
	words := hostcmd.Line(a.times())
	if a.SpecialTime != "" {
		words = hostcmd.Line{"@" + a.SpecialTime}
	}
	line := strings.Join(words.If(a.CronFile != "", a.User).With(job), " ")
	if a.Disabled {
		line = "#" + line
	}
	return []string{cronMark + a.Name, line}
}

func cronVariable(line string) string {
	if name, _, assigns := strings.Cut(line, "="); assigns && !strings.ContainsAny(name, " \t#") {
		return name
	}
	return ""
}

func (a cronArgs) edit(table string) (string, error) {
	lines, entry := value.Lines(table), a.entry()
	variable := func(name string) int {
		return slices.IndexFunc(lines, func(line string) bool { return cronVariable(line) == name })
	}
	find := func() int {
		if a.Env {
			return variable(a.Name)
		}
		return slices.Index(lines, entry[0])
	}
	at := find()
	for i := at; i >= 0; i = find() {
		lines = slices.Delete(lines, i, min(i+len(entry), len(lines)))
	}
	switch neighbour := a.InsertAfter + a.InsertBefore; {
	case a.State == "absent":
		return lists.Lines(lines), nil
	case at >= 0:
	case !a.Env:
		at = len(lines)
	case neighbour == "":
		at = 0
	case variable(neighbour) < 0:
		return "", fmt.Errorf("the table has no variable %s", neighbour)
	case a.InsertAfter != "":
		at = variable(neighbour) + 1
	default:
		at = variable(neighbour)
	}
	return lists.Lines(slices.Insert(lines, at, entry...)), nil
}

func (a cronArgs) values(table string) *runner.Dict {
	jobs, envs := []any{}, []any{}
	for _, line := range value.Lines(table) {
		if name, marked := strings.CutPrefix(line, cronMark); marked {
			jobs = append(jobs, name)
		} else if name := cronVariable(line); name != "" {
			envs = append(envs, name)
		}
	}
	values := value.NewDict("jobs", jobs, "envs", envs, "state", a.State)
	if a.CronFile != "" {
		values.Set("cron_file", a.CronFile)
	}
	return values
}

// Only root may name a user, even itself.
const crontabFunction = `[ "$user" != "$(id -un)" ] || user=
table() { LC_ALL=C crontab ${user:+-u "$user"} "$1"; }
`

const exitCrontabStale = 119

const writeCrontabScript = crontabFunction + `new=$(cat && echo .) || exit
[ "$(table -l 2>/dev/null | sha256sum)" = "$was  -" ] || exit 119
printf %s "${new%.}" | table -`

func planCron(ctx context.Context, h runner.Reader, a cronArgs) (runner.Plan, error) {
	if a.CronFile != "" {
		return a.planFile(ctx, h)
	}
	list := hostfs.Script(crontabFunction+"table -l", hostfs.Vars{"user": a.User})
	result, err := h.Read(ctx, list)
	switch {
	case err != nil:
		return runner.Plan{}, err
	case result.Exit == hostcmd.NotInstalled:
		return hostcmd.Lacking("crontab"), nil
	case strings.Contains(result.Stderr, "unknown"):
		return runner.Plan{Deferred: runner.ExitError(list, result)}, nil
	case result.Exit != 0 && !strings.Contains(result.Stderr, "no crontab") && !strings.Contains(result.Stderr, "No such file"):
		return runner.Plan{}, runner.ExitError(list, result)
	}
	table, err := a.edit(result.Stdout)
	values := a.values(table)
	plan := runner.Plan{Values: values}
	if err != nil || table == lists.Lines(value.Lines(result.Stdout)) {
		return plan, err
	}
	write := runner.Change{Summary: "write the crontab", Path: "crontab", Before: result.Stdout, After: table,
		Apply: func(ctx context.Context, h runner.Writer) error { return a.writeCrontab(ctx, h, result.Stdout, table) }}
	plan.Add(a.backingUp(write, result.Stdout, values))
	return plan, nil
}

func (a cronArgs) writeCrontab(ctx context.Context, h runner.Writer, old, table string) error {
	command := hostfs.Script(writeCrontabScript, hostfs.Vars{"user": a.User, "was": hostfs.SHA256.Sum(old)})
	command.Stdin = strings.NewReader(table)
	result, err := h.Exec(ctx, command)
	if err == nil && result.Exit == exitCrontabStale {
		return fmt.Errorf("the crontab was %w", runner.ErrStale)
	}
	return cmp.Or(err, runner.ExitError(command, result))
}

// backingUp keeps the copy out of /etc/cron.d, where some crons would run its jobs too.
func (a cronArgs) backingUp(change runner.Change, old string, values *runner.Dict) runner.Change {
	if !a.Backup {
		return change
	}
	apply := change.Apply
	change.Brief = false
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		command := runner.Command{Script: `copy=$(mktemp /tmp/crontabXXXXXX) && cat >"$copy" && printf %s "$copy"`, Stdin: strings.NewReader(old)}
		result, err := h.Exec(ctx, command)
		if err := cmp.Or(err, runner.ExitError(command, result)); err != nil {
			return err
		}
		values.Set("backup_file", result.Stdout)
		return apply(ctx, h)
	}
	return change
}

func (a cronArgs) planFile(ctx context.Context, h runner.Reader) (runner.Plan, error) {
	file, err := hostfs.ReadToEdit(a.file()).Ask(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	table, err := a.edit(file.Content)
	values := a.values(table)
	plan := runner.Plan{Values: values}
	if err != nil || table == lists.Lines(value.Lines(file.Content)) {
		return plan, err
	}
	edit := hostfs.Edit{File: hostfs.SystemFile(file), Text: a.edit, RemoveBlank: true}
	if plan.Changes, err = edit.ChangesTo(table, file); err == nil {
		plan.Changes[0] = a.backingUp(plan.Changes[0], file.Content, values)
	}
	return plan, err
}
