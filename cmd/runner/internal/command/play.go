package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/origin"
	"example.com/runner/internal/event"
	"example.com/runner/internal/report"
	"example.com/runner/runner"
)

func (p *program) playCommand() *cli.Command {
	return &cli.Command{
		Name:            "play",
		Usage:           "run playbooks",
		UsageText:       "runner play PLAYBOOK... [-i INVENTORY] [flags, before or after the playbooks]",
		Description:     "Exit status: 0 done, 2 a host failed or was refused, 3 a rollout stopped with nodes left,\n4 a host was unreachable or the input is wrong.",
		Flags:           append(playFlags(), toggle("version", "print the version")),
		HideHelpCommand: true,
		Action:          p.playAndReport,
	}
}

func (p *program) playAndReport(c *cli.Context) error {
	if c.Bool("version") {
		_, err := fmt.Println(version())
		return err
	}
	reporter := newReporter(c, runOutput(p.console.interrupt))
	err := p.play(c, reporter)
	if lines, ok := reporter.(*report.JSON); ok && err != nil {
		lines.Error(err)
	}
	return errors.Join(err, reporter.Close())
}

func listsOnly(c *cli.Context) bool {
	return c.Bool("list-hosts") || c.Bool("list-tasks") || c.Bool("list-tags") || c.Bool("syntax-check")
}

func newReporter(c *cli.Context, output io.Writer) report.Reporter {
	switch {
	case c.String("output") == "json":
		return report.NewJSON(output)
	case listsOnly(c): // only warnings are left to report, and they are no part of the list
		return report.NewText(os.Stderr, report.Options{Color: colorful(os.Stderr)})
	}
	options := report.Options{Verbosity: c.Count("verbose"), Color: colorful(os.Stdout), Answers: c.Command.Name == "exec"}
	if drawable(os.Stdout) {
		options.Size = windowSize
	}
	return report.NewText(output, options)
}

func (p *program) play(c *cli.Context, reporter report.Reporter) error {
	return p.withReports(c, reporter, func(events func(runner.Event)) error { return p.run(c, reporter, events) })
}

func (p *program) run(c *cli.Context, reporter report.Reporter, events func(runner.Event)) error {
	options, err := playOptions(c)
	if err != nil {
		return err
	}
	for _, playbook := range options.Playbooks {
		if err := origin.CheckMigrated(filepath.Dir(playbook)); err != nil {
			return err
		}
	}
	options.Modules, options.Guard, options.Events = p.Modules, p.Guard(c.Bool("allow-quorum-loss")), events
	options.OnlyFailedValues = c.String("output") != "json" && c.Count("verbose") == 0 && c.Command.Name != "exec"
	resume := reporter.Pause() // it may ask for passwords
	err = p.loadProject(c, &options)
	if resume(); err != nil {
		return err
	}
	if len(options.Inventory.Hosts("all")) == 0 && !c.Bool("syntax-check") {
		cause := "the inventory lists no hosts"
		if len(options.Config.Inventory) == 0 {
			cause = "no inventory is given with -i"
		}
		events(event.Event{Kind: event.Warning, Time: time.Now(), Message: cause + ", so the only host is localhost"})
	}
	if listsOnly(c) {
		return list(c, options, reporter)
	}
	ask := func(ctx context.Context, question string, secret bool) (string, error) {
		defer reporter.Pause()()
		return p.console.ask(ctx, question, secret)
	}
	if isTerminal(os.Stdin) {
		options.Ask = ask
	}
	if err := loginPasswords(c, &options, ask); err != nil {
		return err
	}
	defer explainSlowStop(c.Context, reporter)()
	options.Interrupt, options.Command = c.Done(), shownCommand(os.Args, options.ExtraVars)
	summary, err := runner.Run(context.WithoutCancel(c.Context), options)
	p.status = summary.ExitStatus
	return err
}

// explainSlowStop speaks up if the run outlasts its interruption by a second, until done is called.
func explainSlowStop(ctx context.Context, reporter report.Reporter) (done func()) {
	ended := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case <-ctx.Done():
		case <-ended:
			return
		}
		select {
		case now := <-time.After(time.Second):
			reporter.Event(event.Event{Kind: event.Notice, Time: now, Message: "letting running changes finish; interrupt again to quit at once"})
		case <-ended:
		}
	})
	return func() {
		close(ended)
		watching.Wait()
	}
}

func list(c *cli.Context, options runner.Options, reporter report.Reporter) error {
	outlines, err := runner.Inspect(options).Outline()
	if err != nil {
		return err
	}
	plays := make([]report.Play, len(outlines))
	for i, outline := range outlines {
		plays[i] = report.Play{Name: outline.Name, Pattern: outline.Pattern, Tags: outline.Tags}
		if c.Bool("list-hosts") {
			plays[i].Hosts = append([]string{}, outline.Hosts...)
		}
		if c.Bool("list-tasks") {
			plays[i].Tasks = make([]report.Task, len(outline.Tasks))
			for j, task := range outline.Tasks {
				plays[i].Tasks[j] = report.Task{Name: task.Name, Tags: task.Tags}
			}
		}
		if c.Bool("list-tags") {
			all := []string{}
			for _, task := range outline.Tasks {
				all = append(all, task.Tags...)
			}
			slices.Sort(all)
			plays[i].TaskTags = slices.Compact(all)
		}
	}
	if lines, ok := reporter.(*report.JSON); ok {
		lines.Outline(plays)
		return nil
	}
	if c.Bool("list-hosts") || c.Bool("list-tasks") || c.Bool("list-tags") {
		return report.Outline(os.Stdout, plays, colorful(os.Stdout))
	}
	_, err = fmt.Printf("%s: no problems found\n", report.Printable(options.Vault.Masker().Text(strings.Join(options.Playbooks, ", "))))
	return err
}

// harmlessVars is a file of variables, or plain values of those that steer a rollout.
var harmlessVars = regexp.MustCompile(`^(@.*|(((cilium_)?version|serial|(rollout|rollback|drain|reboot|upgrade)_[a-z_]+)=[\w.:+/%-]*( +|$))+)$`)

// shownCommand leaves out every other extra variable: it may be a secret that no task has read yet, and so is not masked.
func shownCommand(args, extraVars []string) []string {
	shown := slices.Clone(args)
	for i, arg := range args {
		hidden := ""
		for _, vars := range extraVars {
			if len(vars) > len(hidden) && strings.HasSuffix(arg, vars) && !harmlessVars.MatchString(vars) {
				hidden, shown[i] = vars, strings.TrimSuffix(arg, vars)+"AS_BEFORE"
			}
		}
	}
	return shown
}
