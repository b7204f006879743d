package kubeadm

import (
	"context"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// archives are the user's own, and those of a bundle that hold other images.
func (a installArgs) archives(ctx context.Context, h runner.Reader) ([]archive, error) {
	archives, err := readArchives(ctx, h, a.Images)
	if err != nil {
		return nil, err
	}
	bundle, err := a.Bundle(ctx, h)
	if bundle == nil || err != nil {
		return archives, err
	}
	bundled, err := bundle.ArchivesFor(ctx, h, a.Role == cluster.Server)
	for _, b := range bundled {
		if b.Image != "" && !holdsImage(archives, b.Image) {
			archives = append(archives, archive{path: b.Path, images: map[string]string{b.Image: b.Digest},
				fetch: func(ctx context.Context, h runner.Reader) (string, error) { return a.LocalCopy(ctx, h, b.File()) }})
		}
	}
	return archives, err
}

func holdsImage(archives []archive, name string) bool {
	return slices.ContainsFunc(archives, func(a archive) bool { return a.images[name] != "" })
}
