package commands

import (
	"context"
	"errors"

	"example.com/runner/runner"
)

type pingArgs struct {
	Data string `yaml:"data" default:"pong" doc:"What to return. The word crash fails the task."`
}

func planPing(ctx context.Context, h runner.Reader, a pingArgs) (runner.Plan, error) {
	echo := runner.Command{Script: `printf %s "$1"`, Args: []string{a.Data}}
	result, err := h.Read(ctx, echo)
	if err != nil {
		return runner.Plan{}, err
	}
	if a.Data == "crash" {
		return runner.Plan{}, errors.New("boom")
	}
	return runner.Plan{Values: map[string]string{"ping": result.Stdout}}, runner.ExitError(echo, result)
}
