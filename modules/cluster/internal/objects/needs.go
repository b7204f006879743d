package objects

import (
	"context"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/runner"
)

func (a releaseArgs) Gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	values, err := a.values(h)
	if err != nil || a.State == "absent" {
		return err
	}
	h.Secret(a.RepoPassword)
	objects, err := helm.Deployment{Name: a.Name, Namespace: a.Namespace, Source: a.source(), Values: values}.Gather(ctx, h, l)
	images.Policy{}.Gather(l, objects, l.All)
	return err
}
