package prepare

import (
	"errors"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// survey gathers reads, so that they share one round trip.
type survey struct{ batch.Reads }

// requireRoot comes first, because without root much that exists looks absent.
func (s *survey) requireRoot() {
	s.Add(runner.Command{Args: []string{"id", "-u"}}, func(result runner.Result) error {
		if strings.TrimSpace(result.Stdout) != "0" {
			return runner.Hint(errors.New("this module needs root"), "set become: true")
		}
		return nil
	})
}

// answers runs a script that prints lines of a key, a space and a value.
func (s *survey) answers(into batch.Answers, script string, args ...string) {
	s.Answers(into, runner.Command{Script: script, Args: args})
}

func (s *survey) inspect(into files, query hostfs.Query) {
	s.Add(query.Command(), func(result runner.Result) (err error) {
		into[query.Path], err = query.Parse(result)
		return err
	})
}

// files reads the files, following links.
func (s *survey) files(into files, paths ...string) {
	for _, path := range paths {
		s.inspect(into, hostfs.ReadToEdit(path))
	}
}

// files has what was found at each path that was asked for.
type files map[string]hostfs.Info

func (f files) at(path string) hostfs.Info {
	if info, read := f[path]; read {
		return info
	}
	return hostfs.Info{Path: path, Kind: hostfs.Missing}
}
