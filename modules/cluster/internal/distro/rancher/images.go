package rancher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const listArchivesScript = `cd -- "$1" 2>/dev/null || { [ ! -e "$1" ]; exit; }
for file in runner-*; do [ ! -f "$file" ] || stat -c '%s %n' -- "$file" || exit; done`

// planImages puts a bundle's archives where the service imports them at each start, and has a
// running one import them now. An archive's name holds its digest, so no run need read it again.
func (n *node) planImages(ctx context.Context) {
	bundle, err := n.Bundle(ctx, n.h)
	if n.draft.Failed(err) || bundle == nil || n.next.text("disable-agent") == "true" {
		return
	}
	if n.next.text("container-runtime-endpoint") != "" || n.next.text("docker") == "true" {
		n.h.Warn("%s loads no images into a container runtime other than its own; load the bundle's archives there yourself", n.product.name())
		return
	}
	folder := n.dataDir + "/agent/images/"
	archives, err := bundle.ArchivesFor(ctx, n.h, n.isServer())
	sizes, listErr := listArchives(ctx, n.h, folder)
	if n.draft.Failed(cmp.Or(err, listErr)) {
		return
	}
	named := map[string]artifact.Archive{}
	for _, archive := range archives {
		entry := bundle.Files[archive.Path]
		name := fmt.Sprintf("runner-%.12s-%s", entry.SHA256, path.Base(archive.Path))
		if archive.Image != "" {
			named[folder+name] = archive
		}
		if sizes[name] != strconv.FormatInt(entry.Size, 10) {
			content, err := n.Content(ctx, n.h, archive.File())
			if n.draft.Failed(err) {
				return
			}
			file := hostfs.File{Path: folder + name, Content: content, Attrs: hostfs.Attrs{Mode: "0600"}}
			n.draft.Take(file.Changes(hostfs.Info{Path: file.Path, Kind: hostfs.Missing}))
		}
		delete(sizes, name)
	}
	if n.host.unit.Active() && len(named) > 0 {
		n.draft.Failed(n.planImports(ctx, named))
	}
	// Ahead of an upgrade, the node still runs what the old archives hold.
	if n.Only != "images" {
		for _, name := range slices.Sorted(maps.Keys(sizes)) {
			n.draft.Add(hostcmd.Change("remove "+folder+name, "rm", "-f", "--", folder+name))
		}
	}
}

var ownArchive = regexp.MustCompile(`^runner-[0-9a-f]{12}-`)

// listArchives gives the size of each of ours, by name.
func listArchives(ctx context.Context, h runner.Reader, folder string) (map[string]string, error) {
	listing, err := h.Output(ctx, "sh", "-c", listArchivesScript, "sh", folder)
	sizes := map[string]string{}
	for line := range strings.Lines(listing) {
		size, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if ownArchive.MatchString(name) {
			sizes[name] = size
		}
	}
	return sizes, err
}

func (n *node) ctrImages(args ...string) runner.Command {
	binary := []string{n.binary, "ctr"}
	if n.product.packaged {
		binary = []string{n.dataDir + "/bin/ctr"}
	}
	return runner.Command{Args: slices.Concat(binary, []string{"--address", n.product.traits.RuntimeSocket, "--namespace", "k8s.io", "images"}, args),
		Env: map[string]string{n.product.variable("DATA_DIR"): n.dataDir}}
}

// planImports does not leave it to the service: only newer releases watch the folder, and nothing says when they are done.
func (n *node) planImports(ctx context.Context, byFile map[string]artifact.Archive) error {
	list := n.ctrImages("list")
	result, err := n.h.Read(ctx, list)
	if err != nil {
		return err
	}
	if err := runner.ExitError(list, result); err != nil {
		n.h.Warn("whether containerd has the bundle's images is unchecked: %v", err)
		return nil
	}
	digests := installer.ImageDigests(result.Stdout)
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		if archive := byFile[file]; digests[archive.Image] != archive.Digest {
			n.draft.Add(runner.Change{Summary: "load the image " + archive.Image, Apply: func(ctx context.Context, h runner.Writer) error {
				runner.Progress(ctx, "loading %s", archive.Image)
				return h.Do(ctx, n.ctrImages("import", file))
			}})
		}
	}
	return nil
}

// planImagesAlone leaves a new node to the install.
func (n *node) planImagesAlone(ctx context.Context) {
	if n.version = n.host.onDisk; n.host.established() {
		n.draft.PlanTrust(ctx, n.h, false)
		n.planImages(ctx)
	}
}
