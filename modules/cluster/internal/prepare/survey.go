package prepare

import (
	"context"
	"errors"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// survey gathers reads, so that they share one round trip.
type survey struct {
	commands []runner.Command
	readers  []func(runner.Result) error
}

func ask[T any](s *survey, into *T, command runner.Command, parse func(runner.Result) (T, error)) {
	s.add(command, func(result runner.Result) (err error) {
		*into, err = parse(result)
		return err
	})
}

func (s *survey) add(command runner.Command, read func(runner.Result) error) {
	s.commands, s.readers = append(s.commands, command), append(s.readers, read)
}

// requireRoot comes first, because without root much that exists looks absent.
func (s *survey) requireRoot() {
	s.add(runner.Command{Args: []string{"id", "-u"}}, func(result runner.Result) error {
		if strings.TrimSpace(result.Stdout) != "0" {
			return runner.Hint(errors.New("this module needs root"), "set become: true")
		}
		return nil
	})
}

func (s *survey) kubernetes(into *cluster.Installations) {
	ask(s, into, cluster.DetectCommand(), cluster.ParseDetected)
}

func (s *survey) units(into map[string]units.State, names ...string) {
	s.add(units.Show(names...), func(result runner.Result) error {
		states, err := units.Parse(result, names...)
		for _, state := range states {
			into[state.Name] = state
		}
		return err
	})
}

// answers runs a script that prints lines of a key, a space and a value.
func (s *survey) answers(into answers, script string, args ...string) {
	command := runner.Command{Script: script, Args: args}
	s.add(command, func(result runner.Result) error {
		into.read(result.Stdout)
		return runner.ExitError(command, result)
	})
}

func (s *survey) inspect(into files, query hostfs.Query) {
	s.add(query.Command(), func(result runner.Result) (err error) {
		into[query.Path], err = query.Parse(result)
		return err
	})
}

// files reads the files, following links.
func (s *survey) files(into files, paths ...string) {
	for _, path := range paths {
		query := hostfs.Read(path)
		query.Hash = hostfs.SHA256
		s.inspect(into, query)
	}
}

func (s *survey) run(ctx context.Context, h runner.Reader) error {
	results, err := h.ReadAll(ctx, s.commands...)
	if err != nil {
		return err
	}
	for i, read := range s.readers {
		if err := read(results[i]); err != nil {
			return err
		}
	}
	return nil
}

// answers has the values that a script printed for each key.
type answers map[string][]string

func (a answers) read(output string) {
	for line := range strings.Lines(output) {
		if key, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); text != "" {
			a[key] = append(a[key], text)
		}
	}
}

func (a answers) one(key string) string {
	if len(a[key]) == 0 {
		return ""
	}
	return a[key][0]
}

// files has what was found at each path that was asked for.
type files map[string]hostfs.Info

func (f files) at(path string) hostfs.Info {
	if info, read := f[path]; read {
		return info
	}
	return hostfs.Info{Path: path, Kind: hostfs.Missing}
}
