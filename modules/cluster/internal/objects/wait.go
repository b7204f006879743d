package objects

import (
	"context"
	"errors"
	"time"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

type waitArgs struct {
	queryArgs
	State     string        `yaml:"state" default:"ready" choices:"ready,present,absent" doc:"What every selected object must be."`
	Condition *condition    `yaml:"condition" doc:"The condition that counts as ready."`
	Count     int           `yaml:"count" default:"1" doc:"How many objects there must be at least, unless state is absent."`
	Timeout   time.Duration `yaml:"timeout" default:"300" doc:"How many seconds to wait."`
}

func (a waitArgs) Validate() error {
	switch {
	case a.Condition != nil && a.State != "ready":
		return errors.New("condition goes only with state ready")
	case a.Count < 0:
		return errors.New("count is negative")
	}
	return a.check()
}

func planWait(_ context.Context, _ runner.Reader, a waitArgs, client *kubeapi.Client) (runner.Plan, error) {
	goal, atLeast := a.Condition.goal(), a.Count
	switch a.State {
	case "present":
		goal = func(*manifests.Object) error { return nil }
	case "absent":
		goal, atLeast = manifests.Gone, 0
	}
	names := &[]string{}
	wait := a.await(client, a.Timeout, atLeast, goal, func(objects []*manifests.Object) {
		*names = lists.Map(objects, (*manifests.Object).GetName)
	})
	return runner.Plan{Changes: []runner.Change{wait}, Values: map[string]any{"names": names}}, nil
}
