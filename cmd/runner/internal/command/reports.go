package command

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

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
		var content bytes.Buffer
		problem := reportFormats[strings.ToLower(filepath.Ext(path))](record, &content)
		if problem == nil {
			problem = replaceFile(path, content.Bytes())
		}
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

// replaceFile leaves either the old content or the new, which only its owner can read.
func replaceFile(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".report")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
