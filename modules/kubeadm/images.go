package kubeadm

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// containerd keeps the kubelet's images in this namespace.
var ctrImages = []string{"ctr", "--namespace", "k8s.io", "images"}

func loadImagesLater(archives []archive) runner.Change {
	return later("load the image archives", func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		return planImages(ctx, h, archives)
	})
}

func planImages(ctx context.Context, h runner.Reader, archives []archive) ([]runner.Change, error) {
	listing, err := h.Output(ctx, slices.Concat(ctrImages, []string{"list"})...)
	if err != nil {
		return nil, err
	}
	var changes []runner.Change
	for _, a := range archives {
		if !a.loadedIn(listing) {
			changes = append(changes, runner.Change{Summary: "load " + a.path, Apply: a.load})
		}
	}
	return changes, nil
}

// loadedIn reads "ctr images list", where the CRI plugin also lists every image under its id.
func (a archive) loadedIn(listing string) bool {
	digests := map[string]string{}
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) > 2 {
			digests[words[0]] = words[2]
		}
	}
	for name, id := range a.images {
		if digest := digests[name]; digest == "" || digest != id && digest != digests[id] {
			return false
		}
	}
	return true
}

func (a archive) load(ctx context.Context, h runner.Writer) error {
	runner.Progress(ctx, "loading %s", filepath.Base(a.path))
	content, err := openArchive(a.path)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := h.Do(ctx, runner.Command{Args: slices.Concat(ctrImages, []string{"import", "-"}), Stdin: content}); err != nil {
		return fmt.Errorf("load %s: %w", a.path, err)
	}
	return nil
}
