package helm

import (
	"bytes"
	"strings"

	"helm.sh/helm/v4/pkg/postrenderer"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
)

// Rewrite alters what a chart renders, hooks included. The zero value alters nothing.
type Rewrite struct {
	// ID must change whenever Apply would give another result.
	ID    string
	Apply func([]*kubeapi.Object) ([]*kubeapi.Object, error)
}

// A revision's description, unlike its labels, is not inherited by an upgrade that someone else makes.
const rewrittenPrefix = "Rewritten by runner: "

func (r Rewrite) description() string {
	if r.Apply == nil {
		return ""
	}
	return rewrittenPrefix + r.ID
}

// made reports whether a revision was made with this Rewrite.
func (r Rewrite) made(revision *Content) bool {
	said := revision.Stored.Info.Description
	return said == r.description() || (r.Apply == nil && !strings.HasPrefix(said, rewrittenPrefix))
}

func (r Rewrite) renderer() postrenderer.PostRenderer {
	if r.Apply == nil {
		return nil
	}
	return r
}

// Run is Helm's interface.
func (r Rewrite) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	objects, err := manifests.Decode(rendered.String())
	if err == nil {
		objects, err = r.Apply(objects)
	}
	if err != nil {
		return nil, err
	}
	text, err := manifests.Encode(objects)
	return bytes.NewBufferString(text), err
}
