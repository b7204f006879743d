// Package needs lists what a cluster takes from outside. Each family of modules fills the list
// with the code that it installs with, both to collect a bundle and to check one.
package needs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/distribution/reference"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// Gatherer is the arguments of a module that takes something from outside.
type Gatherer interface {
	// Gather adds to the list what one task needs. It contacts no host.
	Gather(ctx context.Context, h runner.Reader, l *List) error
}

// Sources are the arguments of a module that installs a component: the cluster, and where its files and versions come from.
type Sources struct {
	kubeapi.Args
	Artifacts artifact.Args `yaml:",inline"`
	Versions  versions.Args `yaml:",inline"`
}

// File is a file of a release, with a published checksum.
type File struct {
	artifact.File
	// ImagesFor is the architecture, if the file is an archive of images.
	ImagesFor string
	// Optional means that not every release has it.
	Optional bool
}

// Image is an image on the nodes of one architecture. Name is what a runtime looks it up by.
type Image struct{ Name, Architecture string }

// List is what has been found to be needed.
type List struct {
	// Source stands in for a task's own. What is read through it is listed in Small.
	Source artifact.Args
	// Own are the architectures of the task's host, and All those of the cluster.
	Own, All []string
	// Kubernetes is the cluster's version, once a node has told it.
	Kubernetes versions.Version

	// Small and Files are by path. Images says of each whether only servers need it.
	Small  map[string][]byte
	Files  map[string]File
	Images map[Image]bool
	// Answers has the defaults, channels and lists of images that were used, and what cannot be collected.
	Answers artifact.Manifest
	// Faults are those that did not keep a task from going on.
	Faults []error

	earlier *artifact.Manifest
	closed  bool
}

// Collecting starts the list for a bundle. The answers of the earlier one, which may be nil, still
// hold: a cluster keeps its versions when a channel or a default moves on.
func Collecting(source artifact.Args, earlier *artifact.Manifest) *List {
	l := &List{Small: map[string][]byte{}, Files: map[string]File{}, Images: map[Image]bool{}, earlier: earlier,
		Answers: artifact.Manifest{Defaults: map[string]string{}, Channels: map[string]string{}, ImageLists: map[string][]string{}}}
	l.Source = source.Keeping(func(f artifact.File, content []byte) {
		if other, kept := l.Small[f.String()]; kept && !slices.Equal(other, content) {
			l.Faults = append(l.Faults, runner.Hint(fmt.Errorf("two different files would be %s", f), "give one of them another name or version"))
		}
		l.Small[f.String()] = content
	})
	return l
}

// Checking starts a list that asks nobody but the bundle.
func Checking(source artifact.Args, bundle *artifact.Manifest) *List {
	l := Collecting(source, bundle)
	l.closed = true
	return l
}

// Table is the table of versions.
func (l *List) Table(ctx context.Context, h runner.Reader, a versions.Args) (versions.Table, error) {
	table, err := a.TableOf(ctx, h, l.earlier)
	maps.Copy(l.Answers.Defaults, table.Defaults())
	return table, err
}

// Release is the version that the first node of a new cluster gets.
func (l *List) Release(ctx context.Context, h runner.Reader, a versions.Args, d cluster.DistributionName, requested string) (versions.Version, error) {
	table, err := l.Table(ctx, h, a)
	if err != nil {
		return versions.Version{}, err
	}
	latest := func(channel string) (versions.Version, error) {
		v, err := table.Latest(ctx, h, d)(channel)
		if errors.Is(err, artifact.ErrNotInBundle) && !l.closed {
			if table, err = a.TableOf(ctx, h, nil); err == nil {
				v, err = table.Latest(ctx, h, d)(channel)
			}
		}
		if err == nil && channel != "" {
			l.Answers.Channels[versions.ChannelKey(d, channel)] = v.String()
		}
		return v, err
	}
	decision, err := versions.Choose(versions.Situation{Distribution: d, Requested: requested, Latest: latest})
	if l.Kubernetes.IsZero() {
		l.Kubernetes = decision.Version
	}
	return decision.Version, err
}

// ImageList has ask name images, unless the question has been answered before.
func (l *List) ImageList(question string, ask func() ([]string, error)) (names []string, err error) {
	if names = l.Answers.ImageLists[question]; names == nil && l.earlier != nil {
		names = l.earlier.ImageLists[question]
	}
	if names == nil && l.closed {
		return nil, artifact.NotInBundle("the images of " + question)
	} else if names == nil {
		names, err = ask()
	}
	l.Answers.ImageLists[question] = names
	return names, err
}

// AddFile lists a file. It is optional only if no task requires it.
func (l *List) AddFile(f File) {
	if other, listed := l.Files[f.String()]; !listed || other.Optional {
		l.Files[f.String()] = f
	}
}

// RuntimeName is what a container runtime looks an image up by: in full, and without its tag if it has a digest.
func RuntimeName(image string) (string, error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return "", fmt.Errorf("%q is not an image: %w", image, err)
	}
	return named.String(), nil
}

// AddImage lists an image for nodes of these architectures.
func (l *List) AddImage(image string, architectures []string, serversOnly bool) {
	name, err := RuntimeName(image)
	if err != nil {
		l.Faults = append(l.Faults, err)
		return
	}
	for _, architecture := range architectures {
		soFar, listed := l.Images[Image{name, architecture}]
		l.Images[Image{name, architecture}] = serversOnly && (soFar || !listed)
	}
}

// Lacks notes something that is needed and cannot be collected.
func (l *List) Lacks(format string, details ...any) {
	if note := fmt.Sprintf(format, details...); !slices.Contains(l.Answers.NotCollected, note) {
		l.Answers.NotCollected = append(l.Answers.NotCollected, note)
	}
}
