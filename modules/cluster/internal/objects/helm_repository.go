package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type repositoryArgs struct {
	Name        string `yaml:"name" aliases:"repo_name" required:"true" doc:"What chart_ref calls it, as in NAME/CHART."`
	URL         string `yaml:"repo_url" aliases:"url" doc:"Its http or https address."`
	Username    string `yaml:"repo_username" aliases:"username" doc:"For a repository that asks."`
	Password    string `yaml:"repo_password" aliases:"password" secret:"true" doc:"It is saved in the list, which only its user can read."`
	State       string `yaml:"state" aliases:"repo_state" default:"present" choices:"present,absent" doc:"Whether it is on the list."`
	ForceUpdate bool   `yaml:"force_update" aliases:"force" doc:"Replace another repository of this name, and refresh the helm command's copy of the index."`
	BinaryPath  string `yaml:"binary_path" doc:"Accepted for Ansible's sake. Helm is built in."`
	Kubeconfig  string `yaml:"kubeconfig" aliases:"kubeconfig_path" doc:"Makes no difference: no cluster is asked."`
	Context     string `yaml:"context" aliases:"kube_context" doc:"Makes no difference: no cluster is asked."`
}

func (a repositoryArgs) Validate() error {
	switch {
	case a.Name == "" || strings.ContainsAny(a.Name, "/\x00"):
		return fmt.Errorf("%q cannot name a repository", a.Name)
	case a.State == "present" && !download.IsURL(a.URL):
		return runner.Hint(errors.New("repo_url must be an http or https address"), "an oci:// registry needs no name: give it in chart_ref")
	case (a.Username == "") != (a.Password == ""):
		return errors.New("give repo_username and repo_password together")
	}
	return nil
}

func planRepository(ctx context.Context, h runner.Reader, a repositoryArgs) (runner.Plan, error) {
	h.Secret(httpclient.Password(a.URL))
	list, err := helm.ReadRepositories(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	listed, found := list.Get(a.Name), list.Has(a.Name)
	wanted, indexFile := helm.Repository{Name: a.Name, URL: a.URL, Username: a.Username, Password: a.Password}, list.IndexFile(a.Name)
	sameAddress := found && strings.TrimRight(listed.URL, "/") == strings.TrimRight(a.URL, "/")
	// Credentials that someone else gave stay, unless others are given.
	same := sameAddress && (a.Username == "" || listed.Username == a.Username && listed.Password == a.Password)
	switch {
	case a.State == "absent" && !found, a.State == "present" && same && !a.ForceUpdate:
		return runner.Plan{}, nil
	case a.State == "absent":
		list.Remove(a.Name)
		return saveList(ctx, h, list, hostfs.Absent{Path: indexFile}, "remove the Helm repository "+a.Name)
	case found && !sameAddress && !a.ForceUpdate:
		return runner.Plan{}, runner.Hint(fmt.Errorf("the repository %s is already %s", a.Name, httpclient.Redact(listed.URL)),
			"set force_update to replace it")
	case same:
		return runner.Plan{Changes: []runner.Change{refreshIndex(*listed, indexFile)}}, nil
	case sameAddress: // its other settings stay
		wanted = *listed
		wanted.URL, wanted.Username, wanted.Password = a.URL, a.Username, a.Password
	}
	index, err := helm.Index(ctx, h, wanted)
	if err != nil {
		return runner.Plan{}, err
	}
	list.Update(&wanted)
	return saveList(ctx, h, list, hostfs.SecretFile(indexFile, string(index)),
		fmt.Sprintf("add the Helm repository %s at %s", a.Name, httpclient.Redact(a.URL)))
}

// saveList writes the list last, since that is what a later run goes by.
func saveList(ctx context.Context, h runner.Reader, list *helm.Repositories, index hostfs.Want, summary string) (runner.Plan, error) {
	file, err := list.Want()
	if err != nil {
		return runner.Plan{}, err
	}
	changes, err := hostfs.Ensure(ctx, h, index, file)
	return runner.Plan{Changes: []runner.Change{{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error {
		return steps.Apply(ctx, h, changes...)
	}}}}, err
}

// refreshIndex is no change, as the index is only a cache.
func refreshIndex(repository helm.Repository, file string) runner.Change {
	return runner.Change{Summary: "refresh the index of " + repository.Name, Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
		index, err := helm.Index(ctx, h.Reader, repository)
		if err != nil {
			return err
		}
		return cmp.Or(hostfs.Put(ctx, h, hostfs.SecretFile(file, string(index))), runner.ErrUnchanged)
	}}
}
