// Package versions orders releases, decides which one a node gets, and holds the table of
// defaults and compatibility.
package versions

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/Masterminds/semver/v3"

	"example.com/runner/modules/cluster/internal/cluster"
)

// Version is an exact release. The zero value means none.
type Version struct {
	Major, Minor, Patch int
	Pre                 string // "rc1"
	Flavor              string // "k3s" or "rke2r", before Build
	Build               int
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,6})\.(\d{1,6})\.(\d{1,6})(?:-([0-9A-Za-z]+(?:[.-][0-9A-Za-z]+)*))?(?:\+([a-z0-9]*[a-z])(\d{1,6}))?$`)

func isFlavor(text string) bool {
	return text == "" || slices.ContainsFunc(cluster.Distributions(), func(d cluster.DistributionName) bool { return d.Traits().Flavor == text })
}

// Parse reads a release such as 1.20.0, v1.36.4+k3s1 or v1.36.4-rc1+rke2r1.
func Parse(text string) (Version, error) {
	m := versionPattern.FindStringSubmatch(text)
	if m == nil || !isFlavor(m[5]) {
		return Version{}, fmt.Errorf("%q is not an exact version with three numbers", text)
	}
	return Version{number(m[1]), number(m[2]), number(m[3]), m[4], m[5], number(m[6])}, nil
}

var embeddedVersion = regexp.MustCompile(`\b(v?\d+\.\d+\.\d+(?:-(?:rc|alpha|beta|pre)\.?\d*)?)(?:\+([a-z0-9]*[a-z])\d+)?`)

// Find reads the first release in a text, such as the output of "k3s --version".
func Find(text string) (Version, error) {
	found := embeddedVersion.FindStringSubmatch(text)
	if found == nil {
		return Version{}, fmt.Errorf("no version in %q", text)
	} else if !isFlavor(found[2]) { // such as a packager's suffix
		return Parse(found[1])
	}
	return Parse(found[0])
}

// number reads digits that a pattern has matched; none is 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// UnmarshalText lets a Version stand in a YAML file.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = Parse(string(text))
	return err
}

// IsZero reports whether there is no version.
func (v Version) IsZero() bool { return v == Version{} }

// String is the release's tag, with its "v".
func (v Version) String() string { return "v" + v.Bare() }

// Text is String, but empty for no version.
func (v Version) Text() string {
	if v.IsZero() {
		return ""
	}
	return v.String()
}

// Bare is String without the "v", as charts and some file names have it.
func (v Version) Bare() string {
	text := fmt.Sprintf("%s.%d", v.Line(), v.Patch)
	if v.Pre != "" {
		text += "-" + v.Pre
	}
	if v.Flavor != "" {
		text += "+" + v.Flavor + strconv.Itoa(v.Build)
	}
	return text
}

// Line is the major and minor, such as "1.20".
func (v Version) Line() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// Compare orders as semantic versioning does, and then by the build number, which that ignores.
func (v Version) Compare(other Version) int {
	return cmp.Or(v.semantic().Compare(other.semantic()), cmp.Compare(v.Build, other.Build))
}

func (v Version) semantic() *semver.Version {
	return semver.New(uint64(v.Major), uint64(v.Minor), uint64(v.Patch), v.Pre, "")
}

// minorsAhead is negative if v is behind. Another major is further than any rule allows.
func (v Version) minorsAhead(other Version) int {
	return (v.Major-other.Major)*1000 + v.Minor - other.Minor
}
