package charts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"example.com/runner/internal/textfile"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Repository is a chart repository that has a name on a host.
type Repository struct{ Name, URL, Username, Password string }

// Repositories is the helm program's list on a host, so that the program and runner know the same names.
type Repositories struct {
	File hostfs.Info
	// Cache is the folder where the program looks for their indexes.
	Cache string
	// document and its entries keep the fields that only the program knows.
	document map[string]any
	entries  []map[string]any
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
	r := &Repositories{Cache: cache}
	if r.File, err = hostfs.Read(file).Ask(ctx, h); err != nil {
		return nil, err
	}
	var listed struct{ Repositories []map[string]any }
	text := textfile.Decode([]byte(r.File.Content))
	if yaml.Unmarshal(text, &r.document) != nil || yaml.Unmarshal(text, &listed) != nil {
		return nil, fmt.Errorf("%s is not a list of Helm repositories", file) // the parser's message may quote a password
	}
	r.entries = listed.Repositories
	return r, nil
}

func (r *Repositories) index(name string) int {
	return slices.IndexFunc(r.entries, func(entry map[string]any) bool { return entry["name"] == name })
}

// Get finds a repository by its name.
func (r *Repositories) Get(name string) (Repository, bool) {
	i := r.index(name)
	if i < 0 {
		return Repository{}, false
	}
	field := func(key string) string {
		text, _ := r.entries[i][key].(string)
		return text
	}
	return Repository{name, field("url"), field("username"), field("password")}, true
}

// Set adds a repository, or replaces the one of its name. At the same address, its other settings stay.
func (r *Repositories) Set(repository Repository) {
	entry := map[string]any{"name": repository.Name, "url": repository.URL, "username": repository.Username, "password": repository.Password}
	switch i := r.index(repository.Name); {
	case i < 0:
		r.entries = append(r.entries, entry)
	case strings.TrimRight(fmt.Sprint(r.entries[i]["url"]), "/") == strings.TrimRight(repository.URL, "/"):
		maps.Copy(r.entries[i], entry)
	default:
		r.entries[i] = entry
	}
}

// Remove takes a repository off the list.
func (r *Repositories) Remove(name string) {
	r.entries = slices.DeleteFunc(r.entries, func(entry map[string]any) bool { return entry["name"] == name })
}

// Want is the file with the list as it is now.
func (r *Repositories) Want() (hostfs.File, error) {
	if r.document == nil {
		r.document = map[string]any{"apiVersion": ""}
	}
	r.document["repositories"] = r.entries
	text, err := yaml.Marshal(r.document)
	return hostfs.SecretFile(r.File.Path, string(text)), err
}

// IndexFile is where the helm program keeps a repository's index.
func (r *Repositories) IndexFile(name string) string { return path.Join(r.Cache, name+"-index.yaml") }

// Index downloads the repository's index, once in a run.
func (r Repository) Index(ctx context.Context, h runner.Reader) ([]byte, error) {
	source := Source{Username: r.Username, Password: r.Password}
	address, err := source.address(strings.TrimRight(r.URL, "/") + "/index.yaml")
	if err != nil {
		return nil, err
	}
	return runner.Shared(ctx, h, "chart index "+address.String(), func() ([]byte, error) {
		index, err := httpclient.ReadAll(ctx, address.String())
		if err == nil && !listsEntries.Match(index) {
			err = errNoIndex
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", httpclient.Redact(address.String()), err)
		}
		return index, nil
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
	repository, found := repositories.Get(named[1])
	if !found {
		return s, runner.Hint(fmt.Errorf("the chart %s is no path in the project, and the host has no Helm repository %s", s.Ref, named[1]),
			"give chart_repo_url, or add the repository with helm_repository"), nil
	}
	h.Secret(repository.Password)
	if s.Repository = repository.URL; s.Username == "" {
		s.Username, s.Password = repository.Username, repository.Password
	}
	return s, nil, nil
}
