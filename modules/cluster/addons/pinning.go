// Package addons is the part of the addons that the command line needs.
package addons

import "example.com/runner/modules/cluster/internal/addons"

// Pinning is "runner assets pin".
type Pinning = addons.Pinning
