package command

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/report"
	"example.com/runner/runner"
)

var reportFormats = map[string]func(*report.Record, io.Writer) error{
	".html": (*report.Record).HTML, ".htm": (*report.Record).HTML, ".xml": (*report.Record).JUnit,
}

// withReports calls run, and then writes what --report asks for. It does so after an error too,
// so that an older report is never taken for this run's.
func (p *program) withReports(c *cli.Context, reporter report.Reporter, run func(events func(runner.Event)) error) error {
	paths := c.StringSlice("report")
	if len(paths) == 0 {
		return run(reporter.Event)
	}
	if listsOnly(c) {
		return diag.Hint(errors.New("--report needs a run"), "leave out --list-hosts, --list-tasks and --syntax-check")
	}
	for _, path := range paths {
		if err := checkReportPath(path); err != nil {
			return err
		}
	}
	record := report.NewRecord()
	err := run(func(e event.Event) {
		record.Event(e)
		reporter.Event(e)
	})
	title := strings.Join(append([]string{"runner", c.Command.Name}, c.Args().Slice()...), " ")
	record.End(p.keys.Masker().Text(title), err)
	for _, path := range paths {
		format := reportFormats[strings.ToLower(filepath.Ext(path))]
		problem := atomicfile.Replace(path, func(file *os.File) error {
			buffered := bufio.NewWriter(file)
			return errors.Join(format(record, buffered), buffered.Flush())
		})
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("write the report %s: %w", path, problem))
		}
	}
	return err
}

// checkReportPath finds out before the run what would otherwise lose its report.
func checkReportPath(path string) error {
	if reportFormats[strings.ToLower(filepath.Ext(path))] == nil {
		return diag.Hint(fmt.Errorf("--report cannot be %q", path), "name a file that ends in .html, or in .xml for JUnit")
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--report: %s is not a regular file", path)
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".report")
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return diag.Hint(fmt.Errorf("--report: cannot write in %s: %w", filepath.Dir(path), e.Err), "make the folder, or name another")
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
