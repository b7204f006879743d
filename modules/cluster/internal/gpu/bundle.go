package gpu

import (
	"context"
	"errors"
	"net/url"

	outside "example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

func (a prepareArgs) Gather(_ context.Context, _ runner.Reader, l *outside.List) error {
	packages := "NVIDIA's container toolkit"
	if a.Setup {
		packages = "NVIDIA's driver, Fabric Manager and container toolkit"
	}
	l.Lacks("the packages of %s, for hosts without them: set gpu_repository to a mirror, or to none", packages)
	return nil
}

// refuseUpstream keeps a run that has a bundle from NVIDIA's own site.
func (a prepareArgs) refuseUpstream(ctx context.Context, h runner.Reader) error {
	if address, err := url.Parse(a.Repository); err != nil || address.Host != "developer.download.nvidia.com" {
		return err
	}
	if bundle, err := (artifact.Args{ArtifactSource: a.ArtifactSource}).Bundle(ctx, h); bundle == nil || err != nil {
		return err
	}
	return runner.Hint(errors.New("the host needs NVIDIA's packages, which a bundle does not hold"),
		"set gpu_repository to a mirror, or to none if the host's own sources have them")
}
