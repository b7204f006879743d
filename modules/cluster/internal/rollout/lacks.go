package rollout

import (
	"errors"
	"fmt"
	"strings"
)

const lacksShown = 10

// asError joins the first few of what a wait still lacks. It is nil if there is nothing.
func asError(lacks []string) error {
	if len(lacks) == 0 {
		return nil
	}
	return errors.New(firstFew(lacks, lacksShown))
}

func firstFew(items []string, shown int) string {
	if len(items) > shown {
		items = append(items[:shown:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(items, "; ")
}
