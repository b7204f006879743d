package loadbalancer

import (
	"cmp"
	"context"

	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

func (a vipArgs) Gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	table, tableErr := l.Table(ctx, h, a.Versions)
	s, err := vipTask{vipArgs: a, h: h, table: table}.settings(ctx, nil)
	if err = cmp.Or(tableErr, err); err == nil {
		l.AddImage(s.image, l.Own, true)
	}
	return err
}

func (a metalArgs) Gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	table, tableErr := l.Table(ctx, h, a.Versions)
	version, err := table.Keep("metallb", a.Version, versions.Version{})
	if err := cmp.Or(tableErr, err); err != nil {
		return err
	}
	objects, err := fetchMetalLB(ctx, h, l.Source, version, false)
	images.Policy{}.Gather(l, objects, l.All)
	return err
}
