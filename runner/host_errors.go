package runner

// clearHostErrors is the meta action. The hosts that reach it go on; those that were lost before it
// stay out of this play, and take part in later ones.
func (p *playRun) clearHostErrors(reaching []*host) {
	for _, h := range reaching {
		h.lost, h.pardoned = false, false
		h.clearings++
	}
	for _, h := range p.all {
		if h.lost {
			h.ended = h.ended || h.unreachable
			h.lost, h.unreachable, h.failing, h.pardoned = false, false, true, true
		}
	}
	p.refreshVars()
}

// readmit ends a play for the hosts whose errors were cleared.
func readmit(hosts []*host) {
	for _, h := range hosts {
		h.failing = h.failing && (h.lost || !h.pardoned)
	}
}
