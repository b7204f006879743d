package transport

// Network holds the connections of one run.
type Network struct{}

// NewNetwork connects to nothing yet.
func NewNetwork(options Options) *Network { return &Network{} }

// Conn returns the same connection for equal targets.
func (n *Network) Conn(target Target) Conn { return nil }

// Close ends every connection and shell.
func (n *Network) Close() error { return nil }
