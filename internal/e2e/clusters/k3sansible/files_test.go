package k3sansible

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/standin"
)

// notCompared is each tool's own scratch space and caches, and what a running k3s keeps changing.
var notCompared = slices.Concat(standin.Restless, []string{
	"/root/.ansible", "/home/ops/.ansible", "*/__pycache__", "/var/cache/apt", "/var/lib/runner-lab",
})

// What k3s makes is random, so only its name, owner and mode are compared.
const describeScript = `for path; do
	[ -e "$path" ] || [ -L "$path" ] || { echo "$path is gone"; continue; }
	stat -c '%N %A %U:%G' "$path"
	[ -f "$path" ] && [ ! -L "$path" ] || continue
	case $path in
	*/agent/images/* | /usr/local/bin/k3s) sha256sum "$path" ;;
	/var/lib/rancher/* | /etc/rancher/node/password) ;;
	*) cat "$path"; echo ;;
	esac
done`

var keyMaterial = regexp.MustCompile(`(?m)(-data: ).*$`)

// files describes all that differs from the blank hosts, and the operator's kubeconfig.
func (w *twin) files(t *testing.T) string {
	t.Helper()
	kubeconfig, err := os.ReadFile(filepath.Join(w.home, ".kube", "config"))
	if err != nil {
		t.Fatal(err)
	}
	text, changes := string(kubeconfig), w.blank.Changes(t)
	for _, h := range w.lab.Hosts {
		var paths []string
		for _, change := range changes {
			if _, path, found := strings.Cut(change, " "+h.Name+":"); found {
				paths = append(paths, path)
			}
		}
		text += "On " + h.Name + ":\n" + h.Pipe(t, nil, describeScript, paths...)
	}
	return keyMaterial.ReplaceAllString(strings.ReplaceAll(text, strings.TrimSuffix(w.lab.Address, "1"), "NET."), "$1...")
}
