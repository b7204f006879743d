package standin

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
)

// sites are where the real releases are, for RUNNER_TEST_UPSTREAM.
type sites struct{ k3s, rke2, cilium string }

var published = sites{
	k3s:    "https://github.com/k3s-io/k3s/releases/download",
	rke2:   "https://github.com/rancher/rke2/releases/download",
	cilium: "https://helm.cilium.io",
}

// layOut downloads what LayOut would otherwise make. Respins are made up, so they are left out.
func (s sites) layOut(ctx context.Context, dir string, releases []string) error {
	for _, version := range releases {
		if version == K3sRespin || version == RKE2Respin {
			continue
		}
		product, site, program := "k3s", s.k3s, "k3s"
		if strings.Contains(version, "+rke2") {
			product, site, program = "rke2", s.rke2, "rke2.linux-amd64.tar.gz"
		}
		if _, err := stampFor(ctx, version); err != nil { // for the tests' kubectl
			return err
		}
		if err := download(ctx, site+"/"+url.QueryEscape(version), filepath.Join(dir, product, version), program, "sha256sum-amd64.txt"); err != nil {
			return err
		}
	}
	return download(ctx, s.cilium, filepath.Join(dir, "cilium", Cilium), "cilium-"+Cilium+".tgz", "index.yaml")
}

func download(ctx context.Context, folder, dir string, names ...string) error {
	contents := map[string][]byte{}
	for _, name := range names {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, folder+"/"+name, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		contents[name], err = io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil {
			return fmt.Errorf("%s: %w", request.URL, err)
		} else if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", request.URL, response.Status)
		}
	}
	return write(dir, contents)
}
