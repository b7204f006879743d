package helm

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/fstest"
)

func TestASchemaFetchesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	schema := &fstest.MapFile{Data: []byte(`{"properties": {"count": {"type": "integer"}, "pod": {"allOf": [{"$ref": "` + server.URL + `/pod.json"}]}}}`)}
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"values.schema.json": schema, "charts/inner/values.schema.json": schema,
		"Chart.yaml": {Data: []byte("{apiVersion: v2, name: outer, version: 1.0.0}")}, "charts/inner/Chart.yaml": {Data: []byte("{apiVersion: v2, name: inner, version: 1.0.0}")}}); err != nil {
		t.Fatal(err)
	}
	chart, err := LoadLocalChart(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := chart.Validate(Values{"count": 1, "pod": "any"}); err != nil {
		t.Error(err)
	}
	if chart.Validate(Values{"count": "many"}) == nil {
		t.Error("the rest of the schema is not applied")
	}
}
