// Package standin lays out an artifact_source in which one test program, ./program, plays the
// releases of k3s and RKE2. They run on lab hosts only, since they need the lab's cache.
package standin

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin/release"
)

// The releases that Source holds. The first of each product is there for arm64 too.
const (
	K3s        = "v" + lab.OlderKubernetes + "+k3s1"
	K3sRespin  = "v" + lab.OlderKubernetes + "+k3s2"
	K3sNext    = "v" + lab.NewerKubernetes + "+k3s1"
	RKE2       = "v" + lab.OlderKubernetes + "+rke2r1"
	RKE2Respin = "v" + lab.OlderKubernetes + "+rke2r2"
	RKE2Next   = "v" + lab.NewerKubernetes + "+rke2r1"
)

// hostCache is where hosts see the lab's cache.
const hostCache = "/srv/lab"

//go:embed files
var files embed.FS

// Source lays out the given releases, and Cilium's charts, in a folder that lasts as long as the lab.
func Source(t testing.TB, l *lab.Lab, releases ...string) string {
	t.Helper()
	dir := l.TempDir(t)
	if err := LayOut(t.Context(), dir, releases...); err != nil {
		t.Fatal(err)
	}
	return dir
}

// LayOut fills dir with releases such as K3s, each with checksums and a stand-in for the vendor's
// install script, and with the Cilium charts under RUNNER_UPSTREAM_DATA.
func LayOut(ctx context.Context, dir string, releases ...string) error {
	if lab.Upstream() {
		return published.layOut(ctx, dir, releases)
	}
	program, err := build(ctx)
	if err != nil {
		return err
	}
	for _, version := range releases {
		if err := layOutRelease(ctx, dir, version, program); err != nil {
			return fmt.Errorf("lay out %s: %w", version, err)
		}
	}
	return layOutCharts(dir)
}

// Vars is the YAML of the inventory variables that install a release from dir: with Cilium if
// its chart is at hand, and otherwise with the distribution's own network.
func Vars(dir, version string) string {
	distribution, network := "k3s", "cni: builtin"
	if strings.Contains(version, "+rke2") {
		distribution = "rke2"
	}
	if HasCilium() {
		network = "cni: cilium\ncilium_version: " + Cilium
	}
	return fmt.Sprintf("distribution: %s\nversion: %s\nartifact_source: %q\n%s\n", distribution, version, dir, network)
}

func build(ctx context.Context) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "standin-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	program := filepath.Join(scratch, "program")
	command := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", program, "./internal/testing/standin/program")
	command.Dir, command.Env = lab.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build the stand-in: %w\n%s", err, output)
	}
	return os.ReadFile(program)
}

// stampFor fetches the real control plane into the lab's cache, unless it is there.
func stampFor(ctx context.Context, version string) (release.Stamp, error) {
	kubernetes, suffix, _ := strings.Cut(strings.TrimPrefix(version, "v"), "+")
	stamp := release.Stamp{Product: "k3s", Version: version}
	if strings.HasPrefix(suffix, "rke2r") {
		stamp.Product = "rke2"
	} else if !strings.HasPrefix(suffix, "k3s") {
		return stamp, errors.New("it is a release of neither k3s nor RKE2")
	}
	command := exec.CommandContext(ctx, filepath.Join(lab.Root(), "testdata", "lab", "cache"), "kubernetes", kubernetes)
	command.Stderr = os.Stderr
	output, err := command.Output()
	onHost := func(bin string) string { return path.Join(hostCache, path.Base(path.Dir(bin)), "bin") }
	kubernetesBin, etcdBin, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	stamp.KubernetesBin, stamp.Etcd = onHost(kubernetesBin), onHost(etcdBin)+"/etcd"
	return stamp, err
}

// Channels answers as upstream's channel server does. latest maps a channel to its release.
func Channels(latest map[string]string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if version, known := latest[path.Base(r.URL.Path)]; known {
			http.Redirect(w, r, "/releases/tag/"+url.QueryEscape(version), http.StatusFound)
		} else {
			http.NotFound(w, r)
		}
	})
}
