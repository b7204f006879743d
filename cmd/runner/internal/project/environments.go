package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/runner/internal/diag"
)

const environmentsFolder = "environments"

// Environments checks the names that the user asked for. Without any it lists those that the
// project has, or else the one without a name.
func Environments(dir string, asked []string) ([]string, error) {
	for i, name := range asked {
		if !validName.MatchString(name) {
			return nil, diag.Hint(fmt.Errorf("%q cannot name an environment", name), "use letters, digits, \"-\" and \"_\"")
		}
		if slices.Contains(asked[:i], name) {
			return nil, fmt.Errorf("the environment %s is listed twice", name)
		}
	}
	if len(asked) > 0 {
		return asked, nil
	}
	var found []string
	for _, folder := range folders(filepath.Join(dir, environmentsFolder)) {
		if _, err := os.Stat(filepath.Join(folder, Inventory)); err == nil {
			found = append(found, filepath.Base(folder))
		}
	}
	if len(found) == 0 {
		return []string{""}, nil
	}
	return found, nil
}
