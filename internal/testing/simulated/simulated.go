// Package simulated stands in for software whose images the lab lacks: Calico's operator, kube-vip,
// and NVIDIA's hardware and packages. Each does only what runner can see of the real thing.
package simulated

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Upstream is a file under RUNNER_UPSTREAM_DATA, and whether that folder is at hand.
func Upstream(t testing.TB, name string) (string, bool) {
	t.Helper()
	data := os.Getenv("RUNNER_UPSTREAM_DATA")
	if data == "" {
		return "", false
	}
	text, err := os.ReadFile(filepath.Join(data, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text), true
}

// Repeat runs a controller's step until the test ends. A step may fail while it waits for its
// objects, so only the last failure is logged, and only for a test that has failed.
func Repeat(t testing.TB, pause time.Duration, step func(context.Context) error) {
	done := make(chan error, 1)
	t.Cleanup(func() {
		if last := <-done; t.Failed() {
			t.Logf("the simulation's last error: %v", last)
		}
	})
	go func() {
		var last error
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(pause) {
			if err := step(ctx); ctx.Err() == nil {
				last = err
			}
		}
		done <- last
	}()
}
