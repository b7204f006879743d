package rollout

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestATimeOfDayIsTheNearestSuchTime(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 30))
	for range 2000 {
		began := time.Unix(1_800_000_000+random.Int64N(1e8), 0).In(time.FixedZone("", (random.IntN(27)-12)*3600))
		window := fmt.Sprintf(oneOf(random, "%d:%02d", "%02d:%02d"), random.IntN(24), random.IntN(60))
		end, err := windowEnd(window, began)
		if err != nil || !strings.HasSuffix(end.Format("15:04"), window) || end.Sub(began).Abs() > 12*time.Hour {
			t.Fatalf("%s at %s gives %s, %v", window, began, end, err)
		}
	}
	for _, bad := range []string{"90", "0s", "-1h", "24:00", "5:3", "05:30pm"} {
		if end, err := windowEnd(bad, time.Now()); err == nil {
			t.Errorf("%s gives %s", bad, end)
		}
	}
}
