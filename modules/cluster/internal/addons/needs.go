package addons

import (
	"context"
	"errors"
	"slices"

	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/runner"
)

func (a addonsArgs) Gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	chosen, err := a.choose(catalog(h.PlaybookPath(a.Folder)), l.All)
	if err != nil {
		return err
	}
	var findings []error
	for _, name := range chosen.graph.order {
		if one := chosen.addons[name]; one.applies() {
			findings = append(findings, about(name, one.gather(ctx, h, l)))
		}
	}
	return errors.Join(findings...)
}

func (a *addon) gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	objects, err := a.plainObjects(ctx, h, l.Source)
	if err != nil {
		return err
	}
	if a.definition.Chart != nil {
		rendered, err := a.install(l.Source).Gather(ctx, h, l)
		if err != nil {
			return err
		}
		objects = append(objects, rendered...)
	}
	a.images.Gather(l, objects, slices.DeleteFunc(slices.Clone(l.All), func(architecture string) bool {
		alone := facts{Architectures: []string{architecture}}
		return lacking(a.Architectures, alone).If || lacking(a.definition.Architectures, alone).If
	}))
	if slices.ContainsFunc(a.definition.Manifests, func(m manifestSource) bool { return m.Kustomization != "" }) {
		l.Lacks("whatever the kustomization of the addon %s takes from a URL: keep that in its folder", a.Name)
	}
	return nil
}
