package gpu

import (
	"context"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestABundleKeepsARunFromTheDefaultRepository(t *testing.T) {
	p := playtest.Local(t, runner.NewModule("guard", "A test.", func(ctx context.Context, h runner.Reader, a prepareArgs) (runner.Plan, error) {
		return runner.Plan{}, a.refuseUpstream(ctx, h)
	}).WithVariables(cluster.Variables))
	p.Write("bundle/bundle.json", `{"format": 1}`)
	task := func(source, more string) string {
		return playtest.Tasks("- {vars: {artifact_source: " + source + "}, guard: {distribution: k3s, role: agent, " + more + "}}")
	}
	p.Run(task("bundle", "")).WantFailed("a bundle does not hold", "gpu_repository")
	p.Run(task("bundle", "repository: 'https://mirror.invalid'")).WantOK()
	p.Run(task("mirror", "")).WantOK()
}
