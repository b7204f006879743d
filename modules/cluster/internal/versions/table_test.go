package versions

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
)

func load(t *testing.T, text string) (Table, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "versions.yaml")
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(file, nil)
}

func builtIn(t *testing.T) Table {
	t.Helper()
	table, err := Load("", nil)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestTheDefaultsWorkTogether(t *testing.T) {
	table := builtIn(t)
	cilium, warnings, err := table.ChooseCilium(Version{}, Version{})
	if err != nil || len(warnings) > 0 || cilium.Line() != "1.20" || cilium.Patch == 0 {
		t.Errorf("the default Cilium is %s: %q, %v", cilium, warnings, err)
	}
	for _, d := range cluster.Distributions() {
		if warnings := table.CiliumUntested(cilium, table.Kubernetes[d]); len(warnings) > 0 {
			t.Errorf("%s: %q", d, warnings)
		}
	}
}

func TestAFileReplacesOnlyItsEntries(t *testing.T) {
	table, err := load(t, "kubernetes: {k3s: v1.37.2+k3s1}\ncilium: {1.30: {kubernetes: [1.39, 1.40], kernel: 6.10}}\nknown_bad: {k3s: {v1.37.0+k3s1: {problem: it crashes}}}")
	if err != nil {
		t.Fatal(err)
	}
	wantOutcome(t, fmt.Sprint(table.Kubernetes["k3s"], table.Cilium["1.30"].Kubernetes, table.Faults("k3s", v("v1.37.0+k3s1"))),
		"v1.37.2+k3s1 [1.39 1.40] [k3s 1.37.0+k3s1 has a known fault: it crashes]")
	if table.Kubernetes["rke2"] != builtIn(t).Kubernetes["rke2"] || len(table.Faults("cilium", v("1.20.0"))) != 1 {
		t.Errorf("other entries were lost: %v", table)
	}
	for text, want := range map[string]string{"format: 2": "format 2", "component: {}": "component not found", "kubernetes: {k8s: v1.1.1}": "unknown distribution",
		"kubernetes: {k3s: v1.37.2}": "neither a release of k3s", "components: {runc: 1.4}": "three numbers", "cilium: {1.21: {kernel: 5.10}}": "oldest and the newest"} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestChooseCilium(t *testing.T) {
	for _, c := range [][3]string{
		{"1.19.6", "1.20.1", "v1.20.1"},
		{"1.20.1", "1.19.6", "v1.19.6"},
		{"1.18.12", "1.20.1", "refuse: moving Cilium from 1.18.12 to 1.20.1 skips a minor version: go to the latest 1.19 first..."},
		{"1.20.1", "1.17.3", "refuse: moving Cilium from 1.20.1 to 1.17.3 skips a minor version: go to the latest 1.19 first..."},
		{"1.18.12", "", "v1.18.12; no Cilium version is set, so the running 1.18.12 is kept"},
		{"", "1.20.0", "v1.20.0; cilium 1.20.0 has a known fault..."},
		{"", "1.25.0", "v1.25.0; the table of versions lacks Cilium 1.25..."},
	} {
		version, warnings, err := builtIn(t).ChooseCilium(v(c[0]), v(c[1]))
		wantOutcome(t, outcome(version, warnings, err), c[2])
	}
}

func TestWhatCiliumNeeds(t *testing.T) {
	table, cilium := builtIn(t), v("1.20.1")
	for kernel, enough := range map[string]bool{"5.10.0-28-amd64": true, "5.10": true, "6.1.21-v8+": true, "10.0.1": true, "5.4.0-150-generic": false, "5.9.16": false,
		"4.18.0-553.el8_10.x86_64": true, "4.18.0-477.27.1.el8_8.x86_64": false, "4.18.0-999-generic": false} {
		if err := table.CheckKernel(cilium, kernel); (err == nil) != enough {
			t.Errorf("kernel %s: %v", kernel, err)
		}
	}
	for kubernetes, warnings := range map[string]int{"1.32.9": 1, "1.33.0": 0, "1.36.4+k3s1": 0, "1.37.0": 1} {
		if got := table.CiliumUntested(cilium, v(kubernetes)); len(got) != warnings {
			t.Errorf("Kubernetes %s: %q", kubernetes, got)
		}
	}
	if table.CheckGatewayAPI(cilium, v("1.6.0")) == nil || table.CheckGatewayAPI(cilium, v("1.6.1")) != nil {
		t.Error("Cilium 1.20 must need the Gateway API v1.6.1")
	}
}

func TestChannels(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/stable", http.RedirectHandler("/releases/tag/v1.35.7%2Bk3s1", http.StatusFound))
	mux.HandleFunc("/stable-1.34.txt", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "v1.34.3") })
	server := httptest.NewServer(mux)
	defer server.Close()
	for _, c := range [][3]string{{"k3s", "stable", "v1.35.7+k3s1"}, {"kubeadm", "v1.34", "v1.34.3"}, {"k3s", "v1.99", "refuse: " + server.URL + "/v1.99 answered 404 Not Found..."}} {
		version, err := askChannel(t.Context(), cluster.DistributionName(c[0]), server.URL, c[1])
		wantOutcome(t, outcome(version, nil, err), c[2])
	}
}
