package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Source is where a chart comes from.
type Source struct {
	// Ref is a name in Repository, an oci:// reference, an archive's URL, or a local folder or archive.
	Ref, Repository string
	// Version is exact, a constraint such as "^1.2", or empty for the newest.
	Version            string
	Username, Password string
	PlainHTTP          bool
	// Artifacts, if it has a source, replaces a repository or a registry: NAME/VERSION/NAME-VERSION.tgz.
	Artifacts artifact.Args
}

const ociScheme = "oci://"

// Validate finds what is wrong without asking anyone.
func (s Source) Validate() error {
	if _, err := s.constraint(); err != nil {
		return err
	}
	switch {
	case s.Repository == "":
		return nil
	case !download.IsURL(s.Repository) && !strings.HasPrefix(s.Repository, ociScheme):
		return fmt.Errorf("the repository %s is no http, https or oci address", httpclient.Redact(s.Repository))
	case strings.Contains(s.Ref, "://"):
		return runner.Hint(errors.New("the chart is given by its address, and a repository too"), "give only the chart's name with a repository")
	}
	return nil
}

// normal spells a registry's chart as one reference with its tag in Version, and a repository's without an alias.
func (s Source) normal() Source {
	if s.Repository != "" {
		s.Ref = path.Base(s.Ref)
	}
	if strings.HasPrefix(s.Repository, ociScheme) {
		s.Ref, s.Repository = strings.TrimRight(s.Repository, "/")+"/"+s.Ref, ""
	}
	if last := path.Base(s.Ref); s.inRegistry() && !strings.Contains(last, "@") && s.Version == "" {
		if _, tag, tagged := strings.Cut(last, ":"); tagged {
			s.Ref, s.Version = strings.TrimSuffix(s.Ref, ":"+tag), strings.ReplaceAll(tag, "_", "+")
		}
	}
	return s
}

func (s Source) inRegistry() bool { return strings.HasPrefix(s.Ref, ociScheme) }

// name is the chart's name if that and a version identify it, else "".
func (s Source) name() string {
	if name := path.Base(s.Ref); s.Repository != "" || s.inRegistry() && !strings.ContainsAny(name, "@:") {
		return name
	}
	return ""
}

func (s Source) exact() bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(s.Version, "v"))
	return err == nil
}

func (s Source) constraint() (*semver.Constraints, error) {
	constraint, err := semver.NewConstraint(cmp.Or(s.Version, "*"))
	if err != nil {
		return nil, fmt.Errorf("%q is neither a chart's version nor a range of them", s.Version)
	}
	return constraint, nil
}

func (s Source) accepts(version string) bool {
	if s.Version == "" {
		return true
	}
	if s.exact() {
		return strings.TrimPrefix(version, "v") == strings.TrimPrefix(s.Version, "v")
	}
	parsed, err := semver.NewVersion(version)
	constraint, constraintErr := s.constraint()
	return err == nil && constraintErr == nil && constraint.Check(parsed)
}

func (s Source) notOffered() error {
	return runner.Hint(fmt.Errorf("it lists no chart %s", strings.TrimSuffix(s.name()+" "+cmp.Or(s.Version, "*"), " *")), "ask for a chart and a version that exist")
}

// Fetch gets the chart. One from a repository is verified against its index, and cached.
func (s Source) Fetch(ctx context.Context, h runner.Reader) (*Chart, error) {
	s = s.normal()
	h.Secret(httpclient.Password(s.Ref), httpclient.Password(s.Repository))
	chart, err := s.fetch(ctx, h)
	if err == nil && !s.accepts(chart.Version) {
		err = fmt.Errorf("its version is %s, not %s", chart.Version, s.Version)
	}
	return chart, diag.About("get the chart "+httpclient.Redact(s.Ref), err)
}

var errInexact = runner.Hint(errors.New("an artifact source has no list of versions"), "give the chart's exact version")

func (s Source) fetch(ctx context.Context, h runner.Reader) (*Chart, error) {
	switch mirrored := s.name() != "" && s.Artifacts.ArtifactSource != ""; {
	case mirrored && !s.exact():
		return nil, errInexact
	case mirrored || s.Repository != "":
		return s.fromRepository(ctx, h)
	case s.inRegistry():
		return s.fromRegistry(ctx)
	case download.IsURL(s.Ref):
		address, err := s.address(s.Ref)
		if err != nil {
			return nil, err
		}
		archive, err := httpclient.ReadAll(ctx, address.String())
		if err != nil {
			return nil, err
		}
		return LoadChart(archive)
	}
	local, err := h.FindFile("files", s.Ref)
	if err != nil {
		return nil, runner.Hint(err, "a chart in a repository needs that repository's address: chart_repo_url")
	}
	return LoadLocalChart(local)
}

// address adds the credentials.
func (s Source) address(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, httpclient.Cause(err)
	}
	if s.Username != "" {
		parsed.User = url.UserPassword(s.Username, s.Password)
	}
	return parsed, nil
}
