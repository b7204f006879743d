package images

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var zeroDigest = "sha256:" + strings.Repeat("0", 64) // made up

func pod(image string, args ...any) []*unstructured.Unstructured {
	return []*unstructured.Unstructured{{Object: map[string]any{"kind": "Pod", "spec": map[string]any{"containers": []any{map[string]any{"image": image, "args": args}}}}}}
}

func TestOnlyImagesAreRewritten(t *testing.T) {
	policy := Policy{Declared: []Image{{Registry: "docker.io", Path: "library/redis"}, {Registry: "quay.io", Path: "a/helper", Tag: "1"}},
		Digests: map[string]string{"docker.io/library/redis:7": zeroDigest}, Mirrors: Mirrors{"docker.io": "hub.example.com:5000", "*": "example.com/rest"}}
	objects := pod("redis:7", "redis:6379", "quay.io/a/helper:2", "quay.io/a/helper", "quay.io/a/other:1", "/etc/redis:7")
	policy.Rewrite(objects)
	want := pod("hub.example.com:5000/library/redis:7@"+zeroDigest, "redis:6379", "example.com/rest/a/helper:2", "quay.io/a/helper", "quay.io/a/other:1", "/etc/redis:7")
	if !reflect.DeepEqual(objects, want) {
		t.Errorf("got %v", objects[0])
	}
	if unpinned := policy.Unpinned(objects); !slices.Equal(unpinned, []string{"example.com/rest/a/helper:2"}) {
		t.Errorf("unpinned: %q", unpinned)
	}
}

func TestMirrorsThatCannotWorkAreRefused(t *testing.T) {
	for _, m := range []Mirrors{{"docker": "example.com"}, {"docker.io/library": "example.com"}, {"*": "mirror"}, {"*": "https://example.com"}, {"*": "example.com/"}, {"*": ""}} {
		if m.Validate() == nil {
			t.Errorf("%v is accepted", m)
		}
	}
}

func TestAMirrorKeepsTagAndDigest(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for range 1000 {
		text := pick("", "docker.io/", "localhost:5000/", "quay.io/") + pick("a", "a/b", "a/b/c") + pick("", ":1", ":v1.2-x") + pick("", "@"+zeroDigest)
		mirrors := Mirrors{pick("*", "docker.io", "quay.io"): pick("m.example.com", "m.example.com:1/x/y")}
		before, err := Parse(text)
		if err != nil || mirrors.Validate() != nil {
			t.Fatal(text, err, mirrors.Validate())
		}
		after, err := Parse(mirrors.Of(before).String())
		moved := mirrors["*"]+mirrors[before.Registry] != ""
		if err != nil || after.Tag != before.Tag || after.Digest != before.Digest || !strings.HasSuffix(after.Path, before.Path) ||
			strings.HasPrefix(after.Registry, "m.example.com") != moved || mirrors.Of(after) != after {
			t.Fatalf("%s through %v is %s: %v", text, mirrors, after, err)
		}
	}
}
