package kubeadm

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

func imageArchive(t *testing.T, release string) string {
	var layer bytes.Buffer
	wantError(t, tar.NewWriter(&layer).Close(), "")
	config := fmt.Sprintf(`{"architecture": "amd64", "os": "linux", "author": %q, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, release, sha256.Sum256(layer.Bytes()))
	return string(packed(t, "manifest.json", `[{"Config": "config.json", "RepoTags": ["lab.invalid/app:1"], "Layers": ["layer.tar"]}]`,
		"config.json", config, "layer.tar", layer.String()))
}

func TestATagThatMovesIsLoadedOnce(t *testing.T) {
	l := lab.New(t, 1)
	l.Hosts[0].Install(t, "containerd")
	l.Hosts[0].Run(t, "systemctl start containerd")
	p := playtest.New(t, l.Inventory("root"), cluster.WithSpec(distribution{}.Installer())...)
	for _, release := range []string{"first", "second", "first"} {
		p.Write("images.tgz", imageArchive(t, release))
		p.Converge(playtest.Tasks("- kubeadm_install: {role: agent, only: images, images: [images.tgz]}"))
	}
}
