package quorum

import "time"

// WithPatience shortens the wait for a member that does not answer.
func (g Guard) WithPatience(patience time.Duration) Guard {
	g.patience = patience
	return g
}
