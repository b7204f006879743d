// Package status shows how a cluster is, and keeps the record of the runs that changed it.
package status

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"example.com/runner/internal/mask"
	"example.com/runner/internal/report"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{runner.NewModule("run_record",
		"Have the run noted in the cluster when it ends, if it has changed anything by then. runner status shows the notes.", planRecord)}
}

// Request is the flags of runner status.
type Request struct {
	Deadline, SnapshotAge time.Duration
	JSON                  bool
	Screen                report.Screen
}

var exitStatuses = map[report.Level]int{report.Fine: 0, report.Attention: 1, report.Fault: 2, report.Unknown: 3}

// Show is runner status, and returns its exit status. options needs a Vault, which masks the secrets.
func Show(ctx context.Context, w io.Writer, options runner.Options, request Request) (int, error) {
	seen, err := runSurvey(ctx, options, request.Deadline)
	if err != nil {
		return 0, err
	}
	// Masked before any of it is cut short.
	state := mask.Fields(options.Vault.Masker(), seen.judge(time.Now(), request.SnapshotAge))
	if request.JSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return exitStatuses[state.Health], encoder.Encode(state)
	}
	return exitStatuses[state.Health], state.overview().Write(w, request.Screen)
}

// closingTime is how long connections get to close in good order. One to a host that has gone silent would take far longer.
const closingTime = time.Second

// runSurvey has the engine log in to the hosts, as it does for any task.
func runSurvey(ctx context.Context, options runner.Options, deadline time.Duration) (*survey, error) {
	outcomes, ended := make(chan reading[*survey], 2), make(chan struct{})
	options.ReadOnly, options.Tags, options.SkipTags, options.Config.TaskTimeout = true, nil, nil, 0
	options.Modules = append(slices.Clone(options.Modules), runner.NewModule("cluster_status", "Reads the cluster.",
		func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
			seen, err := takeSurvey(ctx, h, deadline)
			outcomes <- reading[*survey]{seen, err}
			return runner.Plan{}, nil
		}))
	warnings, failure := options.Events, errors.New("the survey did not run")
	options.Events = func(e runner.Event) {
		if len(e.Errors) > 0 {
			failure = errors.New(e.Errors[0].Cause)
		} else if warnings != nil {
			warnings(e)
		}
	}
	go func() {
		defer close(ended)
		if _, err := runner.Run(ctx, options.WithAdHoc("localhost", "cluster_status", "")); err != nil {
			failure = err
		}
		outcomes <- reading[*survey]{err: failure}
	}()
	first := <-outcomes
	select {
	case <-ended:
	case <-time.After(closingTime):
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return first.value, first.err
}
