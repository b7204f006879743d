package rancher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

func (a k3sArgs) Gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	return a.gather(ctx, h, l, k3s)
}

func (a rke2Args) Gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	return a.gather(ctx, h, l, rke2)
}

func (a args) gather(ctx context.Context, h runner.Reader, l *needs.List, p product) error {
	version, err := l.Release(ctx, h, a.Versions, p.Name(), a.Version)
	if err != nil {
		return err
	}
	for _, architecture := range l.All {
		own := slices.Contains(l.Own, architecture)
		release, err := p.release(version, architecture)
		if err != nil {
			return err
		}
		if own {
			l.AddFile(needs.File{File: release})
			l.AddFile(needs.File{File: p.imageArchive(release, architecture, "core"), ImagesFor: architecture})
		}
		if !p.packaged || !a.isServer() {
			continue
		}
		// A server's settings decide what runs on the agents too.
		for _, network := range a.askedFor(p).settings(p).items(p.cniKey) {
			if network != "none" {
				l.AddFile(needs.File{File: p.imageArchive(release, architecture, network), ImagesFor: architecture})
			}
		}
		// Which of the two is in the core archive, and which has its own, differs by release.
		for _, ingress := range []string{"ingress-nginx", "traefik"} {
			l.AddFile(needs.File{File: p.imageArchive(release, architecture, ingress), ImagesFor: architecture, Optional: true})
		}
	}
	l.Lacks("the package %s-selinux, for hosts with SELinux", p.name())
	if a.InstallMethod == "script" {
		_, err = p.installer(ctx, h, l.Source, version)
	}
	return err
}

// imageArchive is published beside a release. RKE2 has one for each part; k3s has one in all.
func (p product) imageArchive(release artifact.File, architecture, part string) artifact.File {
	name := fmt.Sprintf("k3s-airgap-images-%s.tar.zst", architecture)
	if p.packaged {
		name = fmt.Sprintf("rke2-images-%s.linux-%s.tar.zst", part, architecture)
	}
	release.URL = p.releases + "/" + release.Version + "/" + name
	return release
}

// installer is the vendor's script, for which no checksum is published.
func (p product) installer(ctx context.Context, h runner.Reader, source artifact.Args, version versions.Version) ([]byte, error) {
	return source.Bytes(ctx, h, artifact.File{Component: p.name(), Version: version.String(), URL: p.installScript, Name: "install.sh"},
		func(content []byte) error {
			if !bytes.HasPrefix(content, []byte("#!")) {
				return errors.New("it is not a shell script")
			}
			return nil
		})
}
