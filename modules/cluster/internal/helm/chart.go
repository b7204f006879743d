package helm

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"example.com/runner/internal/diag"
)

// Chart is a chart from an archive or a local path, or the one that a revision was made from.
type Chart struct {
	*chartv2.Metadata
	loaded  *chartv2.Chart
	archive []byte
	path    string
}

// LoadChart reads a chart's archive.
func LoadChart(archive []byte) (*Chart, error) {
	setUpHelm()
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("not a Helm chart: %w", err)
	}
	keepSchemasLocal(loaded)
	return &Chart{Metadata: loaded.Metadata, loaded: loaded, archive: archive}, nil
}

// reload gives Helm a copy of its own, since it edits the chart.
func (c *Chart) reload() (*Chart, error) {
	if c.path != "" {
		return LoadLocalChart(c.path)
	}
	return LoadChart(c.archive)
}

// Validate checks values against the chart's schema, which needs no cluster.
func (c *Chart) Validate(values Values) error {
	all, err := util.CoalesceValues(c.loaded, values)
	if err == nil {
		err = util.ValidateAgainstSchema(c.loaded, all)
	}
	if err != nil {
		return fmt.Errorf("the values do not fit chart %s %s: %s", c.Name, c.Version, strings.Join(strings.Fields(err.Error()), " "))
	}
	return nil
}

// UnknownKey is a key that a chart would silently ignore.
type UnknownKey struct {
	Path string
	// Nearest is the key that was probably meant, or "".
	Nearest string
}

// Suggestion ends a sentence about the key.
func (k UnknownKey) Suggestion() string {
	if k.Nearest == "" {
		return ""
	}
	return "; did you mean " + k.Nearest + "?"
}

var (
	readsValue = regexp.MustCompile(`\.Values((?:\.\w+)+)`)
	// These pass a whole mapping on, so any key in it counts.
	passesValue = regexp.MustCompile(`(?:toYaml|toJson|with|:=|list|merge|deepCopy) \(?\$?\.Values((?:\.\w+)+)|\.Values((?:\.\w+)+) *\| *(?:toYaml|toJson)`)
)

// UnknownKeys lists the keys that are neither among the chart's defaults nor read by its templates.
func (c *Chart) UnknownKeys(values Values) []UnknownKey {
	read, passed := map[string]bool{"global": true}, map[string]bool{"global": true}
	for _, dependency := range c.Dependencies {
		for _, name := range []string{dependency.Name, dependency.Alias} {
			read[name], passed[name] = true, true
		}
	}
	// Searching the templates is slow, and can only shorten the list.
	if len(unknownKeys("", values, c.loaded.Values, read, passed)) == 0 {
		return nil
	}
	for _, template := range c.loaded.Templates {
		for _, m := range readsValue.FindAllSubmatch(template.Data, -1) {
			for path := string(m[1]); path != ""; path = path[:strings.LastIndex(path, ".")] {
				read[path[1:]] = true
			}
		}
		for _, m := range passesValue.FindAllSubmatch(template.Data, -1) {
			passed[(string(m[1]) + string(m[2]))[1:]] = true
		}
	}
	return unknownKeys("", values, c.loaded.Values, read, passed)
}

func unknownKeys(prefix string, values, defaults map[string]any, read, passed map[string]bool) []UnknownKey {
	var unknown []UnknownKey
	for _, key := range slices.Sorted(maps.Keys(values)) {
		standard, known := defaults[key]
		inner, _ := values[key].(map[string]any)
		innerDefaults, _ := standard.(map[string]any)
		switch path := prefix + key; {
		case !known && !read[path]:
			unknown = append(unknown, UnknownKey{path, diag.Nearest(key, slices.Collect(maps.Keys(defaults)))})
		case len(innerDefaults) > 0 && !passed[path]:
			unknown = append(unknown, unknownKeys(path+".", inner, innerDefaults, read, passed)...)
		}
	}
	return unknown
}
