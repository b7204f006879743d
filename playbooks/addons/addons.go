// Package addons holds the built-in addons. A project gets a copy of one only by "runner assets eject".
package addons

import "embed"

// Files have a folder for each addon.
//
//go:embed */addon.yaml
var Files embed.FS
