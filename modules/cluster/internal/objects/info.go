package objects

import (
	"context"
	"errors"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

type infoArgs struct {
	queryArgs
	waitingArgs
}

func (a infoArgs) Validate() error { return errors.Join(a.queryArgs.check(), a.waitingArgs.check()) }

type infoValues struct {
	APIFound  bool             `yaml:"api_found"`
	Resources []map[string]any `yaml:"resources"`
}

func (v *infoValues) set(h runner.Reader, objects []*manifests.Object) {
	manifests.Mask(h, objects...)
	v.APIFound, v.Resources = v.APIFound || len(objects) > 0, []map[string]any{}
	for _, o := range objects {
		v.Resources = append(v.Resources, o.Object)
	}
}

func planInfo(ctx context.Context, h runner.Reader, a infoArgs, client *kubeapi.Client) (runner.Plan, error) {
	objects, err := a.find(ctx, client, client.Catalog())
	if err != nil && !errors.Is(err, errNotServed) {
		return runner.Plan{}, kubeapi.Explain(err, "read %s", a.subject())
	}
	values := &infoValues{APIFound: err == nil}
	values.set(h, objects)
	plan := runner.Plan{Values: values}
	if a.Wait {
		plan.Add(a.await(client, a.WaitTimeout, 1, a.WaitCondition.goal(), func(objects []*manifests.Object) { values.set(h, objects) }))
	}
	return plan, nil
}
