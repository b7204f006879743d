package addons_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestManifestsFromAURLAFileAndAKustomization(t *testing.T) {
	f := setUp(t)
	published := "---\n" + configMap("fetched")
	var refused, served atomic.Pointer[time.Time]
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refused.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		} else if served.CompareAndSwap(nil, new(time.Now())); r.URL.Path == "/v2/all.yaml" {
			fmt.Fprint(w, published)
		}
	}))
	defer site.Close()
	f.Write("addons/app/plain.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {rule: '{{ $labels.job }}'}}")
	f.Write("addons/app/overlay/kustomization.yaml", "{namePrefix: built-, resources: [map.yaml]}")
	f.Write("addons/app/overlay/map.yaml", configMap("map"))
	define := func(digest string) {
		f.define("app", fmt.Sprintf("version: v1\nmanifests: [{url: '%s/{{ version }}/all.yaml', sha256: '%s'}, {file: plain.yaml}, {kustomization: overlay}]\n"+
			"patches: [{kind: ConfigMap, name: fetched, merge: {data: {a: null, c: d}}}]", site.URL, strings.TrimPrefix(digest, "sha256:")))
	}
	playbook := f.task("addons", "addons: [{name: app, version: v2}]")
	define(digestOf(published))
	f.Converge(playbook)
	if waited := served.Load().Sub(*refused.Load()); waited < 2*time.Second {
		t.Errorf("the download was tried again after %s", waited)
	}
	f.holds("ConfigMap fetched", `"data":{"c":"d"}`)
	f.holds("ConfigMap plain", "{{ $labels.job }}")
	f.want(true, "ConfigMap built-map")

	f.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: fetched}, data: {c: by hand}}")
	f.Run(playbook).WantChanged("-  c: by hand")

	define(digestOf("something else"))
	f.Run(playbook).WantFailed("other than the published one")
}
