package artifact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/modules/internal/hostfs"
)

func manifestOf(files map[string]string) string {
	m := Manifest{Format: ManifestFormat, Files: map[string]Entry{}}
	for name, content := range files {
		m.Files[name] = Entry{hostfs.SHA256.Sum(content), int64(len(content))}
	}
	text, _ := json.Marshal(m)
	return string(text)
}

func TestABundlesManifestHasTheLastWord(t *testing.T) {
	p, _, _ := setUp(t, "a: ")
	task := func(name string) string {
		return strings.Replace(install(`version: v1, dest: "{{ root }}/tool", name: `+name), "{{ source }}", "bundle", 1)
	}
	for _, name := range []string{"tool", "unlisted"} {
		p.Write("bundle/tool/v1/"+name, "altered")
	}
	p.Write("bundle/tool/v1/sums.txt", fmt.Sprintf("%[1]s  tool\n%[1]s  unlisted\n", hostfs.SHA256.Sum("altered")))
	p.Write("bundle/"+ManifestName, manifestOf(map[string]string{"tool/v1/tool": "released"}))
	p.Run(task("tool")).WantFailed("SHA-256 does not match", "this copy of the bundle is damaged")
	p.Run(task("unlisted")).WantFailed("the bundle lacks tool/v1/unlisted")
	if left := filesUnder(t, p.Dir+"/a"); len(left) > 0 {
		t.Errorf("installed %q", left)
	}
	p.Write("bundle/tool/v1/tool", "released")
	p.Converge(task("tool"))
	p.Write("bundle/"+ManifestName, `{"format": 1, "unfinished": true}`)
	p.Run(task("tool")).WantFailed("the bundle is unfinished")
}

func TestManifestsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		``: "not the manifest", `{}`: "not the manifest", `<html>`: "not the manifest", `{"format": 1, "fil`: "not the manifest",
		`{"format": 2, "files": 1}`:                                "its format is 2",
		`{"format": 1, "files": {"a/b/c": {"sha256": "00"}}}`:      "malformed",
		`{"format": 1, "image_archives": [{"path": "a/b/c.tar"}]}`: "no checksum",
	} {
		if _, err := parseManifest([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}

func TestNoPathOfAManifestLeavesTheBundle(t *testing.T) {
	r, accepted := rand.New(rand.NewPCG(7, 8)), 0
	pieces := []string{"a", "v1+b", "c.tar", "d e", "..", ".", "", `..\x`, "x?y"}
	for range 3000 {
		parts := make([]string, 1+r.IntN(5))
		for i := range parts {
			parts[i] = pieces[r.IntN(len(pieces))]
		}
		name := strings.Join(parts, "/")
		if _, err := parseManifest([]byte(manifestOf(map[string]string{name: ""}))); err != nil {
			continue
		}
		if accepted++; !filepath.IsLocal(name) || (Archive{Path: name}).File().String() != name {
			t.Fatalf("%q is accepted", name)
		}
	}
	if accepted < 30 {
		t.Errorf("only %d paths were accepted", accepted)
	}
}
