// Package manifests plans changes to Kubernetes objects: it reads them, orders them, asks the API
// server what applying them would do, and waits for them.
package manifests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// Object is any Kubernetes object.
type Object = kubeapi.Object

// Decode reads a stream of YAML documents as they are, skipping the empty ones.
func Decode(manifest string) ([]*Object, error) {
	var objects []*Object
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		var object *Object
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			// The decoder's message may quote the document, which may be a Secret.
			return nil, fmt.Errorf("document %d is not a Kubernetes object", len(objects)+1)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

// Encode writes objects as a stream of YAML documents.
func Encode[T any](objects []T) (string, error) {
	var text strings.Builder
	for _, o := range objects {
		document, err := yaml.Marshal(o)
		if err != nil {
			return "", err
		}
		text.WriteString("---\n" + string(document))
	}
	return text.String(), nil
}

// Parse reads YAML or JSON documents. Lists are replaced by their items.
func Parse(text string) ([]*Object, error) {
	documents, err := Decode(text)
	if err != nil {
		return nil, err
	}
	var objects []*Object
	for i, document := range documents {
		items, err := flatten(document)
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
		objects = append(objects, items...)
	}
	return objects, nil
}

// ParseNamed is Parse for a text that errors are to name.
func ParseNamed(name, text string) ([]*Object, error) {
	objects, err := Parse(text)
	return objects, diag.About(name, err)
}

// From makes objects of values that can be written as JSON, so that no text has to be quoted.
func From[T any](values ...T) ([]*Object, error) {
	text, err := Encode(values)
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

// Fetch reads a manifest that its makers publish. One without objects is neither taken nor cached.
func Fetch(ctx context.Context, h runner.Reader, source artifact.Args, file artifact.File) ([]*Object, error) {
	var objects []*Object
	var parsed string
	_, err := source.Bytes(ctx, h, file, func(text []byte) (err error) {
		if len(objects) > 0 && parsed == string(text) {
			return nil
		}
		parsed = string(text)
		if objects, err = Parse(parsed); err == nil && len(objects) == 0 {
			return errors.New("it holds no Kubernetes objects")
		}
		return err
	})
	return objects, err
}

func flatten(o *Object) ([]*Object, error) {
	items, hasItems := o.Object["items"]
	if !hasItems || !strings.HasSuffix(o.GetKind(), "List") || o.GetName() != "" {
		return []*Object{o}, checkIdentity(o)
	}
	list, isList := items.([]any)
	if !isList && items != nil {
		return nil, errors.New("items is not a list")
	}
	var objects []*Object
	for i, item := range list {
		fields, _ := item.(map[string]any)
		inner, err := flatten(&Object{Object: fields})
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		objects = append(objects, inner...)
	}
	return objects, nil
}

func checkIdentity(o *Object) error {
	metadata, _ := o.Object["metadata"].(map[string]any)
	for _, field := range []string{"name", "namespace"} {
		if _, isText := metadata[field].(string); !isText && metadata[field] != nil {
			return runner.Hint(fmt.Errorf("metadata.%s is not text", field), "put it in quotes")
		}
	}
	switch _, err := schema.ParseGroupVersion(o.GetAPIVersion()); {
	case o.GetKind() == "":
		return errors.New("it has no kind")
	case o.GetAPIVersion() == "" || err != nil:
		return fmt.Errorf("%s has no valid apiVersion", o.GetKind())
	case o.GetName() == "" && o.GetGenerateName() != "":
		return runner.Hint(fmt.Errorf("%s has only generateName, so every run would make another", o.GetKind()), "give it metadata.name")
	case o.GetName() == "":
		return fmt.Errorf("%s has no metadata.name", o.GetKind())
	}
	return nil
}
