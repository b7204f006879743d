package addons

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// Standing is how one addon is, for runner status.
type Standing struct {
	Name      string
	Installed bool
	// Version and Wanted are those of its chart, and empty without one.
	Version, Wanted string
	// Trouble says why it is not ready.
	Trouble string
}

// ReadStandings lists the addons that the cluster has, and those of Wanted.
func ReadStandings(ctx context.Context, client *kubeapi.Client, wanted map[string]string) ([]Standing, error) {
	records, err := readRecords(ctx, client)
	if err != nil {
		return nil, err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(wanted)), maps.Keys(records))
	names = lists.Union(names)
	standings, kinds := make([]Standing, len(names)), client.Catalog()
	var reads errgroup.Group
	for i, name := range names {
		if standings[i] = (Standing{Name: name, Installed: records[name].exists(), Wanted: wanted[name]}); standings[i].Installed {
			reads.Go(func() error { return about(name, standings[i].read(ctx, client, kinds, records[name])) })
		}
	}
	return standings, reads.Wait()
}

// Wanted gives each addon that h's variables ask for, on nodes of these architectures, the version of its chart.
func Wanted(h runner.Reader, architectures []string) (map[string]string, error) {
	var a addonsArgs
	if err := h.Vars(&a, "addons", "distribution", "disable"); err != nil {
		return nil, err
	}
	chosen, err := a.choose(catalog(h.PlaybookPath("addons")), architectures)
	if err != nil {
		return nil, err
	}
	wanted := map[string]string{}
	for name, one := range chosen.addons {
		if !one.applies() {
			continue
		}
		if wanted[name] = ""; one.definition.Chart != nil && one.definition.Chart.Repository != "" {
			wanted[name] = one.definition.Version
		}
	}
	return wanted, nil
}

func (s *Standing) read(ctx context.Context, client *kubeapi.Client, kinds kubeapi.Catalog, r record) error {
	if r.ReleaseNamespace != "" {
		release, err := helm.Read(ctx, client, r.ReleaseNamespace, s.Name)
		if err != nil {
			return err
		}
		if release.Deployed != nil {
			s.Version = release.Deployed.Chart.Version
		}
		if release.Newest == nil {
			s.Trouble = "its Helm release is gone"
			return nil
		} else if release.Newest != release.Deployed {
			s.Trouble = fmt.Sprintf("revision %d of its Helm release is %s", release.Newest.Number, release.Newest.Status)
			return nil
		}
	}
	for _, ref := range r.Objects {
		if ref.Group != "apps" {
			continue
		}
		workload, err := ref.Get(ctx, kinds)
		if err != nil {
			return kubeapi.Explain(err, "read %s", ref)
		}
		if lack := manifests.Ready(workload); lack != nil {
			s.Trouble = fmt.Sprintf("%s: %v", ref, lack)
			break
		}
	}
	return nil
}
