package kubeadm

import (
	"fmt"

	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
)

var componentNames = []string{"containerd", "runc", "cni-plugins", "crictl", "nerdctl"}

// platform is what decides which of a release's files a host needs.
type platform struct {
	arch string
	// oldLibc means that containerd's usual build, which needs glibc 2.35, would not run.
	oldLibc bool
}

func hasOldLibc(getconf string) bool {
	var major, minor int
	_, err := fmt.Sscanf(getconf, "glibc %d.%d", &major, &minor)
	return err != nil || major == 2 && minor < 35
}

// release is an upstream file and its place on a host.
type release struct {
	name string
	file artifact.File
	// binary is there once the release is installed. It is the file itself, unless that is an archive.
	binary string
	unpack *artifact.Unpack
}

// These files have one name on every architecture, so in an artifact source that is a folder.
func kubernetesRelease(name string, v versions.Version, arch string) release {
	return release{name: name, binary: binDir + "/" + name, file: artifact.File{
		Component: "kubernetes", Version: v.String() + "/" + arch, Checksums: name + ".sha256",
		URL: fmt.Sprintf("https://dl.k8s.io/release/%s/bin/linux/%s/%s", v, arch, name)}}
}

func componentRelease(component string, v versions.Version, p platform) release {
	github := func(repository, name, checksums string) artifact.File {
		return artifact.File{Component: component, Version: v.String(), Checksums: checksums,
			URL: fmt.Sprintf("https://github.com/%s/releases/download/%s/%s", repository, v, name)}
	}
	switch component {
	case "containerd":
		build := "containerd"
		if p.oldLibc {
			build = "containerd-static"
		}
		name := fmt.Sprintf("%s-%s-linux-%s.tar.gz", build, v.Bare(), p.arch)
		return release{component, github("containerd/containerd", name, name+".sha256sum"), binDir + "/containerd", &artifact.Unpack{Into: binDir, From: "bin"}}
	case "runc":
		return release{component, github("opencontainers/runc", "runc."+p.arch, "runc.sha256sum"), "/usr/local/sbin/runc", nil}
	case "cni-plugins":
		name := fmt.Sprintf("cni-plugins-linux-%s-%s.tgz", p.arch, v)
		return release{component, github("containernetworking/plugins", name, name+".sha256"), cniBinDir + "/bridge", &artifact.Unpack{Into: cniBinDir}}
	case "crictl":
		name := fmt.Sprintf("crictl-%s-linux-%s.tar.gz", v, p.arch)
		return release{component, github("kubernetes-sigs/cri-tools", name, name+".sha256"), binDir + "/crictl", &artifact.Unpack{Into: binDir, Only: []string{"crictl"}}}
	default:
		name := fmt.Sprintf("nerdctl-%s-linux-%s.tar.gz", v.Bare(), p.arch)
		return release{component, github("containerd/nerdctl", name, "SHA256SUMS"), binDir + "/nerdctl", &artifact.Unpack{Into: binDir, Only: []string{"nerdctl"}}}
	}
}
