package playbooks_test

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"example.com/runner/playbooks"
)

// The playbooks are for people to read and edit, so decisions and settings belong in Go.
func TestTheShippedYAMLStaysPlain(t *testing.T) {
	named := regexp.MustCompile(`(?m)^[^#\n]*(\bdistribution\b[^\n]*(==|!=| in )|\b(k3s|rke2|kubeadm)(_install\b|['"]))`)
	handshake := regexp.MustCompile(`(?m)^ *-? *check_mode:`)
	ownRole := regexp.MustCompile(`^roles/(k3s|rke2|kubeadm)/`)
	omits := 0
	err := fs.WalkDir(playbooks.Files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(playbooks.Files, path)
		text := string(data)
		omits += strings.Count(text, "default(omit")
		if line := named.FindString(text); line != "" && !ownRole.MatchString(path) {
			t.Errorf("%s names a distribution: %s", path, line)
		}
		if handshake.MatchString(text) {
			t.Errorf("%s has check_mode; use check_only", path)
		}
		if lines := strings.Count(text, "\n"); path == "site.yaml" && (lines > 110 || strings.Contains(text, "hostvars")) {
			t.Errorf("site.yaml has %d lines; it may have 110, and no hostvars", lines)
		}
		return err
	})
	if err != nil || omits > 10 {
		t.Errorf("default(omit) is there %d times, and may be 10 times: %v", omits, err)
	}
}
