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
		return asLines(lines), nil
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
	return asLines(slices.Insert(lines, at, entry...)), nil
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
const crontabScript = `if [ -z "$1" ] || [ "$1" = "$(id -un)" ]; then LC_ALL=C crontab "$2"; else LC_ALL=C crontab -u "$1" "$2"; fi`

func planCron(ctx context.Context, h runner.Reader, a cronArgs) (runner.Plan, error) {
	if a.CronFile != "" {
		return a.planFile(ctx, h)
	}
	list := runner.Command{Script: crontabScript, Args: []string{a.User, "-l"}}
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
	plan := runner.Plan{Values: a.values(table)}
	if err == nil && table != asLines(value.Lines(result.Stdout)) {
		plan.Add(runner.Change{Summary: "write the crontab", Path: "crontab", Before: result.Stdout, After: table,
			Apply: func(ctx context.Context, h runner.Writer) error {
				return h.Do(ctx, runner.Command{Script: crontabScript, Args: []string{a.User, "-"}, Stdin: strings.NewReader(table)})
			}})
	}
	return plan, err
}

func (a cronArgs) planFile(ctx context.Context, h runner.Reader) (plan runner.Plan, err error) {
	file, err := hostfs.ReadToEdit(a.file()).Ask(ctx, h)
	if err != nil {
		return plan, err
	}
	table, err := a.edit(file.Content)
	if plan.Values = a.values(table); err != nil || table == asLines(value.Lines(file.Content)) {
		return plan, err
	}
	plan.Changes, err = hostfs.RewriteOrRemove(file, table)
	return plan, err
}
