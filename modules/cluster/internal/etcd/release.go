package etcd

import (
	"fmt"
	"regexp"

	"example.com/runner/modules/internal/artifact"
)

var imageTag = regexp.MustCompile(`^([^@]*):v?(3\.(\d+)\.\d+)[^/]*$`)

// Release is etcd's own download, which has etcdutl. The images that Kubernetes built do not.
type Release struct {
	File artifact.File
	// Folder is the archive's top one.
	Folder string
	// EtcdctlRestores holds before etcd 3.6.
	EtcdctlRestores bool
}

// ReleaseOf is the release that goes with an image. It is not known if the tag is no version.
func ReleaseOf(image, architecture string) (r Release, known bool) {
	tag := imageTag.FindStringSubmatch(image)
	if tag == nil {
		return r, false
	}
	version := "v" + tag[2]
	r.Folder, r.EtcdctlRestores = fmt.Sprintf("etcd-%s-linux-%s", version, architecture), tag[3] == "5"
	r.File = artifact.File{Component: "etcd", Version: version, Checksums: "SHA256SUMS",
		URL: fmt.Sprintf("https://github.com/etcd-io/etcd/releases/download/%s/%s.tar.gz", version, r.Folder)}
	return r, true
}

// SameMinor reports whether two images are of one repository and one minor version.
func SameMinor(image, other string) bool {
	a, b := imageTag.FindStringSubmatch(image), imageTag.FindStringSubmatch(other)
	return a != nil && b != nil && a[1] == b[1] && a[3] == b[3]
}
