// Package ballast makes the heap seem larger than it is. Most runs need a few megabytes, and would
// spend a fifth of their time collecting them; a large run's peak grows only by this much.
//
// It imports nothing, so that it is initialized before the libraries, which make garbage as they start.
package ballast

// Weight is never touched, so it takes no memory.
var Weight = make([]byte, 32<<20)
