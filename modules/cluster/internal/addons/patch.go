package addons

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// patch alters or drops the makers' objects of one kind, or one of them.
type patch struct {
	Kind    string         `yaml:"kind" required:"true" doc:"the kind of the objects to patch"`
	Name    string         `yaml:"name"`
	Merge   map[string]any `yaml:"merge"`
	Remove  bool           `yaml:"remove"`
	Enabled bool           `yaml:"enabled" default:"true"`
}

func (p patch) Validate() error {
	if p.Remove == (p.Merge != nil) {
		return errors.New("give merge, or remove: true")
	}
	return nil
}

// applyPatches refuses a patch without a target: what it was meant to undo may only have been renamed.
func applyPatches(patches []patch, objects []*manifests.Object) ([]*manifests.Object, error) {
	for i, p := range patches {
		if !p.Enabled {
			continue
		}
		var patched []*manifests.Object
		matched := false
		for _, o := range objects {
			if o.GetKind() != p.Kind || p.Name != "" && o.GetName() != p.Name {
				patched = append(patched, o)
			} else if matched = true; !p.Remove {
				merged, err := merge(o, p.Merge)
				if err != nil {
					return nil, fmt.Errorf("patch %d, of %s: %w", i+1, manifests.RefOf(o), err)
				}
				patched = append(patched, merged)
			}
		}
		if objects = patched; !matched {
			return nil, runner.Hint(fmt.Errorf("patch %d finds no %s", i+1, strings.TrimSpace(p.Kind+" "+p.Name)),
				"this version, or these values, give other objects; change the patch, after \"runner assets eject\" if it is built in")
		}
	}
	return objects, nil
}

// merge works as "kubectl patch": strategic for the built-in kinds, so containers are matched by name.
func merge(o *manifests.Object, fields map[string]any) (*manifests.Object, error) {
	original, originalErr := o.MarshalJSON()
	change, changeErr := json.Marshal(fields)
	if err := errors.Join(originalErr, changeErr); err != nil {
		return nil, err
	}
	var text []byte
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err == nil {
		text, err = strategicpatch.StrategicMergePatch(original, change, typed)
	} else {
		text, err = jsonpatch.MergePatch(original, change)
	}
	if err != nil {
		return nil, err
	}
	merged := &manifests.Object{}
	if merged.UnmarshalJSON(text) != nil { // its message would quote the object, which may be a Secret
		return nil, errors.New("the result is no Kubernetes object")
	}
	return merged, nil
}
