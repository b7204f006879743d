package kubeadm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// etcdTool is a binary that can restore a snapshot of kubeadm's etcd. Without an image, it is on the host.
type etcdTool struct{ image, binary string }

// ctr works in the namespace of the kubelet's images and containers.
func ctr(args ...string) []string { return append([]string{"ctr", "--namespace", "k8s.io"}, args...) }

// command lets the binary see the folders at their own paths.
func (t etcdTool) command(folders []string, args ...string) runner.Command {
	if t.image == "" {
		return runner.Command{Args: append([]string{t.binary}, args...)}
	}
	words := ctr("run", "--rm")
	for _, folder := range folders {
		words = append(words, "--mount", fmt.Sprintf("type=bind,src=%s,dst=%[1]s,options=rbind:rw", folder))
	}
	return runner.Command{Args: slices.Concat(words, []string{t.image, "runner-etcd-" + rand.Text(), t.binary}, args)}
}

// try asks for the help text, since the etcdctl of 3.6 passes over a command that it lacks.
func (t etcdTool) try(ctx context.Context, h runner.Writer) error {
	command := t.command(nil, "snapshot", "restore", "--help")
	result, err := h.Exec(ctx, command)
	if err == nil {
		err = runner.ExitError(runner.Command{Args: []string{t.binary}}, result)
	}
	if err == nil && !strings.Contains(result.Stdout+result.Stderr, "--bump-revision") {
		return fmt.Errorf("%s cannot restore a snapshot", t.binary)
	}
	return err
}

// findEtcdTool prefers what etcd's image has, which needs no download. Some images have etcdutl, and in 3.5 etcdctl will do.
func findEtcdTool(ctx context.Context, h runner.Writer, image string) (etcdTool, error) {
	tool, imageErr := toolOfImage(ctx, h, image)
	if imageErr == nil {
		return tool, nil
	}
	tool, err := toolOfRelease(ctx, h, image)
	if err != nil {
		return tool, runner.Hint(fmt.Errorf("no tool can restore the snapshot: %s; and %s", imageErr.Error(), err.Error()),
			"without the internet, run runner bundle again, or put etcd's release and its SHA256SUMS in etcd/VERSION of artifact_source")
	}
	return tool, nil
}

// checkSnapshot finds the tool, and has it read every key of a snapshot on the host, unless that is zipped.
func checkSnapshot(ctx context.Context, h runner.Writer, image, file string) error {
	tool, err := findEtcdTool(ctx, h, image)
	if err != nil || strings.HasSuffix(file, ".zip") {
		return err
	}
	return h.Do(ctx, tool.command([]string{path.Dir(file)}, "snapshot", "status", file))
}

func toolOfImage(ctx context.Context, h runner.Writer, image string) (etcdTool, error) {
	image, err := haveImage(ctx, h, image)
	if err != nil {
		return etcdTool{}, err
	}
	var failures []string
	for _, binary := range []string{"etcdutl", "etcdctl"} {
		tool := etcdTool{image, binary}
		err := tool.try(ctx, h)
		if err == nil {
			return tool, nil
		} else if !strings.Contains(err.Error(), "executable file not found") {
			failures = append(failures, err.Error())
		}
	}
	return etcdTool{}, fmt.Errorf("the image %s has no etcdutl that runs (%s)", image, strings.Join(failures, "; "))
}

// haveImage settles for another patch release, which is what a server of another Kubernetes patch has.
func haveImage(ctx context.Context, h runner.Writer, image string) (string, error) {
	if err := h.Run(ctx, "systemctl", "start", "containerd"); err != nil {
		return "", err
	}
	listing, err := h.Output(ctx, ctr("images", "list", "--quiet")...)
	if err != nil {
		return "", err
	}
	loaded := strings.Fields(listing)
	if slices.Contains(loaded, image) {
		return image, nil
	}
	if at := slices.IndexFunc(loaded, func(other string) bool { return etcd.SameMinor(image, other) }); at >= 0 {
		return loaded[at], nil
	}
	pull, err := egress.Proxied(ctx, h.Reader, runner.Command{Args: ctr("images", "pull", "--hosts-dir", "/etc/containerd/certs.d", image)})
	if err != nil {
		return "", err
	}
	return image, h.Do(ctx, pull)
}

// toolOfRelease keeps etcdutl on the server, so that only the first backup downloads it.
func toolOfRelease(ctx context.Context, h runner.Writer, image string) (etcdTool, error) {
	spec, specErr := cluster.SpecOf(h.Reader, "artifact_source", "artifact_download")
	folder, folderErr := backup.StagingDir(h.Reader)
	architecture, err := artifact.HostArchitecture(ctx, h.Reader)
	if err := errors.Join(specErr, folderErr, err); err != nil {
		return etcdTool{}, err
	}
	release, known := etcd.ReleaseOf(image, architecture)
	if !known {
		return etcdTool{}, errors.New("its tag names no release of etcd")
	}
	changes, err := spec.Artifacts.Tarball(ctx, h.Reader, release.File, artifact.Unpack{Into: folder, From: release.Folder, Only: []string{"etcdutl"}})
	if err == nil {
		err = steps.Apply(ctx, h, changes...)
	}
	if err != nil {
		return etcdTool{}, fmt.Errorf("get %s: %w", release.File, err)
	}
	tool := etcdTool{binary: folder + "/etcdutl"}
	return tool, tool.try(ctx, h)
}
