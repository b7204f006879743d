package loadbalancer

import (
	"context"

	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// Needs lists what this family takes from outside.
func Needs() []needs.Part {
	return []needs.Part{needs.OfComponent("kube_vip", vipArgs.gather), needs.OfComponent("metallb_install", metalArgs.gather)}
}

func (a vipArgs) gather(ctx context.Context, h runner.Reader, l *needs.List, table versions.Table) error {
	s, err := vipTask{vipArgs: a, h: h, table: table}.settings(ctx, nil)
	if err == nil {
		l.AddImage(s.image, l.Own, true)
	}
	return err
}

func (a metalArgs) gather(ctx context.Context, h runner.Reader, l *needs.List, table versions.Table) error {
	version, err := table.Keep("metallb", a.Version, versions.Version{})
	if err != nil {
		return err
	}
	objects, err := fetchMetalLB(ctx, h, l.Source, version, false)
	images.Policy{}.Gather(l, objects, l.All)
	return err
}
