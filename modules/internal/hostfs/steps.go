package hostfs

import (
	"context"
	"slices"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/runner"
)

// steps are programs that run on many paths, in order and in one round trip, until one fails.
type steps struct{ script strings.Builder }

// add runs the program on all paths, a few hundred at a time. The words of after follow the paths.
func (s *steps) add(program, paths []string, after ...string) {
	for chunk := range slices.Chunk(paths, pathsPerCommand) {
		s.script.WriteString(transport.Quote(slices.Concat(program, chunk, after)...) + " || exit\n")
	}
}

// run may define shell functions for the steps. The dot at their end shows that all of them have arrived.
func (s *steps) run(ctx context.Context, h runner.Writer, functions string) error {
	return withRemedy(h.Do(ctx, runner.Command{Stdin: strings.NewReader(s.script.String() + "#."), Contained: true,
		Script: functions + `steps=$(cat) && case $steps in *'#.') ;; *) false;; esac || exit` + "\n" + Uninterrupted + `eval "$steps"`}))
}
