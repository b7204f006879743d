package runner

import (
	"context"
	"errors"

	"example.com/runner/internal/value"
)

type asyncStatusArgs struct {
	ID   string `yaml:"jid" required:"true" doc:"The ansible_job_id of a task of this run that has poll: 0."`
	Mode string `yaml:"mode" choices:"status,cleanup" default:"status" doc:"cleanup forgets the job."`
}

func planAsyncStatus(ctx context.Context, h Reader, a asyncStatusArgs) (Plan, error) {
	values := value.NewDict("ansible_job_id", a.ID, "started", true, "finished", true,
		"stdout", "", "stderr", "", "stdout_lines", []any{}, "stderr_lines", []any{})
	plan, jobs := Plan{Values: values}, &h.call.vars.run.jobs
	found, known := jobs.byID.Load(a.ID)
	if !known {
		return plan, Hint(errors.New("could not find job"), "only the jobs that this run started with \"poll: 0\" are known")
	}
	j := found.(*job)
	if a.Mode == "cleanup" {
		jobs.byID.Delete(a.ID)
		values.Update(value.NewDict("started", false, "finished", false, "erased", a.ID))
		return plan, nil
	}
	finished, err := j.refresh(ctx)
	if values.Set("finished", finished); !finished {
		return plan, err
	}
	j.seen.Store(true)
	if values.Update(j.outcome.values); !j.outcome.changed {
		return plan, j.outcome.err
	}
	plan.Add(Change{Summary: "finish the job", Opaque: true, Apply: func(context.Context, Writer) error { return j.outcome.err }})
	return plan, nil
}

// refresh has a detached job looked at now.
func (j *job) refresh(ctx context.Context) (finished bool, err error) {
	reply, asking := make(chan error, 1), j.asked
	if !j.detaches {
		asking = nil
		reply <- nil
	}
	for {
		select {
		case <-j.done:
			return true, nil
		default:
		}
		select {
		case asking <- reply:
			asking = nil
		case err := <-reply:
			return false, err
		case <-j.done:
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}
