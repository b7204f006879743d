package addons

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

const (
	pinsFile   = "pins.yaml"
	pinsFormat = 1
)

// pins are a project's digests, by addon and then by image.
type pins struct {
	Format int                          `yaml:"format"`
	Addons map[string]map[string]string `yaml:"addons"`
}

func (c catalog) readPins() (pins, error) {
	path := filepath.Join(string(c), pinsFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return pins{Format: pinsFormat}, nil
	} else if err != nil {
		return pins{}, err
	}
	var read pins
	if err := yamlfile.UnmarshalStrict(text, &read); err != nil {
		return pins{}, fmt.Errorf("%s: %w", path, err)
	} else if read.Format != pinsFormat {
		return pins{}, fmt.Errorf("%s has format %d, and this release reads %d", path, read.Format, pinsFormat)
	}
	for name, digests := range read.Addons {
		for tagged, digest := range digests {
			if image, err := images.Parse(tagged + "@" + digest); err != nil {
				return pins{}, fmt.Errorf("%s: %s: %w", path, name, err)
			} else if image.Tagged() != tagged {
				return pins{}, fmt.Errorf("%s: %s: write %s in full, as %s", path, name, tagged, image.Tagged())
			}
		}
	}
	return read, nil
}

// Pinning is a request to look up the digests of addons' images.
type Pinning struct {
	// Folder holds the project's local addons, and gets pins.yaml.
	Folder string
	// Addons are names. Default: those that are local or have pins.
	Addons []string
	// Images are pinned besides those that the one addon declares.
	Images []string
	// Mirrors are asked in place of the registries that they stand for.
	Mirrors   map[string]string
	PlainHTTP bool
	// Refresh asks again about images that have a pin.
	Refresh bool
}

// Pin writes the digests, all or none, and returns the images that got a new one.
func (p Pinning) Pin(ctx context.Context) (pinned []string, err error) {
	local := catalog(p.Folder)
	have, err := local.readPins()
	if err != nil {
		return nil, err
	}
	names := p.Addons
	if len(names) == 0 {
		names = slices.AppendSeq(addonsIn(os.DirFS(p.Folder)), maps.Keys(have.Addons))
	}
	switch {
	case len(names) == 0:
		return nil, runner.Hint(errors.New("the project has no local addons and no pins"), "name the addons to pin")
	case len(p.Images) > 0 && len(p.Addons) != 1:
		return nil, errors.New("name the one addon that uses these images")
	}
	if err := images.Mirrors(p.Mirrors).Validate(); err != nil {
		return nil, err
	}
	all := map[string]map[string]string{}
	maps.Copy(all, have.Addons)
	for _, name := range lists.Union(names) {
		digests, fresh, err := p.resolve(ctx, local, name, have.Addons[name])
		if err != nil {
			return nil, about(name, err)
		}
		if pinned = append(pinned, fresh...); len(digests) > 0 {
			all[name] = digests
		}
	}
	if len(pinned) == 0 {
		return nil, nil
	}
	text, err := yamlfile.Marshal(pins{pinsFormat, all})
	if err != nil {
		return nil, err
	}
	return pinned, atomicfile.Write(filepath.Join(p.Folder, pinsFile), []byte("# Written by \"runner assets pin\".\n"+text))
}

func (p Pinning) resolve(ctx context.Context, local catalog, name string, have map[string]string) (digests map[string]string, fresh []string, err error) {
	wanted, err := local.imagesOf(name)
	if err != nil {
		return nil, nil, err
	}
	digests = map[string]string{}
	maps.Copy(digests, have)
	wanted = slices.AppendSeq(append(wanted, p.Images...), maps.Keys(have))
	for _, text := range lists.Union(wanted) {
		image, err := images.Parse(text)
		if err != nil {
			return nil, nil, err
		}
		known := digests[image.Tagged()]
		if image.Digest == "" && (known == "" || p.Refresh) {
			if image.Digest, err = images.Resolve(ctx, images.Mirrors(p.Mirrors).Of(image), p.PlainHTTP); err != nil {
				return nil, nil, err
			}
		}
		if image.Digest != "" && image.Digest != known {
			digests[image.Tagged()], fresh = image.Digest, append(fresh, image.String())
		}
	}
	return digests, fresh, nil
}

// imagesOf lists the images without a digest that an addon declares, or has in its objects and files.
func (c catalog) imagesOf(name string) (found []string, err error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	a := &addon{entry: entry{entryFields{Name: name}}, dir: c.dir(name)}
	if a.definition, err = c.load(a.entry, facts{}); err != nil {
		return nil, err
	}
	objects, err := a.readLocal()
	if err != nil {
		return nil, err
	}
	objects = append(objects, a.own...)
	policy := a.definition.imagePolicy(nil, nil)
	for _, image := range policy.Declared {
		if image.Digest == "" {
			found = append(found, image.String())
		}
	}
	policy.Rewrite(objects)
	return append(found, policy.Unpinned(objects)...), nil
}
