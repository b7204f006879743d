package helm

import (
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"

	"example.com/runner/runner"
)

// Revision is one entry of a release's history, as its Secret's labels give it.
type Revision struct {
	Number int
	Status common.Status
	Secret string // namespace/name
	// RunID is empty for a release that we have never touched.
	RunID string
	// Own means that the run made this very revision. The helm command copies RunID to later ones.
	Own bool
}

// History is a release's revisions, oldest first.
type History []Revision

// Step is the safe way forward from a history.
type Step string

// The steps.
const (
	Install   Step = "install"
	Reinstall Step = "reinstall" // nothing was ever deployed: forget the revisions, and install
	Compare   Step = "compare"   // upgrade if the version or the values differ
	Retry     Step = "retry"     // upgrade whatever they are
	Recover   Step = "recover"   // once its run is seen to be dead, call our own pending revision failed, and upgrade
)

// last returns the newest revision of a status.
func (h History) last(status common.Status) (Revision, bool) {
	for _, revision := range slices.Backward(h) {
		if revision.Status == status {
			return revision, true
		}
	}
	return Revision{}, false
}

// inForce is the deployed revision, but knows that Helm supersedes the old revision a moment before it records
// the new one, and that a run can die in between.
func (h History) inForce() (Revision, bool) {
	deployed, ok := h.last(common.StatusDeployed)
	if step, _ := h.Next(); !ok && step == Recover {
		return h.last(common.StatusSuperseded)
	}
	return deployed, ok
}

// Next decides the step. It never removes a release that has been deployed, and never overrides
// another tool's upgrade, which may still be running.
func (h History) Next() (Step, error) {
	if len(h) == 0 {
		return Install, nil
	}
	newest := h[len(h)-1]
	deployed, isDeployed := h.last(common.StatusDeployed)
	switch newest.Status {
	case common.StatusDeployed:
		return Compare, nil
	case common.StatusSuperseded: // what is left when a pending revision's Secret was deleted late
		return Retry, nil
	case common.StatusFailed:
		if isDeployed {
			return Retry, nil
		}
		return Reinstall, nil
	case common.StatusPendingUpgrade:
		if newest.Own {
			return Recover, nil
		}
	case common.StatusPendingInstall, common.StatusUninstalling, common.StatusUninstalled:
		if !isDeployed {
			return Reinstall, nil
		}
	}
	cause := fmt.Sprintf("revision %d of the release is %s", newest.Number, newest.Status)
	if isDeployed {
		cause += fmt.Sprintf(", over the deployed revision %d", deployed.Number)
	}
	return "", runner.Hint(fmt.Errorf("%s (Secret %s)", cause, newest.Secret),
		"if no other Helm operation is running, delete Secret %s and run this again; do not uninstall the release", newest.Secret)
}
