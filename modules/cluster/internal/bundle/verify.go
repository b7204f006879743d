package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// Verify reads every file of the bundle in a folder, and describes the bundle if all are as its manifest says.
func Verify(ctx context.Context, root string) (summary []string, err error) {
	m, err := artifact.ReadManifest(root)
	if err != nil {
		return nil, err
	} else if m == nil {
		return nil, fmt.Errorf("%s has no %s, so it is no bundle", root, artifact.ManifestName)
	} else if err := m.CheckFinished(); err != nil {
		return nil, err
	}
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		switch have, err := measure((&folder{root: root}).path(name)); {
		case errors.Is(err, fs.ErrNotExist):
			faults = append(faults, fmt.Errorf("%s is missing", name))
		case err != nil:
			faults = append(faults, err)
		case have != m.Files[name]:
			faults = append(faults, fmt.Errorf("%s is damaged: its SHA-256 is %s, not %s", name, have.SHA256, m.Files[name].SHA256))
		}
	}
	if last := len(faults) - 1; last >= 0 {
		faults[last] = runner.Hint(faults[last], "copy what is named again, or run runner bundle where it can download")
		return nil, errors.Join(faults...)
	}
	return summarize(m), nil
}

func summarize(m *artifact.Manifest) []string {
	var size int64
	for _, entry := range m.Files {
		size += entry.Size
	}
	lines := []string{fmt.Sprintf("%d files, of which %d are image archives; %.1f MiB; for %s",
		len(m.Files), len(m.Archives), float64(size)/(1<<20), strings.Join(m.Architectures, ", "))}
	for _, channel := range slices.Sorted(maps.Keys(m.Channels)) {
		lines = append(lines, fmt.Sprintf("the channel %s is %s", channel, m.Channels[channel]))
	}
	for _, note := range slices.Sorted(slices.Values(m.NotCollected)) {
		lines = append(lines, "not collected: "+note)
	}
	return lines
}
