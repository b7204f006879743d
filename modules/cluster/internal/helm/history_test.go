package helm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"

	"example.com/runner/internal/diag"
)

func history(statuses ...string) History {
	var h History
	for i, status := range statuses {
		status, own := strings.CutPrefix(status, "own:")
		h = append(h, Revision{Number: i + 1, Status: common.Status(status), Secret: fmt.Sprint("ns/v", i+1), Own: own})
	}
	return h
}

func TestNext(t *testing.T) {
	const refuse = ""
	for statuses, want := range map[string]Step{
		"": Install, "deployed": Compare, "superseded deployed": Compare, "deployed failed": Retry, "superseded": Retry,
		"failed": Reinstall, "failed failed": Reinstall, "pending-install": Reinstall, "uninstalling": Reinstall, "superseded uninstalled": Reinstall,
		"deployed pending-install": refuse, "deployed pending-upgrade": refuse, "deployed pending-rollback": refuse,
		"failed pending-upgrade": refuse, "failed pending-rollback": refuse, "deployed uninstalling": refuse, "failed unknown": refuse,
		"deployed own:pending-upgrade": Recover, "superseded own:pending-upgrade": Recover, "own:deployed pending-upgrade": refuse,
		"deployed own:pending-rollback": refuse, "own:pending-install": Reinstall,
	} {
		got, err := history(strings.Fields(statuses)...).Next()
		if got != want || want == refuse && !strings.Contains(diag.HintOf(err), "delete Secret ns/v2") {
			t.Errorf("%q: got %q, %v", statuses, got, err)
		}
	}
}

func TestADeployedReleaseIsNeverRemoved(t *testing.T) {
	all := strings.Fields("deployed superseded failed pending-install pending-upgrade pending-rollback uninstalling uninstalled unknown own:pending-upgrade own:pending-install")
	random := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		statuses := make([]string, 1+random.IntN(5))
		for i := range statuses {
			statuses[i] = all[random.IntN(len(all))]
		}
		if step, _ := history(statuses...).Next(); step == Install || step == Reinstall && slices.Contains(statuses, "deployed") {
			t.Fatalf("%q: %s", statuses, step)
		}
	}
}
