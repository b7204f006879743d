package lists

import (
	"errors"
	"slices"
	"testing"
)

func TestListsKeepTheOrderAndTheArgument(t *testing.T) {
	items := []int{3, 1, 3, 2, 1}
	if got := Distinct(items); !slices.Equal(got, []int{3, 1, 2}) {
		t.Errorf("Distinct gives %v", got)
	}
	if got := DistinctBy(items, func(n int) int { return n % 2 }); !slices.Equal(got, []int{3, 2}) {
		t.Errorf("DistinctBy gives %v", got)
	}
	if got := Where(items, func(n int) bool { return n > 3 }); got != nil {
		t.Errorf("Where gives %#v for no match", got)
	}
	if !slices.Equal(items, []int{3, 1, 3, 2, 1}) {
		t.Errorf("the argument has become %v", items)
	}
	if got := Lines([]error{errors.New("a"), errors.New("b")}) + Lines([]string{}); got != "a\nb\n" {
		t.Errorf("Lines gives %q", got)
	}
}
