package command

import (
	"strings"
	"testing"
)

func TestTheCommandThatContinuesShowsNoSecret(t *testing.T) {
	vars := []string{"version=v1.34.3+k3s1 rollout_window=05:30", "@night.yaml", "token=hunter2", "serial=2 lb_password=it's", `{"a": "hunter2"}`, "x=hunter2 token=hunter2"}
	args := []string{"runner", "play", "-e", vars[0], "-e" + vars[1], "-e", vars[2], "--extra-vars=" + vars[3], "-e" + vars[4], "-e", vars[5]}
	const want = "runner play -e version=v1.34.3+k3s1 rollout_window=05:30 -e@night.yaml -e AS_BEFORE --extra-vars=AS_BEFORE -eAS_BEFORE -e AS_BEFORE"
	if got := strings.Join(shownCommand(args, vars), " "); got != want {
		t.Errorf("got %s", got)
	}
}
