// Package batch gathers reads of one host, so that they share a round trip.
package batch

import (
	"cmp"
	"context"
	"strings"

	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// Reads are commands, each with what takes its result. The zero value is ready to use.
type Reads struct {
	commands []runner.Command
	readers  []func(runner.Result) error
}

// Add has read called with the command's result.
func (b *Reads) Add(command runner.Command, read func(runner.Result) error) {
	b.commands, b.readers = append(b.commands, command), append(b.readers, read)
}

// Ask stores what parse makes of the command's result.
func Ask[T any](b *Reads, into *T, command runner.Command, parse func(runner.Result) (T, error)) {
	b.Add(command, func(result runner.Result) (err error) {
		*into, err = parse(result)
		return err
	})
}

// Text stores the output of a command that must succeed.
func (b *Reads) Text(into *string, command runner.Command) {
	Ask(b, into, command, func(result runner.Result) (string, error) { return result.Stdout, runner.ExitError(command, result) })
}

// Answers adds to into what a script prints.
func (b *Reads) Answers(into Answers, command runner.Command) {
	b.Add(command, func(result runner.Result) error {
		into.Read(result.Stdout)
		return runner.ExitError(command, result)
	})
}

// Units stores the units' states under their names.
func (b *Reads) Units(into map[string]units.State, names ...string) {
	b.Add(units.Show(names...), func(result runner.Result) error {
		states, err := units.Parse(result, names...)
		for _, state := range states {
			into[state.Name] = state
		}
		return err
	})
}

// Run stops at the first result that is an error.
func (b *Reads) Run(ctx context.Context, h runner.Reader) error {
	results, err := h.ReadAll(ctx, b.commands...)
	for i := 0; err == nil && i < len(results); i++ {
		err = b.readers[i](results[i])
	}
	return err
}

// One is Ask for a single command.
func One[T any](ctx context.Context, h runner.Reader, command runner.Command, parse func(runner.Result) (T, error)) (parsed T, err error) {
	result, err := h.Read(ctx, command)
	if err != nil {
		return parsed, err
	}
	return parse(result)
}

// Output is Text for a single command.
func Output(ctx context.Context, h runner.Reader, command runner.Command) (string, error) {
	return One(ctx, h, command, func(result runner.Result) (string, error) { return result.Stdout, runner.ExitError(command, result) })
}

// Answers has the values that a script printed for each key, in lines of a key, a space and a value.
type Answers map[string][]string

// Read adds a script's output.
func (a Answers) Read(output string) {
	for line := range strings.Lines(output) {
		if key, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); text != "" {
			a[key] = append(a[key], text)
		}
	}
}

// One is a key's first value, or "".
func (a Answers) One(key string) string { return cmp.Or(a[key]...) }
