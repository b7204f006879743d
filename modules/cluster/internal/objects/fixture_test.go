package objects

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/value"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

// fixture is a real API server, without controllers, and a project.
type fixture struct {
	*playtest.Project
	t          *testing.T
	api        *apiserver.Server
	kubeconfig string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFixture(t *testing.T) *fixture {
	api := apiserver.Get(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return &fixture{playtest.Local(t, Modules()...), t, api, api.Kubeconfig}
}

func (f *fixture) task(module, arguments string) string {
	return playtest.Tasks(fmt.Sprintf("- %s: {kubeconfig: %s, %s}", module, f.kubeconfig, arguments))
}

// converge also proves that neither check mode nor the second run tries a write.
func (f *fixture) converge(play string, texts ...string) playtest.Outcome {
	f.t.Helper()
	audit := f.api.Audit(f.t)
	f.Check(play).WantChanged(texts...)
	audit.WantNoWrites(f.t)
	first := f.Run(play).WantChanged(texts...)
	audit = f.api.Audit(f.t)
	f.Run(play).WantUnchanged()
	audit.WantNoWrites(f.t)
	return first
}

// refuses requires that a real run fails with each text, without having tried a write.
func (f *fixture) refuses(play string, texts ...string) playtest.Outcome {
	f.t.Helper()
	audit := f.api.Audit(f.t)
	outcome := f.Run(play).WantFailed(texts...)
	audit.WantNoWrites(f.t)
	return outcome
}

func (f *fixture) want(what string, got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (f *fixture) wantData(namespace, name, want string) {
	f.t.Helper()
	f.want("ConfigMap "+name, must(f.api.CoreV1().ConfigMaps(namespace).Get(f.t.Context(), name, metav1.GetOptions{})).Data, want)
}

// wantHidden looks at everything that a report could print.
func (f *fixture) wantHidden(outcome playtest.Outcome, secrets ...string) {
	f.t.Helper()
	log := outcome.String()
	for _, e := range outcome.Events {
		log += value.Repr(e.Values)
	}
	for _, secret := range secrets {
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))} {
			if strings.Contains(log, form) {
				f.t.Fatalf("%s is in:\n%s", form, log)
			}
		}
	}
}
