package etcd

import "testing"

func TestAnImageNamesItsRelease(t *testing.T) {
	for image, want := range map[string]string{
		"registry.k8s.io/etcd:3.6.4-0":              "etcd/v3.6.4/etcd-v3.6.4-linux-arm64.tar.gz",
		"mirror.example.com:5000/etcd:v3.5.21":      "etcd/v3.5.21/etcd-v3.5.21-linux-arm64.tar.gz",
		"registry.k8s.io/etcd:3.6.10-0@sha256:3a5f": "etcd/v3.6.10/etcd-v3.6.10-linux-arm64.tar.gz",
		"registry.k8s.io/etcd:latest":               "",
		"registry.k8s.io/etcd@sha256:3a5f":          "",
	} {
		release, known := ReleaseOf(image, "arm64")
		if known != (want != "") || known && (release.File.String() != want || release.EtcdctlRestores != (release.File.Version == "v3.5.21")) {
			t.Errorf("%s gives %+v, %t", image, release, known)
		}
	}
	for other, want := range map[string]bool{"k8s.io/etcd:3.5.24-0": true, "k8s.io/etcd:3.6.4-0": false, "k8s.io/other:3.5.21-0": false, "sha256:3a": false} {
		if SameMinor("k8s.io/etcd:3.5.21-0", other) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
}
