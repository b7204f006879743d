// Package registration is the part of a cluster's registration that the command line needs.
package registration

import "example.com/runner/modules/cluster/internal/registration"

// Heartbeat is "runner heartbeat".
type Heartbeat = registration.Heartbeat

// HeartbeatLimit is the time that one heartbeat gets by default.
const HeartbeatLimit = registration.HeartbeatLimit
