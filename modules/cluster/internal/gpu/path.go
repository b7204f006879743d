package gpu

import (
	"context"
	"regexp"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	pathNote    = "# The service looks for NVIDIA's container runtime on its PATH when it starts."
	servicePath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

var setsPath = regexp.MustCompile(`(?m)^\s*PATH=`)

// planRuntimePath comes after the toolkit. RKE2 needs the line, and for k3s too the changed file is
// what makes its installer restart a running node, which then finds the runtime.
func planRuntimePath(ctx context.Context, h runner.Reader, d cluster.DistributionName, role cluster.Role) ([]runner.Change, error) {
	folder := d.Traits().EnvironmentDir
	if folder == "" {
		return nil, nil
	}
	info, err := hostfs.ReadToEdit(folder+"/"+d.Unit(role)).Ask(ctx, h)
	if err != nil {
		return nil, err
	}
	edit := hostfs.Editing(info, withPath)
	edit.File = hostfs.File{Secret: true} // it may hold a token or a proxy's password
	return edit.Changes(info)
}

// withPath keeps a PATH that the file sets already.
func withPath(text string) string {
	if !strings.Contains(text, pathNote) {
		text = hostfs.AppendLine(text, pathNote)
	}
	if !setsPath.MatchString(text) {
		text = hostfs.AppendLine(text, servicePath)
	}
	return text
}
