package standin

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin/release"
)

// Cilium is the chart that tests install. HasCilium says whether a source will have it.
const Cilium = "1.20.0"

// HasCilium reports whether upstream's charts are at hand.
func HasCilium() bool { return lab.Upstream() || len(charts()) > 0 }

func charts() []string {
	data := os.Getenv("RUNNER_UPSTREAM_DATA")
	if data == "" {
		return nil
	}
	found, _ := filepath.Glob(filepath.Join(data, "cilium", "cilium-*.tgz")) // no match is the answer for a bad pattern too
	return found
}

func layOutCharts(dir string) error {
	for _, chart := range charts() {
		content, err := os.ReadFile(chart)
		if err != nil {
			return err
		}
		name := filepath.Base(chart)
		version := strings.TrimSuffix(strings.TrimPrefix(name, "cilium-"), ".tgz")
		index := fmt.Appendf(nil, "apiVersion: v1\nentries:\n  cilium:\n  - {name: cilium, version: %s, digest: %x, urls: [%s]}\n",
			version, sha256.Sum256(content), name)
		if err := write(filepath.Join(dir, "cilium", version), map[string][]byte{name: content, "index.yaml": index}); err != nil {
			return err
		}
	}
	return nil
}

func layOutRelease(ctx context.Context, dir, version string, program []byte) error {
	stamp, err := stampFor(ctx, version)
	if err != nil {
		return err
	}
	script, err := files.ReadFile("files/" + stamp.Product + "-install.sh")
	if err != nil {
		return err
	}
	assets, architectures := map[string][]byte{"install.sh": script}, []string{"amd64"}
	if version == K3s || version == RKE2 {
		architectures = append(architectures, "arm64")
	}
	for _, stamp.Arch = range architectures {
		content, err := release.Append(program, stamp)
		name := strings.TrimSuffix("k3s-"+stamp.Arch, "-amd64")
		if stamp.Product == "rke2" && err == nil {
			name = "rke2.linux-" + stamp.Arch + ".tar.gz"
			content, err = tarball(content)
		}
		if err != nil {
			return err
		}
		assets[name] = content
		// As upstream's, it first lists another asset whose name starts alike.
		assets["sha256sum-"+stamp.Arch+".txt"] = fmt.Appendf(nil, "%x  %s-images-%s.tar.zst\n%x  %s\n",
			sha256.Sum256(nil), stamp.Product, stamp.Arch, sha256.Sum256(content), name)
	}
	return write(filepath.Join(dir, stamp.Product, version), assets)
}

func tarball(program []byte) ([]byte, error) {
	unit, err := files.ReadFile("files/rke2.service")
	if err != nil {
		return nil, err
	}
	const remover = "#!/bin/sh\necho 'the stand-in cannot remove itself from /usr/local' >&2\nexit 1\n"
	entries := map[string]string{"bin/rke2": string(program), "bin/rke2-killall.sh": remover, "bin/rke2-uninstall.sh": remover,
		"share/rke2/rke2-cis-sysctl.conf": "vm.overcommit_memory=1\n"}
	for role, other := range map[string]string{"server": "agent", "agent": "server"} {
		entries["lib/systemd/system/rke2-"+role+".service"] = strings.NewReplacer("@ROLE@", role, "@OTHER@", other).Replace(string(unit))
		entries["lib/systemd/system/rke2-"+role+".env"] = "HOME=/root\n"
	}
	var packed bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(entries[name]))}
		if strings.HasPrefix(name, "bin/") {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write([]byte(entries[name])); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}

func write(dir string, contents map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range contents {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
