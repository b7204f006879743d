package rollout

import "cmp"

// work is what is to be done to a node.
type work string

const (
	noWork work = "none"
	// restart leaves the pods running.
	restart work = "restart"
	// maintenance takes the pods down with it, as a reboot or a new kubelet does.
	maintenance work = "maintenance"
)

// What a turn waits for before it gives the node back. All but waitNone are states of node_wait.
const (
	waitReady      = "ready"
	waitRegistered = "registered"
	waitNone       = "none"
)

// request is the work that a run has for a node.
type request struct {
	Work work `yaml:"work" doc:"none, restart or maintenance."`
	// The rest is set when the work is an installer's.
	Install  bool   `yaml:"install" doc:"The work is an installer's."`
	New      bool   `yaml:"new" doc:"The host has not joined the cluster yet."`
	Upgrade  bool   `yaml:"upgrade" doc:"The node changes its version."`
	Target   string `yaml:"target" doc:"The version that the installer gives the node."`
	Previous string `yaml:"previous" doc:"The version that the node has until then."`
}

// nodeState is what the cluster says of a node. Nothing is known of one that is not seen.
type nodeState struct {
	seen, registered, ready bool
	// unfinished means that it has the mark of a turn. markedWait is what that turn was to wait for, if the mark says.
	unfinished bool
	markedWait string
	// lone is the only node of the control plane.
	lone bool
}

// policy is what the inventory says of turns.
type policy struct {
	drainWhen  string
	hasNetwork bool
	// exactKubelet is false where a kubelet may report another build than the release that it came with.
	exactKubelet bool
}

// turn is what a node needs.
type turn struct {
	request    `yaml:",inline"`
	Node       string `yaml:"node" doc:"The name of the Node."`
	Class      string `yaml:"class" doc:"The node's value of the label rollout_by."`
	Surveyed   bool   `yaml:"surveyed" doc:"A survey has decided this."`
	Seen       bool   `yaml:"seen" doc:"The API answered, so an unfinished turn would have been found."`
	Unfinished bool   `yaml:"unfinished" doc:"An earlier run began a turn of the node and did not end it."`
	Due        bool   `yaml:"due" doc:"The node needs a turn."`
	InTurn     bool   `yaml:"in_turn" doc:"It was due at the survey. Unlike due, this stays true after the turn."`
	Drain      bool   `yaml:"drain" doc:"The turn drains it."`
	Wait       string `yaml:"wait" doc:"What the turn waits for: ready, registered or none."`
	Version    string `yaml:"version" doc:"The version that the kubelet must then report, if any."`
}

// decide says what a node needs.
func decide(r request, node nodeState, p policy) turn {
	t := turn{request: r, Seen: node.seen, Unfinished: node.unfinished, Due: r.Work != noWork || node.unfinished}
	// A lone server's pods have no control plane to move them while it is down.
	t.Drain = !node.lone && (r.Work == maintenance && p.drainWhen != "never" || r.Work == restart && p.drainWhen == "always")
	if p.exactKubelet {
		t.Version = r.Target
	}
	readyIfPossible := waitRegistered
	if p.hasNetwork {
		readyIfPossible = waitReady
	}
	switch {
	case r.worksWithoutNode() && !node.registered:
		t.Drain, t.Wait = false, waitNone
	case node.ready:
		t.Wait = waitReady
	case node.unfinished: // it may be the turn itself that left the node NotReady
		t.Wait = cmp.Or(node.markedWait, readyIfPossible)
	case !node.seen:
		t.Wait = readyIfPossible
	default: // a node that has no network yet cannot become Ready
		t.Wait = waitRegistered
	}
	return t
}

// worksWithoutNode is for work such as renewing certificates, which must go on when they have expired and no API answers.
func (r request) worksWithoutNode() bool { return r.Work == restart && !r.Install }
