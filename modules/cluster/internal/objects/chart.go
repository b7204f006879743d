package objects

import (
	"fmt"
	"os"

	"sigs.k8s.io/yaml"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// chartArgs name a chart and its values.
type chartArgs struct {
	ChartRef        string       `yaml:"chart_ref" doc:"A name in chart_repo_url, REPOSITORY/NAME, an oci:// reference, an archive's URL, or a folder or archive on the operator's machine."`
	ChartRepoURL    string       `yaml:"chart_repo_url" doc:"The chart repository."`
	ChartVersion    string       `yaml:"chart_version" doc:"An exact version, or a range such as ^1.2. A deployed version that fits stays. Default: the deployed one, else the newest."`
	RepoUsername    string       `yaml:"repo_username" doc:"For the repository or registry."`
	RepoPassword    string       `yaml:"repo_password" secret:"true" doc:"For the repository or registry."`
	PlainHTTP       bool         `yaml:"plain_http" doc:"Reach an OCI registry without TLS."`
	ArtifactSource  string       `yaml:"artifact_source" doc:"A URL or folder that replaces the repository or registry, laid out as CHART/VERSION/CHART-VERSION.tgz."`
	Values          *runner.Dict `yaml:"values" aliases:"release_values" doc:"The chart's values, merged over values_files."`
	ValuesFiles     []string     `yaml:"values_files" split:"false" doc:"YAML files on the operator's machine. Later ones win."`
	BinaryPath      string       `yaml:"binary_path" doc:"Accepted for Ansible's sake. Helm is built in."`
	UpdateRepoCache bool         `yaml:"update_repo_cache" doc:"Accepted for Ansible's sake. There is no cache that could be out of date."`
}

func (a chartArgs) source() helm.Source {
	return helm.Source{Ref: a.ChartRef, Repository: a.ChartRepoURL, Version: a.ChartVersion, Username: a.RepoUsername, Password: a.RepoPassword,
		PlainHTTP: a.PlainHTTP, Artifacts: artifact.Args{ArtifactSource: a.ArtifactSource}}
}

func (a chartArgs) values(h runner.Reader) (helm.Values, error) {
	var layers []helm.Values
	for _, name := range a.ValuesFiles {
		file, err := h.FindFile("files", name)
		if err != nil {
			return nil, err
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var layer helm.Values
		if err := yaml.Unmarshal(text, &layer); err != nil {
			return nil, fmt.Errorf("%s is not a YAML mapping", file) // the parser's message may quote a password
		}
		layers = append(layers, layer)
	}
	return helm.Merge(append(layers, manifests.FieldsOf(a.Values))...), nil
}
