package loadbalancer

import (
	"fmt"
	"strings"
	"testing"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

// hosts are two servers and an agent, on which no Kubernetes runs.
var hosts = lab.Share(3)

// fixture is lab hosts, and beside them a real API server without controllers.
type fixture struct {
	*apiserver.Project
	*lab.Lab
	t   *testing.T
	api *apiserver.Server
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFixture(t *testing.T) *fixture {
	l := hosts.Get(t)
	api := apiserver.Get(t)
	return &fixture{api.Project(t, playtest.New(t, l.ClusterInventory(2, ""), cluster.WithSpec(Modules()...)...)), l, t, api}
}

// addressed replaces NET. by the lab's network.
func (f *fixture) addressed(text string) string {
	return strings.ReplaceAll(text, "NET.", strings.TrimSuffix(f.Address, "1"))
}

func (f *fixture) play(host, module, arguments string) string {
	return f.addressed(fmt.Sprintf("- {hosts: %s, become: true, gather_facts: false, tasks: [{%s: {%s}}]}", host, module, arguments))
}

// refuses requires that a real run fails with each text, without having tried a write to the API.
func (f *fixture) refuses(play string, texts ...string) {
	f.t.Helper()
	outcome := f.Refuses(play)
	for _, text := range texts {
		outcome.WantFailed(f.addressed(text))
	}
}

func (f *fixture) want(what string, got any, want string) {
	f.t.Helper()
	f.Want(what, got, f.addressed(want))
}
