package kubeadm_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"example.com/runner/internal/testing/lab"
)

const runnerImage = "example.com/runner:test"

func tarOf(t *testing.T, files fstest.MapFS) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := w.AddFS(files); err != nil || w.Close() != nil {
		t.Fatal("pack an archive:", err)
	}
	return archive.Bytes()
}

// loadRunnerImage stands in for building the Containerfile: the image is the program and nothing else.
func (c cluster) loadRunnerImage(t *testing.T) {
	program, err := os.ReadFile(lab.Runner(t))
	if err != nil {
		t.Fatal(err)
	}
	layer := tarOf(t, fstest.MapFS{"runner": {Data: program, Mode: 0o755}})
	image := tarOf(t, fstest.MapFS{"layer.tar": {Data: layer},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, runnerImage)},
		"config.json": {Data: fmt.Appendf(nil, `{"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/runner"], "User": "65532:65532"},
			"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, sha256.Sum256(layer))}})
	for _, h := range c.Hosts {
		h.Pipe(t, bytes.NewReader(image), "ctr --namespace k8s.io images import -")
	}
}

// testAddons leaves no workload behind.
func (c cluster) testAddons(t *testing.T) {
	const token = "fleet-token-for-tests"
	var registrations atomic.Int32
	var heartbeat atomic.Pointer[string]
	fleet := c.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails the checks below
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/heartbeat":
			heartbeat.Store(new(string(body)))
		case registrations.Add(1) <= 3:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	c.Site(t, "--tags", "addons", "-e", `{"addons": [{"name": "velero", "dependsOn": ["velero"]}, "trafik"]}`).
		WantFailed("Check the addons", "cycle: velero -> velero", `did you mean "traefik"?`)
	c.Site(t, "--tags", "preflight", "-e", `{"addons": ["longhorn"]}`).WantFailed("set prepare_longhorn")

	c.loadRunnerImage(t)
	c.Write(t, "addons/slow/addon.yaml", `
format: 1
objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: slow}, spec: {selector: {matchLabels: {app: slow}}, template: {metadata: {labels: {app: slow}},
      spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: "lab.invalid/busybox:1", command: [sleep, "3600"]}]}}}}`)
	c.Write(t, "fleet.yaml", fmt.Sprintf(`{register_url: "%s/register", register_token: %s, addons: [slow,
  {name: heartbeat, dependsOn: [slow], values: {image: %q, url: "%[1]s/heartbeat", token: "{{ register_token }}"}}]}`, fleet, token, runnerImage))
	flags := []string{"-e", "@fleet.yaml", "--diff", "-v", "--tags", "addons,verify"}
	c.Site(t, flags...).WantFailed("still busy after 3 tries", "runner play site.yaml -i ", "--tags addons,verify")
	if records := c.kubectl(t, "get", "configmaps", "-A", "-l", "runner/addon", "-o", "name"); records != "" {
		t.Errorf("addons came before the registration: %s", records)
	}
	if output := c.Site(t, flags...).WantChanged("register the cluster", "heartbeat: create CronJob").Output; strings.Contains(output, token) {
		t.Errorf("the token is in:\n%s", output)
	}
	if ready := c.kubectl(t, "get", "deployment/slow", "-o", "jsonpath={.status.readyReplicas}"); ready != "1" {
		t.Errorf("the run ended with %q pods ready", ready)
	}
	c.Site(t, flags...).WantUnchanged()

	c.kubectl(t, "-n", "runner-heartbeat", "create", "job", "now", "--from=cronjob/heartbeat")
	if output, err := c.tryKubectl("-n", "runner-heartbeat", "wait", "job/now", "--for=condition=Complete", "--timeout=150s"); err != nil {
		t.Fatalf("%s\n%s\n%s", output, c.kubectl(t, "-n", "runner-heartbeat", "describe", "jobs,pods"), c.kubectl(t, "-n", "runner-heartbeat", "logs", "job/now"))
	}
	id := c.kubectl(t, "get", "namespace/kube-system", "-o", "jsonpath={.metadata.uid}")
	if sent := *heartbeat.Load(); !strings.Contains(sent, id) || !strings.Contains(sent, fmt.Sprintf(`"nodeCount":%d,`, len(c.Hosts))) {
		t.Errorf("the pod sent %s", sent)
	}

	c.Site(t, "--tags", "addons", "-e", `{"addons": [{"name": "slow", "state": "absent"}, {"name": "heartbeat", "state": "absent"}]}`).
		WantChanged("delete Deployment default/slow", "delete CronJob runner-heartbeat/heartbeat")
	c.Write(t, "addons/note/addon.yaml", "{format: 1, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}]}")
	c.Write(t, "needs.yaml", "[{hosts: all, gather_facts: false, tasks: [{include_role: {name: addons, tasks_from: apply}, vars: {addons_needed: [note]}}]}]")
	if output := c.Run(t, "play", "needs.yaml", "-i", "inventory.yaml", "-e", "@fleet.yaml").WantChanged("note: create ConfigMap").Output; strings.Contains(output, "slow:") {
		t.Errorf("a role's need applied the inventory's addons:\n%s", output)
	}
}
