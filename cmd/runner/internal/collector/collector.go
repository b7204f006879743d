// Package collector sets up the garbage collector, unless GOGC or GOMEMLIMIT does.
//
// It imports little, so that it is initialized before the libraries, which make garbage as they start.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
)

func init() {
	// Most runs need a few megabytes, and would spend a fifth of their time collecting them. So the
	// first collection waits for 64 MiB, and later ones for three times what is in use.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(1600)
		runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, 200)
	}
	// The collector works harder near this, so that input at the limits of docs/limits.md fits in 2 GiB.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(1400 << 20)
	}
}
