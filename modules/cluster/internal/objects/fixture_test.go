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
	*apiserver.Project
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
	return &fixture{api.Project(t, playtest.Local(t, Modules()...)), t, api, api.Kubeconfig}
}

func (f *fixture) task(module, arguments string) string {
	return playtest.Tasks(fmt.Sprintf("- %s: {kubeconfig: %s, %s}", module, f.kubeconfig, arguments))
}

func (f *fixture) wantData(namespace, name, want string) {
	f.t.Helper()
	f.Want("ConfigMap "+name, must(f.api.CoreV1().ConfigMaps(namespace).Get(f.t.Context(), name, metav1.GetOptions{})).Data, want)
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
