package bundle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

type infoArgs struct {
	Source string `var:"artifact_source" required:"true" doc:"A folder, or a URL. A bundle on a server is named by the URL of its bundle.json."`
}

func (a infoArgs) source() artifact.Args { return artifact.Args{ArtifactSource: a.Source} }

func planInfo(ctx context.Context, h runner.Reader, a infoArgs) (runner.Plan, error) {
	manifest, err := a.source().Bundle(ctx, h)
	if a.source().HidesBundle(ctx, h) {
		h.Warn("artifact_source is a bundle on a server, but serves only as a mirror, without its images; end it with /%s", artifact.ManifestName)
	}
	return runner.Plan{Values: map[string]bool{"found": manifest != nil}}, err
}

type checkArgs struct {
	infoArgs
	AskHosts bool `yaml:"ask_hosts" default:"true" doc:"Read each host's architecture there. Otherwise its variable bundle_architectures says it."`
}

func planCheck(ctx context.Context, h runner.Reader, a checkArgs) (runner.Plan, error) {
	manifest, err := a.source().Bundle(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	} else if manifest == nil {
		return runner.Plan{}, fmt.Errorf("artifact_source has no %s, so it is no bundle", artifact.ManifestName)
	}
	architectures := declaredArchitectures
	if a.AskHosts {
		architectures = realArchitecture
	}
	l := needs.Checking(a.source(), manifest)
	faults := []error{gather(ctx, h, l, architectures)}
	for _, architecture := range l.All {
		if err := manifest.CheckArchitecture(architecture); err != nil {
			return runner.Plan{}, err // all else would follow from that
		}
	}
	files, lacking := compare(l, manifest)
	if len(lacking) > 0 {
		faults = append(faults, artifact.NotInBundle(strings.Join(lacking, ", ")))
	}
	for _, file := range files {
		faults = append(faults, a.source().CheckBundled(ctx, h, file))
	}
	return runner.Plan{}, errors.Join(faults...)
}

// compare gives the bundle's files that the run will use, and names what it lacks.
func compare(l *needs.List, m *artifact.Manifest) (files []artifact.File, lacking []string) {
	for _, path := range slices.Sorted(maps.Keys(l.Files)) {
		switch _, listed := m.Files[path]; {
		case listed && l.Files[path].ImagesFor == "":
			files = append(files, l.Files[path].File)
		case !listed && !l.Files[path].Optional:
			lacking = append(lacking, path)
		}
	}
	// A node gets every archive that suits it.
	for _, archive := range m.Archives {
		if slices.Contains(l.All, archive.Architecture) {
			files = append(files, archive.File())
		}
	}
	for image, serversOnly := range l.Images {
		if !m.Covers(image.Name, image.Architecture, serversOnly) {
			lacking = append(lacking, fmt.Sprintf("the image %s for %s", image.Name, image.Architecture))
		}
	}
	slices.Sort(lacking)
	return files, lacking
}
