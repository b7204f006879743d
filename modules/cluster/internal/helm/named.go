package helm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/repo/v1"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/textfile"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Repository is a chart repository that has a name on a host.
type Repository = repo.Entry

// Repositories is the helm command's list on a host, so that it and runner know the same names.
type Repositories struct {
	repo.File
	path string
	// cache is the folder where helm looks for their indexes.
	cache string
}

const helmPaths = `printf '%s\n' "${HELM_REPOSITORY_CONFIG:-${HELM_CONFIG_HOME:-${XDG_CONFIG_HOME:-$HOME/.config}/helm}/repositories.yaml}" \
	"${HELM_REPOSITORY_CACHE:-${HELM_CACHE_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/helm}/repository}"`

// ReadRepositories reads the list of the task's user.
func ReadRepositories(ctx context.Context, h runner.Reader) (*Repositories, error) {
	paths, err := h.Read(ctx, runner.Command{Script: helmPaths})
	if err != nil {
		return nil, err
	}
	file, cache, _ := strings.Cut(strings.TrimSuffix(paths.Stdout, "\n"), "\n")
	info, err := hostfs.Read(file).Ask(ctx, h)
	if err != nil {
		return nil, err
	}
	r := &Repositories{path: file, cache: cache}
	if yaml.Unmarshal(textfile.Decode([]byte(info.Content)), &r.File) != nil || slices.Contains(r.Repositories, nil) {
		return nil, fmt.Errorf("%s is not a list of Helm repositories", file) // the parser's message may quote a password
	}
	return r, nil
}

// Want is the file with the list as it is now.
func (r *Repositories) Want() (hostfs.File, error) {
	text, err := yaml.Marshal(r.File)
	return hostfs.SecretFile(r.path, string(text)), err
}

// IndexFile is where the helm command keeps a repository's index.
func (r *Repositories) IndexFile(name string) string { return path.Join(r.cache, name+"-index.yaml") }

// Index downloads the repository's index, once in a run.
func Index(ctx context.Context, h runner.Reader, r Repository) ([]byte, error) {
	address, err := Source{Username: r.Username, Password: r.Password}.address(strings.TrimRight(r.URL, "/") + "/index.yaml")
	if err != nil {
		return nil, err
	}
	return runner.Shared(ctx, h, "chart index "+address.String(), func() ([]byte, error) {
		index, err := httpclient.ReadAll(ctx, address.String())
		if err == nil && !listsEntries.Match(index) {
			err = errNoIndex
		}
		return index, diag.About(httpclient.Redact(address.String()), err)
	})
}

var (
	// Parsing a large index takes seconds, and this tells it from a web page, in YAML and in JSON.
	listsEntries = regexp.MustCompile(`(?m)^entries:|"entries"\s*:`)
	errNoIndex   = errors.New("not a chart repository's index")

	namedChart = regexp.MustCompile(`^(\w[^/:]*)/[^/]+$`)
)

// Resolve gives a chart such as "bitnami/redis" the repository that has the name on the host, unless
// the project has such a path. If the host has none, unknown says so.
func (s Source) Resolve(ctx context.Context, h runner.Reader) (resolved Source, unknown, err error) {
	named := namedChart.FindStringSubmatch(s.Ref)
	if named == nil || s.Repository != "" {
		return s, nil, nil
	}
	if _, notLocal := h.FindFile("files", s.Ref); notLocal == nil {
		return s, nil, nil
	}
	repositories, err := ReadRepositories(ctx, h)
	if err != nil {
		return s, nil, err
	}
	repository := repositories.Get(named[1])
	if repository == nil {
		return s, runner.Hint(fmt.Errorf("the chart %s is no path in the project, and the host has no Helm repository %s", s.Ref, named[1]),
			"give chart_repo_url, or add the repository with helm_repository"), nil
	}
	h.Secret(repository.Password)
	if s.Repository = repository.URL; s.Username == "" {
		s.Username, s.Password = repository.Username, repository.Password
	}
	return s, nil, nil
}
