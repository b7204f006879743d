package diag

import (
	"errors"
	"fmt"
	"strings"
)

// About puts the subject, such as another host's name, before each finding in err. It is nil if err is.
func About(subject string, err error) error {
	findings := Split(err)
	for i, finding := range findings {
		findings[i] = fmt.Errorf("%s: %w", subject, finding)
	}
	return errors.Join(findings...)
}

// FirstFew joins at most so many items, and counts the rest.
func FirstFew(items []string, most int, separator string) string {
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], separator), len(items)-most)
}
