package artifact

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/runner/playtest"
)

func TestOnALabHost(t *testing.T) {
	l := lab.New(t, 1)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	host, upstream := l.Hosts[0], &release{}
	var agent atomic.Value
	source := l.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.RemoteAddr, host.Address+":") {
			http.Error(w, "only for the node", http.StatusForbidden)
			return
		}
		agent.Store(r.UserAgent())
		upstream.ServeHTTP(w, r)
	}))
	host.Install(t, "busybox-static", "curl", "wget")
	host.Run(t, `for dir in /tmp /var/tmp; do mount -t tmpfs -o noexec,mode=1777 tmpfs $dir; done
		mkdir -p /opt/tool/bin; cp /bin/sleep /opt/tool/bin/daemon; systemd-run --unit running /opt/tool/bin/daemon 600`)
	p := playtest.New(t, l.Inventory("ops"), installModule)
	tasks := func(version string) string {
		common := "- become: true\n  install: {artifact_download: node, artifact_source: '" + source + "', version: " + version
		return playtest.Tasks(common + ", name: tool, dest: /opt/tool/bin/tool}\n" + common + ", name: tool.tgz, dest: /opt/tool}")
	}
	for _, stage := range []struct{ version, prepare, agent string }{
		{"v1+a", "true", "curl/"},
		{"v2", "rm /usr/bin/curl", "Wget/"},
		{"v3", "/bin/busybox --install -s /usr/local/sbin; ln -sf busybox /bin/sh", "Go-http-client"},
	} {
		host.Run(t, stage.prepare)
		p.Converge(tasks(stage.version))
		if got := agent.Load().(string); !strings.HasPrefix(got, stage.agent) || host.Read(t, "/opt/tool/bin/daemon") != stage.version {
			t.Errorf("%s came through %s, want %s", stage.version, got, stage.agent)
		}
	}
	upstream.setSpoil(func(w http.ResponseWriter, _ string) { _, _ = w.Write([]byte("spoilt")) })
	p.Run(tasks("v5")).WantFailed("SHA-256 does not match")
	left := strings.Fields(host.Run(t, "systemctl is-active running; find /opt/tool /tmp /var/tmp -name '.runner*' -o ! -user root; head -c 2 /opt/tool/bin/tool"))
	if !slices.Equal(left, []string{"active", "v3"}) {
		t.Errorf("afterwards: %q", left)
	}
}
