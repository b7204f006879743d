package artifact

import (
	"context"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/outside"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

var trustModule = runner.NewModule("trust", "A test.", func(ctx context.Context, h runner.Reader, _ struct{}) (plan runner.Plan, err error) {
	settings, err := egress.Read(ctx, h)
	if err == nil {
		plan.Changes, err = settings.PlanTrust(ctx, h)
	}
	return plan, err
})

var helloModule = runner.NewModule("hello", "A test.", func(ctx context.Context, h runner.Reader, _ struct{}) (plan runner.Plan, err error) {
	db, err := packages.Read(ctx, h)
	if err == nil {
		plan.Changes, err = db.Install("hello")
	}
	return plan, err
})

func TestALabHostDownloadsThroughAProxyFromAPrivateAuthority(t *testing.T) {
	l := lab.New(t, 1)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	host, world, upstream := l.Hosts[0], outside.New(t, t.TempDir()), &release{}
	var agent atomic.Value
	world.SetFault(func(w http.ResponseWriter, r *http.Request) bool {
		agent.Store(r.UserAgent())
		released := strings.HasPrefix(r.URL.Path, "/tool/")
		if released {
			upstream.ServeHTTP(w, r)
		}
		return released
	})
	host.Install(t, "curl", "wget")
	world.Publish(t, "Packages", []byte(host.Read(t, "/srv/apt/Packages")), "")
	deb := host.Run(t, "ls /srv/apt/hello_*.deb | tail -n 1")
	world.Publish(t, path.Base(deb), []byte(host.Try(t, `cat "$1"`, deb).Stdout), "")
	host.Write(t, "/etc/apt/sources.list", "deb [trusted=yes] "+outside.MirrorURL+" ./\n")

	p := playtest.New(t, l.Inventory("root"), installModule, trustModule, helloModule)
	p.Write("group_vars/all.yaml", "node_proxy: \""+outside.Login(l.Serve(t, world))+"\"")
	download := func(version string) string {
		return playtest.Tasks("- install: {artifact_download: node, artifact_source: '" + outside.MirrorURL + "', name: tool, dest: /opt/tool, version: " + version + "}")
	}
	p.Run(download("v1")).WantFailed("unknown authority", "node_ca_files")
	p.Write("host_vars/node1.yaml", "node_ca_files: ["+world.Authority+"]")
	p.Converge(playtest.Tasks("- trust:"))
	for _, stage := range []struct{ version, prepare, agent string }{{"v1", "true", "curl/"}, {"v2", "rm /usr/bin/curl", "Wget/"}, {"v3", "rm /usr/bin/wget", "Go-http-client"}} {
		host.Run(t, stage.prepare)
		p.Converge(download(stage.version))
		if got := agent.Load().(string); !strings.HasPrefix(got, stage.agent) || host.Run(t, "head -c 2 /opt/tool") != stage.version {
			t.Errorf("%s came through %s, want %s", stage.version, got, stage.agent)
		}
	}
	p.Converge(playtest.Tasks("- hello:"))
	if requests := strings.Join(world.Take(), "\n"); !strings.Contains(requests, path.Base(deb)) {
		t.Errorf("apt did not take %s from the mirror:\n%s", deb, requests)
	}
	p.Write("host_vars/node1.yaml", "node_ca_files: []")
	p.Converge(playtest.Tasks("- trust:"))
	p.Run(download("v4")).WantFailed("unknown authority")
}
