package report

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

func TestJSONLine(t *testing.T) {
	var out strings.Builder
	NewJSON(&out).Event(event.Event{Kind: event.HostResult, Time: time.Unix(0, 0).UTC(), Host: "a", Status: event.OK, Values: value.NewDict("rc", 0)})
	wantText(t, out.String(), `{"format":1,"event":"result","time":"1970-01-01T00:00:00Z","host":"a","status":"ok","values":{"rc":0}}`+"\n")
}

func TestJSONIsInertAndKeepsTheText(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		for _, e := range hostileRun(r) {
			var out strings.Builder
			NewJSON(&out).Event(e)
			wantInert(t, out.String())
			var got struct{ Message string }
			if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got.Message != string([]rune(e.Message)) {
				t.Fatalf("%q came back as %q, %v", e.Message, got.Message, err)
			}
		}
	}
}
