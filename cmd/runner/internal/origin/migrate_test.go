package origin

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/internal/diag"
)

var (
	before = files{"site.yaml": "roles: [rollout]\n", "roles/rollout/tasks/enlist.yaml": "a: 1\n", "roles/confirm/tasks/main.yaml": "a: 1\n",
		"roles/k3s/tasks/main.yaml": "a: 1\n", "roles/k3s/vars/main.yaml": "a: 1\n", "addons/x/addon.yaml": "a: 1\n"}
	today = files{"site.yaml": "roles: [node]\n", "roles/node/tasks/main.yaml": "a: 2\n", "roles/turn/tasks/begin.yaml": "a: 2\n", "roles/confirm/tasks/main.yaml": "a: 1\n",
		"roles/k3s/tasks/main.yaml": "a: 2\n", "roles/k3s/handlers/main.yaml": "a: 2\n", "addons/x/addon.yaml": "a: 1\n"}
)

// startInFormat1 is start for a release that had no built-in roles.
func startInFormat1(t *testing.T, copied, edits files) string {
	dir := start(t, copied, edits)
	origins, err := readMarker(filepath.Join(dir, MarkerFile))
	must(t, err)
	text, err := json.Marshal(marker{1, origins})
	must(t, err)
	must(t, atomicfile.Write(filepath.Join(dir, MarkerFile), text))
	return dir
}

func wantRefused(t *testing.T, dir string, texts ...string) {
	t.Helper()
	err := CheckMigrated(dir)
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error()+diag.HintOf(err), text) {
			t.Fatalf("want a refusal with %q, got %v", text, err)
		}
	}
}

func TestAMigrationRemovesUntouchedCopies(t *testing.T) {
	dir := startInFormat1(t, before, nil)
	wantRefused(t, filepath.Join(dir, "playbooks"), `run "runner assets update"`)
	for range 2 {
		must(t, update(t, dir, today, false))
		must(t, CheckMigrated(dir))
		want(t, dir, files{"site.yaml": today["site.yaml"], "roles/node/tasks/main.yaml": "a: 2\n", "addons/x/addon.yaml": "a: 1\n"})
	}
	if left, _ := os.ReadDir(filepath.Join(dir, "roles")); len(left) != 1 {
		t.Errorf("empty folders would hide built-in roles: %v", left)
	}
}

func TestAMigrationKeepsEditsAndNothingRunsUntilTheyArePorted(t *testing.T) {
	edits := files{"site.yaml": "roles: [mine]\n", "roles/k3s/vars/main.yaml": "a: mine\n", "roles/confirm/files/own": "mine"}
	dir := startInFormat1(t, before, edits)
	for _, keepLocal := range []bool{false, false, true} {
		must(t, update(t, dir, today, keepLocal))
		// A role that stays is whole, since it hides the built-in one.
		want(t, dir, files{"site.yaml": "roles: [mine]\n", "roles/k3s/vars/main.yaml": "a: mine\n", "roles/k3s/tasks/main.yaml": "a: 2\n", "roles/k3s/handlers/main.yaml": "a: 2\n",
			"roles/confirm/files/own": "mine", "roles/confirm/tasks/main.yaml": "a: 1\n", "roles/node/tasks/main.yaml": "a: 2\n", "addons/x/addon.yaml": "a: 1\n"})
		if !keepLocal {
			wantRefused(t, dir, "your edits of roles/k3s/vars/main.yaml, site.yaml are", "--keep-local")
		}
	}
	must(t, CheckMigrated(dir))
}

func TestOnlyOldPlaybooksAreRefused(t *testing.T) {
	must(t, CheckMigrated(t.TempDir()))
	must(t, CheckMigrated(startInFormat1(t, files{"addons/x/addon.yaml": "a: 1\n"}, nil)))
	wantRefused(t, start(t, before, files{MarkerFile: ""}), "is missing")
}
