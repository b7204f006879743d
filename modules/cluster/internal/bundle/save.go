package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

type saveArgs struct {
	Dest string `yaml:"dest" required:"true" doc:"The bundle's folder: new, empty, or a bundle to bring up to date."`
	cluster.BundleSpec
}

func (a saveArgs) Validate() error {
	if a.Dest == "" || strings.Contains(a.Dest, "://") {
		return runner.Hint(errors.New("a bundle is made in a folder on this machine"), "name one, as in: runner bundle ./bundle")
	}
	return diag.About("registries", images.Registries(a.Registries).Validate())
}

type saveValues struct {
	Summary []string `yaml:"summary"`
}

// collection is one task of bundle_save: the manifest as it is to be, and the changes that make it true.
type collection struct {
	*folder
	source   artifact.Args
	manifest *artifact.Manifest
	changes  []runner.Change
}

func planSave(ctx context.Context, h runner.Reader, a saveArgs) (runner.Plan, error) {
	source := artifact.Args{ArtifactSource: a.From}
	dest, err := openFolder(h.PlaybookPath(a.Dest))
	if err != nil {
		return runner.Plan{}, err
	}
	copied, err := source.Bundle(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	l := needs.Collecting(source, cmp.Or(dest.earlier, copied))
	if err := gather(ctx, h, l, declaredArchitectures); err != nil {
		return runner.Plan{}, err
	}
	c := &collection{folder: dest, source: l.Source, manifest: &l.Answers}
	c.manifest.Format, c.manifest.Architectures, c.manifest.Skipped = artifact.ManifestFormat, l.All, a.SkipImages
	c.manifest.Files, c.manifest.Unpublished = map[string]artifact.Entry{}, map[string][]string{}
	// All that is missing upstream shows at once, before the long downloads begin.
	if err := errors.Join(c.planFiles(ctx, h, l), c.planImages(ctx, l, a.Registries)); err != nil {
		return runner.Plan{}, err
	}
	c.planSmallFiles(l)
	values := &saveValues{}
	if len(c.changes) == 0 && c.says(c.manifest) {
		values.Summary = summarize(c.manifest)
		return runner.Plan{Values: values}, nil
	}
	c.add("write "+artifact.ManifestName, func(context.Context, runner.Reader) error {
		values.Summary = summarize(c.manifest)
		return c.finish(c.manifest)
	})
	return runner.Plan{Changes: c.changes, Values: values}, nil
}

func (c *collection) add(summary string, apply func(context.Context, runner.Reader) error) {
	c.changes = append(c.changes, runner.Change{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error {
		if err := c.begin(ctx, h.Reader, c.manifest); err != nil {
			return err
		}
		return apply(ctx, h.Reader)
	}})
}

func (c *collection) planFiles(ctx context.Context, h runner.Reader, l *needs.List) error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(l.Files)) {
		file := l.Files[name]
		list := func(entry artifact.Entry) {
			if c.manifest.Files[name] = entry; file.ImagesFor != "" {
				c.manifest.Archives = append(c.manifest.Archives, artifact.Archive{Path: name, Architecture: file.ImagesFor})
			}
		}
		digest, err := c.source.Digest(ctx, h, file.File)
		if err != nil {
			if !file.Optional || !artifact.IsMissing(err) {
				faults = append(faults, err)
			}
			continue
		}
		if entry, err := measure(c.path(name)); err == nil && entry.SHA256 == digest {
			list(entry)
			continue
		}
		c.add("collect "+name, func(ctx context.Context, h runner.Reader) error {
			partial := c.partial(digest)
			if err := c.source.Save(ctx, h, file.File, digest, partial); file.Optional && artifact.IsMissing(err) {
				return runner.ErrUnchanged
			} else if err != nil {
				return err
			}
			entry, err := c.place(partial, name)
			list(entry)
			return err
		})
	}
	return distinct(faults)
}

// planSmallFiles comes last, since an earlier manifest stays in force until the end and may list other content.
func (c *collection) planSmallFiles(l *needs.List) {
	for _, name := range slices.Sorted(maps.Keys(l.Small)) {
		content := l.Small[name]
		c.manifest.Files[name] = artifact.Entry{SHA256: hostfs.SHA256.Sum(string(content)), Size: int64(len(content))}
		if have, err := os.ReadFile(c.path(name)); err != nil || !slices.Equal(have, content) {
			c.add("collect "+name, func(context.Context, runner.Reader) error { return atomicfile.Write(c.path(name), content) })
		}
	}
}

// lookups is how many images are looked up at a time.
const lookups = 4

func (c *collection) planImages(ctx context.Context, l *needs.List, registries images.Registries) error {
	wanted := map[string][]string{}
	for image := range l.Images {
		wanted[image.Name] = append(wanted[image.Name], image.Architecture)
	}
	names := slices.Sorted(maps.Keys(wanted))
	builds, faults := make([]map[string]images.Build, len(names)), make([]error, len(names))
	parallel.Each(names, lookups, func(i int, name string) {
		if slices.Sort(wanted[name]); c.manifest.Skips(name) {
			return
		}
		runner.Progress(ctx, "looking up %s", name)
		var err error
		if builds[i], err = registries.Builds(ctx, name, wanted[name]); err != nil {
			err = fmt.Errorf("look up the image %s: %w", name, httpclient.Cause(err))
		} else if len(builds[i]) == 0 {
			err = fmt.Errorf("the image %s is not published for %s", name, strings.Join(wanted[name], " or "))
		}
		faults[i] = runner.Hint(err, "a registry may need docker login, https_proxy or SSL_CERT_FILE; bundle_registries names a mirror, and bundle_skip_images leaves an image out")
	})
	for i, name := range names {
		if c.manifest.Skips(name) {
			l.Lacks("the image %s, which is skipped", name)
		}
		for _, architecture := range wanted[name] {
			if build, published := builds[i][architecture]; published {
				c.planArchive(build, architecture, l.Images[needs.Image{Name: name, Architecture: architecture}])
			} else if len(builds[i]) > 0 {
				c.manifest.Unpublished[name] = append(c.manifest.Unpublished[name], architecture)
				l.Lacks("the image %s for %s, which is not published", name, architecture)
			}
		}
	}
	return errors.Join(faults...)
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9.]+`)

// archivePath differs for each content, so that a tag that has moved overwrites nothing.
func archivePath(build images.Build, architecture string) string {
	short, _, _ := strings.Cut(path.Base(build.Name), "@")
	return fmt.Sprintf("images/%s/%.60s-%.12s.tar", architecture, unsafeInName.ReplaceAllString(short, "-"), hostfs.SHA256.Sum(build.Name+" "+build.Digest()))
}

func (c *collection) planArchive(build images.Build, architecture string, serversOnly bool) {
	name := archivePath(build, architecture)
	c.manifest.Archives = append(c.manifest.Archives,
		artifact.Archive{Path: name, Architecture: architecture, Image: build.Name, Digest: build.Digest(), ServersOnly: serversOnly})
	// An archive that the earlier manifest does not vouch for may be the work of a run that was cut off.
	entry, err := measure(c.path(name))
	if err == nil && (c.earlier != nil && c.earlier.Files[name] == entry || build.IsAt(c.path(name))) {
		c.manifest.Files[name] = entry
		return
	}
	c.add(fmt.Sprintf("collect the image %s for %s", build.Name, architecture), func(ctx context.Context, _ runner.Reader) (err error) {
		partial := c.partial(path.Base(name))
		if err := build.Save(ctx, c.partial(""), partial); err != nil {
			return err
		}
		c.manifest.Files[name], err = c.place(partial, name)
		return err
	})
}
