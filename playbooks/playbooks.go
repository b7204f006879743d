// Package playbooks holds the playbooks that "runner init" writes, and the built-in roles.
package playbooks

import (
	"embed"
	"io/fs"
	"strings"
)

// Files are laid out as in a project.
//
//go:embed *.yaml roles
var Files embed.FS

// Roles has a folder for each role, for runner.Options.BuiltInRoles.
var Roles, _ = fs.Sub(Files, "roles") // the name is valid

// InEveryProject reports whether a project gets a copy of a playbook or role, such as site.yaml or roles/node.
// It also gets its distribution's role. All others work without a copy.
func InEveryProject(name string) bool { return name == "roles/node" || !strings.Contains(name, "/") }
