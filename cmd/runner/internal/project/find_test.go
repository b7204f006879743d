package project

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPlaybooksAreToldFromOtherYAML(t *testing.T) {
	for text, want := range map[string]bool{
		"- hosts: all\n": true,
		"---\n# Why.\n\n- name: Web\n  hosts: web\n": true,
		"- import_playbook: site.yaml\n":             true,
		"- become: true\r\n  hosts: all\r\n":         true,
		"- hosts: [all\n":                            true,
		"all:\n  hosts: {a: }\n":                     false,
		"groups:\n- hosts: all\n":                    false,
		"# - hosts: all\nport: 22\n":                 false,
		"- name: Add\n  add_host:\n    hosts: a\n":   false,
		"- name: geerlingguy.docker\n":               false,
	} {
		path := filepath.Join(t.TempDir(), "some.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := isPlaybook(path); got != want {
			t.Errorf("%q: a playbook is %v, want %v", text, got, want)
		}
	}
}
