package images

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func TestTheBuildForEveryMachineIsChosenInAnyOrder(t *testing.T) {
	offered := []oci.Descriptor{{Digest: "no platform"}}
	for _, name := range []string{"windows/amd64/", "linux/amd64/v3", "linux/amd64/", "linux/arm64/v8", "linux/arm/v6", "linux/arm/v7", "linux/s390x/", "unknown/unknown/"} {
		parts := strings.Split(name, "/")
		offered = append(offered, oci.Descriptor{Digest: digest.Digest(name), Platform: &oci.Platform{OS: parts[0], Architecture: parts[1], Variant: parts[2]}})
	}
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		r.Shuffle(len(offered), func(i, j int) { offered[i], offered[j] = offered[j], offered[i] })
		for architecture, want := range map[string]digest.Digest{"amd64": "linux/amd64/", "arm64": "linux/arm64/v8", "arm": "linux/arm/v7", "s390x": "linux/s390x/", "riscv64": ""} {
			if got, found := choose(offered, architecture); got.Digest != want || found != (want != "") {
				t.Fatalf("%s gets %q, want %q", architecture, got.Digest, want)
			}
		}
	}
}

func TestALayerIsNamedOnceAndOnlyByASHA256(t *testing.T) {
	manifest := func(layer string) []byte {
		return []byte(`{"config": {"digest": "` + zeroDigest + `"}, "layers": [{"digest": "` + layer + `"}, {"digest": "` + layer + `"}]}`)
	}
	if blobs, err := blobsOf(manifest(digest.FromString("layer").String())); err != nil || len(blobs) != 2 {
		t.Errorf("got %v, %v", blobs, err)
	}
	for _, text := range [][]byte{manifest("sha256:../../x"), manifest("sha512:" + strings.Repeat("0", 128)), manifest(""), []byte(`{"schemaVersion": 1}`)} {
		if _, err := blobsOf(text); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}
