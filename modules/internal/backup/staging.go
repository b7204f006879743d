package backup

import "example.com/runner/runner"

// UnfinishedNote is in the first server's StagingDir from before a restore stops anything until the snapshot is loaded.
const UnfinishedNote = "unfinished"

// StagingDir is where a restore keeps its files on a server.
func StagingDir(h runner.Reader) (string, error) {
	folder := "/var/lib/runner"
	_, err := h.Var("runner_state_dir", &folder)
	return folder + "/restore", err
}
