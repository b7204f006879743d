package playbook

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBatchSizes(t *testing.T) {
	hosts := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	for want, given := range map[string]any{
		"[8]": 0, "[3 3 2]": "3", "[2 2 2 2]": "30%", "[1 1 1 1 1 1 1 1]": "1%", "[1 2 4 1]": []any{1, "30%", "50%"},
	} {
		var serial Serial
		if err := serial.DecodeArg(given); err != nil {
			t.Fatal(err)
		}
		var sizes []int
		for _, batch := range serial.Batches(hosts) {
			sizes = append(sizes, len(batch))
		}
		if fmt.Sprint(sizes) != want {
			t.Errorf("serial %v: got %v, want %s", given, sizes, want)
		}
	}
	for _, bad := range []any{"half", -1, 1.5, "nan", "%"} {
		if err := new(Serial).DecodeArg(bad); err == nil {
			t.Errorf("serial %v was accepted", bad)
		}
	}
}

func TestBatchesHoldEveryHostOnceInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var hosts []string
		for i := range random.IntN(40) {
			hosts = append(hosts, fmt.Sprint(i))
		}
		var serial Serial
		for range random.IntN(4) {
			serial = append(serial, batchSize{float64(random.IntN(120)), random.IntN(2) == 0})
		}
		batches := serial.Batches(hosts)
		if !slices.Equal(slices.Concat(batches...), hosts) || slices.ContainsFunc(batches, func(b []string) bool { return len(b) == 0 }) {
			t.Fatalf("%v split %v into %v", serial, hosts, batches)
		}
	}
}
