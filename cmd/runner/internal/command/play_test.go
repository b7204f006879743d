package command

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/runner/internal/report"
)

func TestOnlyASlowStopIsExplained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for stopTime, want := range map[time.Duration]bool{0: false, time.Minute: true} {
			var out strings.Builder
			ctx, interrupt := context.WithCancel(t.Context())
			done := explainSlowStop(ctx, report.NewJSON(&out))
			time.Sleep(time.Hour)
			interrupt()
			time.Sleep(stopTime)
			done()
			if strings.Contains(out.String(), "interrupt again") != want {
				t.Errorf("a stop that took %s gave %q", stopTime, out.String())
			}
		}
	})
}
