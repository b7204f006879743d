package status

import (
	"errors"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/internal/cluster"
)

// stateFormat goes up when a field is removed or changes its meaning.
const stateFormat = 1

// state is what --output json prints. A null is unknown, and an empty list or object is known to be absent.
type state struct {
	Format       int                      `json:"format"`
	Time         time.Time                `json:"time"`
	Health       report.Level             `json:"health"`
	Distribution cluster.DistributionName `json:"distribution"`
	Nodes        []nodeState              `json:"nodes"`
	// Unread are the hosts whose certificates, snapshots and pending handlers are left out.
	Unread      []string          `json:"unread" mask:"name"`
	API         apiState          `json:"api"`
	Etcd        *etcdState        `json:"etcd"`
	CNI         *cniState         `json:"cni"`
	Addons      []addonState      `json:"addons"`
	Certificate *certificateState `json:"certificate"`
	Snapshot    *snapshotState    `json:"snapshot"`
	Pending     []pendingState    `json:"pending_handlers"`
	Runs        []run             `json:"runs"`
	Problems    []problem         `json:"problems"`
}

type condition string

const (
	ready     condition = "Ready"
	notReady  condition = "NotReady"
	notJoined condition = "NotJoined"
	unknown   condition = "Unknown"
	// agentless is a working server that is set to have no Node.
	agentless condition = "Agentless"
)

type nodeState struct {
	// Host is empty for a Node that is not in the inventory.
	Host        string             `json:"host,omitempty" mask:"name"`
	Name        string             `json:"name"`
	Role        cluster.Role       `json:"role,omitempty"`
	ServerRole  cluster.ServerRole `json:"server_role,omitempty"`
	State       condition          `json:"state"`
	Cordoned    bool               `json:"cordoned,omitempty"`
	Running     string             `json:"running,omitempty"`
	Wanted      string             `json:"wanted,omitempty"`
	Causes      []string           `json:"causes,omitempty"`
	Certificate *certificateState  `json:"certificate,omitempty"`
}

type apiState struct {
	Ready    []string `json:"ready" mask:"name"`
	NotReady []string `json:"not_ready" mask:"name"`
	Unknown  []string `json:"unknown" mask:"name"`
}

type etcdState struct {
	Members []memberState `json:"members"`
	Voters  int           `json:"voters"`
	Voting  int           `json:"voting"`
	// Margin is how many more members can be lost. One that could not be asked counts as lost already.
	Margin int `json:"margin"`
}

type memberState struct {
	Name    string `json:"name"`
	Host    string `json:"host,omitempty" mask:"name"`
	Learner bool   `json:"learner,omitempty"`
	Voting  *bool  `json:"voting"`
}

type cniState struct {
	Wanted        string         `json:"wanted"`
	WantedVersion string         `json:"wanted_version,omitempty"`
	Running       []networkState `json:"running"`
}

type networkState struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Ready   int    `json:"ready"`
	Pods    int    `json:"pods"`
}

type addonState struct {
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	Ready     bool   `json:"ready"`
	Version   string `json:"version,omitempty"`
	Wanted    string `json:"wanted,omitempty"`
}

type certificateState struct {
	Host     string    `json:"host,omitempty" mask:"name"`
	Path     string    `json:"path,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
	DaysLeft *int      `json:"days_left,omitempty"`
}

type snapshotState struct {
	Host string    `json:"host,omitempty" mask:"name"`
	Path string    `json:"path,omitempty"`
	Made time.Time `json:"made,omitzero"`
}

type pendingState struct {
	Host    string `json:"host" mask:"name"`
	Role    string `json:"role,omitempty"`
	Handler string `json:"handler,omitempty"`
}

type problem struct {
	Level  report.Level `json:"level"`
	Kind   string       `json:"kind"`
	Host   string       `json:"host,omitempty" mask:"name"`
	Cause  string       `json:"cause"`
	Remedy string       `json:"remedy,omitempty"`
}

func (s *state) note(level report.Level, kind, host, cause, remedy string) {
	s.Problems, s.Health = append(s.Problems, problem{level, kind, host, cause, remedy}), max(s.Health, level)
}

// known notes a failed read, unless another problem already explains it.
func (s *state) known(kind, host string, err error) bool {
	if err != nil && !errors.Is(err, errNoAPI) {
		s.note(report.Unknown, kind, host, err.Error(), diag.HintOf(err))
	}
	return err == nil
}
