package outside

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// Publish puts a file on the mirror. checksums, unless empty, is the file beside it that gets a line for it.
func (w *World) Publish(t testing.TB, name string, content []byte, checksums string) {
	t.Helper()
	file := filepath.Join(w.Mirror, name)
	must(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)))
	if checksums == "" {
		return
	}
	list, err := os.OpenFile(filepath.Join(filepath.Dir(file), checksums), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	must(t, err)
	_, err = fmt.Fprintf(list, "%x  %s\n", sha256.Sum256(content), path.Base(name))
	must(t, errors.Join(err, list.Close()))
}

// MadeUp is the content that PublishMadeUp gives a file.
func MadeUp(name string) []byte { return bytes.Repeat([]byte(name+"\n"), 2000) }

// PublishMadeUp adds files to a release of k3s or RKE2, such as "k3s/v1.33.4+k3s1".
func (w *World) PublishMadeUp(t testing.TB, release, architecture string, names ...string) {
	t.Helper()
	for _, name := range names {
		w.Publish(t, release+"/"+name, MadeUp(release+"/"+name), "sha256sum-"+architecture+".txt")
	}
}

const shopDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: shop, image: "{{ .Values.image }}", command: [sleep, "3600"]}
`

// ShopAddon is addons/shop/addon.yaml. It needs PublishShop, and the value image.
const ShopAddon = `format: 1
version: 1.0.0
namespace: shop
chart: {name: shop, repository: "` + MirrorURL + `/shop/1.0.0"}
manifests: [{url: "` + MirrorURL + `/shop/1.0.0/banner.yaml"}]
`

// PublishShop puts the chart and the manifest of ShopAddon on the mirror.
func (w *World) PublishShop(t testing.TB) {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, file := range [][2]string{{"Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"}, {"templates/shop.yaml", shopDeployment}} {
		must(t, archive.WriteHeader(&tar.Header{Name: "shop/" + file[0], Mode: 0o644, Size: int64(len(file[1]))}))
		_, err := strings.NewReader(file[1]).WriteTo(archive)
		must(t, err)
	}
	must(t, errors.Join(archive.Close(), zipped.Close()))
	w.Publish(t, "shop/1.0.0/shop-1.0.0.tgz", packed.Bytes(), "")
	w.Publish(t, "shop/1.0.0/index.yaml", fmt.Appendf(nil,
		"apiVersion: v1\nentries:\n  shop:\n  - {name: shop, version: 1.0.0, digest: %x, urls: [shop-1.0.0.tgz]}\n", sha256.Sum256(packed.Bytes())), "")
	w.Publish(t, "shop/1.0.0/banner.yaml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: banner}, data: {text: hello}}\n"), "")
}
