package cni

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

// hangInHelm starts a run that hangs where Helm writes the agents' DaemonSet. After die, nothing
// more of that run reaches the API server, which is all that the server sees of a kill.
func (f *fixture) hangInHelm(arguments string) (die func()) {
	hanging, dead := make(chan struct{}), make(chan struct{})
	hang := sync.OnceFunc(func() { close(hanging) })
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: f.api.Address})
	forward.Transport = must(rest.TransportFor(must(clientcmd.BuildConfigFromFlags("", f.api.Kubeconfig))))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/daemonsets/"+agentName) && !r.URL.Query().Has("dryRun") {
			hang()
			<-dead
		}
		select {
		case <-dead:
			http.Error(w, "dead", http.StatusGone)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	doomed := *f
	doomed.Project = f.api.Project(f.t, playtest.Local(f.t, cluster.WithSpec(Modules()...)...))
	doomed.publish("1.20.0", standInChart("1.20.0"))
	doomed.kubeconfig = doomed.Write("proxy.yaml", fmt.Sprintf(
		"current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", proxy.URL))
	var outcome playtest.Outcome
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		outcome = doomed.Run(doomed.cilium(arguments))
	}()
	die = sync.OnceFunc(func() { close(dead); <-ended; proxy.Close() })
	f.t.Cleanup(die)
	select {
	case <-hanging:
	case <-ended:
		f.t.Fatalf("the run never wrote the DaemonSet:\n%s", outcome)
	}
	return die
}

func TestOnlyOurOwnDeadRunsRevisionIsRecovered(t *testing.T) {
	f := newFixture(t)
	f.Run(f.cilium("version: 1.19.6")).WantChanged()
	const upgrade = "version: 1.20.0, mtu: 1400"
	die := f.hangInHelm(upgrade)
	f.Run(f.cilium(upgrade)).WantFailed("is still at work on revision 2")
	die()
	f.wantHistory("deployed pending-upgrade")

	relabel := func(number string) {
		must(f.api.CoreV1().Secrets(ciliumNamespace).Patch(t.Context(), "sh.helm.release.v1.cilium.v2", types.MergePatchType,
			[]byte(`{"metadata": {"labels": {"runner-revision": "`+number+`"}}}`), metav1.PatchOptions{}))
	}
	relabel("1") // as the helm program leaves it, which copies the labels of the revision before
	f.Refuses(f.cilium(upgrade), "delete Secret kube-system/sh.helm.release.v1.cilium.v2")
	relabel("2")

	f.Converge(f.cilium(upgrade)).WantOK("over revision 2 that run ", "left pending-upgrade")
	f.wantHistory("superseded failed deployed")
	f.wantConfig("mtu=1400")
}
