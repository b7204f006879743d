package objects

import (
	"errors"
	"regexp"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/runner/playtest"
)

func TestTheAPIServerRestartsDuringAnUpgrade(t *testing.T) {
	f := newFixture(t)
	f.writeChart("1.0.0")
	f.Write("shop/templates/many.yaml", `{{ range until 100 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "part-{{ . }}", labels: {colour: {{ $.Values.colour }}}}
{{ end }}`)
	f.Run(f.release("a", "chart_ref: shop")).WantChanged()
	upgrade := f.release("a", "chart_ref: shop, values: {colour: blue}")
	labelled := func(selector string) int {
		return len(must(f.api.CoreV1().ConfigMaps("kube-system").List(t.Context(), metav1.ListOptions{LabelSelector: selector})).Items)
	}
	pending := metav1.ListOptions{LabelSelector: "status=pending-upgrade"}

	outcome, took := f.crashOnce(pending, upgrade)
	// The kill either cuts off a request that is under way, or meets the next one.
	if log := outcome.WantFailed("upgrade release a").String(); !regexp.MustCompile(`did not answer: .*EOF|connection (refused|reset|lost)`).MatchString(log) {
		t.Errorf("the lost connection is not named:\n%s", log)
	}
	if took > 90*time.Second {
		t.Errorf("the failure took %v", took)
	}

	f.Run(upgrade).WantChanged()
	f.Run(upgrade).WantUnchanged()
	f.Want("the upgraded objects", labelled("colour=blue"), 100)
	f.Want("the pending revisions", len(must(f.api.CoreV1().Secrets("kube-system").List(t.Context(), pending)).Items), 0)
}

// crashOnce runs play, and kills the API server when such a Secret appears. The server is back on return.
func (f *fixture) crashOnce(secret metav1.ListOptions, play string) (playtest.Outcome, time.Duration) {
	watch := must(f.api.CoreV1().Secrets("kube-system").Watch(f.t.Context(), secret))
	ended, restarted := make(chan struct{}), make(chan error, 1)
	go func() {
		if _, open := <-watch.ResultChan(); !open {
			restarted <- errors.New("the Secret did not appear")
			return
		}
		restarted <- f.api.Restart(ended)
	}()
	start := time.Now()
	outcome := f.Run(play)
	took := time.Since(start)
	close(ended)
	watch.Stop()
	must(0, <-restarted)
	return outcome, took
}
