// Package playbooks holds the playbooks and roles that "runner init" writes.
package playbooks

import "embed"

// Files are laid out as in a project.
//
//go:embed *.yaml roles
var Files embed.FS
