package diag

import (
	"os"
	"path/filepath"
)

// ShortPath is how the user would type path, so that positions name each file in one way.
func ShortPath(path string) string {
	if dir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}
