package loadbalancer

import (
	"context"

	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// Needs lists what this family takes from outside.
func Needs() []needs.Part {
	return []needs.Part{needs.Of("kube_vip", vipArgs.gather), needs.Of("metallb_install", metalArgs.gather)}
}

func (a vipArgs) gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	table, err := l.Table(ctx, h, a.tableArgs)
	if err != nil {
		return err
	}
	s, err := vipTask{vipArgs: a, h: h, table: table}.settings(ctx, nil)
	if err == nil {
		l.AddImage(s.image, l.Own, true)
	}
	return err
}

// refuseUnbundled is for a running image that is kept, which the inventory cannot tell.
func refuseUnbundled(ctx context.Context, h runner.Reader, image string) error {
	source, err := artifact.FromInventory(h)
	if err != nil {
		return err
	}
	return images.RefuseUnbundled(ctx, h, source, image)
}

func (a metalArgs) gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	table, err := l.Table(ctx, h, a.tableArgs)
	if err != nil {
		return err
	}
	version, err := table.Keep("metallb", a.Version, versions.Version{})
	if err != nil {
		return err
	}
	objects, err := fetchMetalLB(ctx, h, l.Source, version, false)
	images.Policy{}.Gather(l, objects, l.All)
	return err
}
