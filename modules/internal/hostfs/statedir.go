package hostfs

import "example.com/runner/runner"

// StateDir is the host's folder for what modules keep between runs.
func StateDir(h runner.Reader) (string, error) {
	folder := "/var/lib/runner"
	_, err := h.Var("runner_state_dir", &folder)
	return folder, err
}
