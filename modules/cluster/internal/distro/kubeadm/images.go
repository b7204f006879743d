package kubeadm

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

func loadImagesLater(archives []archive) runner.Change {
	return steps.Later("load the image archives", func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		return planImages(ctx, h, archives)
	})
}

func planImages(ctx context.Context, h runner.Reader, archives []archive) ([]runner.Change, error) {
	listing, err := h.Output(ctx, ctr("images", "list")...)
	if err != nil {
		return nil, err
	}
	var changes []runner.Change
	for _, a := range archives {
		if len(a.missingFrom(listing)) > 0 {
			changes = append(changes, runner.Change{Summary: "load " + a.path, Apply: a.load})
		}
	}
	return changes, nil
}

// missingFrom reads "ctr images list", where the CRI plugin also lists every image under its id.
func (a archive) missingFrom(listing string) (names []string) {
	digests := installer.ImageDigests(listing)
	for name, id := range a.images {
		if digest := digests[name]; digest == "" || digest != id && digest != digests[id] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (a archive) load(ctx context.Context, h runner.Writer) (err error) {
	file := a.path
	if a.fetch != nil {
		if file, err = a.fetch(ctx, h.Reader); err != nil {
			return err
		}
	}
	runner.Progress(ctx, "loading %s", filepath.Base(a.path))
	content, err := openArchive(file)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := h.Do(ctx, runner.Command{Args: ctr("images", "import", "-"), Stdin: content}); err != nil {
		return fmt.Errorf("load %s: %w", a.path, err)
	}
	// The kubelet may do without, as for an image of another architecture.
	if err := a.awaitListed(ctx, h); err != nil {
		h.Warn("the archive will be loaded again by the next run: %v", err)
	}
	return nil
}

// awaitListed sees to it that the CRI plugin lists the images under their ids. It passes over a
// tag that it has labelled before, even if the tag has moved to another image.
func (a archive) awaitListed(ctx context.Context, h runner.Writer) error {
	return runner.Until(ctx, 20*time.Second, "containerd to list the images of "+a.path, func(ctx context.Context) error {
		listing, err := h.Output(ctx, ctr("images", "list")...)
		if err != nil {
			return runner.Permanent(err)
		}
		missing := a.missingFrom(listing)
		for _, name := range missing {
			if err := h.Run(ctx, ctr("images", "label", name, "io.cri-containerd.image=")...); err != nil {
				return runner.Permanent(err)
			}
		}
		if len(missing) > 0 {
			return fmt.Errorf("its CRI plugin has not taken up %s", strings.Join(missing, ", "))
		}
		return nil
	})
}
