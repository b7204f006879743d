package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// foreignContainerdScript prints what shows that the host's containerd is somebody else's. A file
// that is still as its package brought it holds nobody's settings.
const foreignContainerdScript = `config=$1 heading=$2 own_unit=$3 program=$4
is_ours() { [ "$(head -n 1 "$1" 2>/dev/null)" = "$heading" ]; }
is_as_packaged() {
	sum=$(md5sum <"$1") || return
	dpkg-query -W -f '${Conffiles}\n' 'containerd*' 2>/dev/null | grep -qF " $1 ${sum%% *}" ||
		{ rpm -qf "$1" >/dev/null 2>&1 && ! rpm -Vf "$1" | grep -q "^..5.* $1\$"; }
}
if is_ours "$config"; then exit 0; fi
if [ -s "$config" ] && ! is_as_packaged "$config"; then echo settings; fi
if command -v dockerd >/dev/null; then echo docker; fi
if systemctl is-active --quiet containerd; then
	spaces=$(ctr --timeout 20s namespaces list --quiet 2>/dev/null) || echo unasked
	for space in $spaces; do [ "$space" = k8s.io ] || echo "namespace $space"; done
fi
unit=$(systemctl show --value -p FragmentPath containerd)
if [ -n "$program" ] && [ -f "$unit" ] && ! is_ours "$unit" && { [ "$unit" = "$own_unit" ] || grep -qF "=$program" "$unit"; }; then
	echo "unit $unit"
fi`

// refuseForeignContainerd is for a host that is no node yet. The install replaces containerd's settings, and restarts it.
func refuseForeignContainerd(ctx context.Context, h runner.Reader, source string) error {
	binary := binDir + "/containerd"
	if source == fromPackage {
		binary = ""
	}
	printed, err := batch.Output(ctx, h, runner.Command{Script: foreignContainerdScript,
		Args: []string{containerdConfigFile, strings.TrimSpace(generatedHeading), unitDir + "/containerd.service", binary}})
	findings := []error{err}
	refuse := func(remedy, format string, args ...any) {
		findings = append(findings, runner.Hint(fmt.Errorf(format, args...), "%s, or take the host out of the inventory", remedy))
	}
	for line := range strings.Lines(printed) {
		switch kind, detail, _ := strings.Cut(strings.TrimSpace(line), " "); kind {
		case "settings":
			refuse("put the settings that you need in containerd_config and move the file away",
				"%s has settings of containerd that runner did not write, and would be replaced", containerdConfigFile)
		case "docker":
			refuse("remove Docker", "the host has Docker, whose containerd would be reconfigured and restarted")
		case "namespace":
			refuse("remove what uses it, and the namespace", "containerd already serves the namespace %s, and would be reconfigured and restarted", detail)
		case "unasked":
			refuse("stop containerd if nothing needs it", "containerd runs, and ctr cannot tell what it serves")
		case "unit":
			refuse("stop containerd and remove that file", "%s runs a containerd that runner did not install, and which would be replaced", detail)
		}
	}
	return errors.Join(findings...)
}

// foreignToolsScript prints those of the binaries that exist, and that no receipt of ours names.
const foreignToolsScript = `receipts=$1; shift
for program; do
	[ ! -e "$program" ] || grep -qsE "  (\.|${program%/*})/${program##*/}\$" "$receipts"/* || echo "$program"
done`

// foreignToolsCommand looks at the binaries that other software uses too, and of which any release will do.
func foreignToolsCommand(h runner.Reader) (runner.Command, error) {
	folder, err := hostfs.StateDir(h)
	return runner.Command{Script: foreignToolsScript,
		Args: append([]string{path.Join(folder, "artifacts"), binDir + "/kubectl", binDir + "/crictl", binDir + "/nerdctl"}, neededPlugins...)}, err
}

// leavesForeign reports whether a release would replace somebody's own binaries unasked.
func (n *node) leavesForeign(r release, foreign []string) bool {
	binaries := []string{r.binary}
	if r.name == "cni-plugins" {
		binaries = neededPlugins
	}
	return n.args.pins()[r.name] == "" && !slices.ContainsFunc(binaries, func(binary string) bool { return !slices.Contains(foreign, binary) })
}

var neededPlugins = []string{cniBinDir + "/bridge", cniBinDir + "/host-local", cniBinDir + "/loopback", cniBinDir + "/portmap"}
