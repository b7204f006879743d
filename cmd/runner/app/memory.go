package app

// ballast is never touched, so it takes no memory.
var ballast []byte

// spareTheCollector makes the heap seem larger than it is. Most runs need a few megabytes, and
// would spend a fifth of their time collecting them; a large run's peak grows only by this much.
func spareTheCollector() {
	if ballast == nil {
		ballast = make([]byte, 24<<20)
	}
}
