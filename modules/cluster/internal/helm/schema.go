package helm

import (
	"encoding/json"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"example.com/runner/modules/internal/download"
)

// keepSchemasLocal drops the references of values' schemas to the web. Helm would fetch them on
// every render, which fails without the internet and passes by artifact_source.
func keepSchemasLocal(chart *chartv2.Chart) {
	var schema any
	if json.Unmarshal(chart.Schema, &schema) == nil && dropWebReferences(schema) {
		chart.Schema, _ = json.Marshal(schema) // it came from JSON
	}
	for _, subchart := range chart.Dependencies() {
		keepSchemasLocal(subchart)
	}
}

func dropWebReferences(v any) (dropped bool) {
	switch v := v.(type) {
	case map[string]any:
		if target, _ := v["$ref"].(string); download.IsURL(target) {
			delete(v, "$ref")
			dropped = true
		}
		for _, inner := range v {
			dropped = dropWebReferences(inner) || dropped
		}
	case []any:
		for _, item := range v {
			dropped = dropWebReferences(item) || dropped
		}
	}
	return dropped
}
