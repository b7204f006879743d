package quorum

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// viewOf reads a letter a member, this one first: Voting, Down, Alive without quorum, Learning or ? for unknown.
// A final "-" means that nobody named the others.
func viewOf(letters string) view {
	letters, unlisted := strings.CutSuffix(letters, "-")
	var all []memberState
	for i, letter := range letters {
		all = append(all, memberState{fmt.Sprint("s", i+1), etcd.Health(strings.IndexRune("?DALV", letter)), "is " + string(letter), false})
	}
	return view{all[0], all[1:], !unlisted}
}

func TestDecisions(t *testing.T) {
	for _, c := range []struct {
		members, refusal, warning string
		doubtful, canReturn       bool
	}{
		{members: "VVV", canReturn: true},
		{members: "VVD", refusal: "etcd would lose its quorum without s1: it needs 2 of 3 members, and s3 is D", canReturn: true},
		{members: "VVA", refusal: "etcd would lose", doubtful: true, canReturn: true},
		{members: "VV?", refusal: "etcd would lose", doubtful: true, canReturn: true},
		{members: "DVV", canReturn: true},
		{members: "AVV", canReturn: true},
		{members: "?VV"},
		{members: "LVD"},
		{members: "AVD", refusal: "etcd would lose", doubtful: true, canReturn: true},
		{members: "?VD", refusal: "whether etcd can spare s1 is unknown", doubtful: true},
		{members: "?-", refusal: "whether etcd can spare s1 is unknown", doubtful: true},
		{members: "V-", refusal: "whether etcd can spare s1 is unknown: no member names the others", doubtful: true},
		{members: "ADD", warning: "etcd has no quorum to lose", doubtful: true},
		{members: "DAD", canReturn: true},
		{members: "DDD"},
		{members: "D-"},
		{members: "V", warning: "s1 is the only server", canReturn: true},
		{members: "VV", warning: "two servers cannot keep etcd's quorum", canReturn: true},
		{members: "DA", canReturn: true},
		{members: "VVVV", canReturn: true},
		{members: "VVVD", refusal: "etcd would lose its quorum without s1: it needs 3 of 4", canReturn: true},
		{members: "VVVVD", warning: "etcd goes on with 3 of 5 members: s5 is D", canReturn: true},
		{members: "VVVDD", refusal: "etcd would lose", canReturn: true},
	} {
		begins := func(got, want string) bool { return strings.HasPrefix(got, want) && (got == "") == (want == "") }
		got := decide(viewOf(c.members))
		if !begins(got.refusal, c.refusal) || !begins(got.warning, c.warning) || got.doubtful != c.doubtful || got.canReturn != c.canReturn {
			t.Errorf("%s: got %+v, want %+v", c.members, got, c)
		}
	}
}

// The model is which processes really run. Any of them may be out of the guard's sight.
func TestNoAllowedDisruptionCostsAQuorum(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 20000 {
		members, running := 1+random.IntN(7), 0
		runs := make([]bool, members)
		for i := range runs {
			if runs[i] = random.IntN(4) > 0; runs[i] {
				running++
			}
		}
		quorate, letters := running > members/2, ""
		for _, up := range runs {
			switch {
			case random.IntN(8) == 0:
				letters += "?"
			case !up:
				letters += "D"
			case quorate:
				letters += "V"
			default:
				letters += "A"
			}
		}
		v := decide(viewOf(letters))
		costs := quorate && runs[0] && running-1 <= members/2
		switch allowed := v.refusal == ""; {
		case allowed && costs && (members > 2 || v.warning == ""):
			t.Fatalf("%s loses its quorum: %+v", letters, v)
		case !allowed && !strings.Contains(letters, "?") && (!costs || members <= 2):
			t.Fatalf("%s is refused for nothing: %+v", letters, v)
		case !allowed && v.remedy == "":
			t.Fatalf("%s has no remedy", letters)
		}
	}
}

func disruption(text string) []runner.Disruption {
	if text == "disrupt" {
		return []runner.Disruption{{Action: runner.Disrupt}}
	}
	action, unit, _ := strings.Cut(text, " ")
	return []runner.Disruption{{Action: runner.Action(action), Unit: unit}}
}

func TestWhatThreatensAServer(t *testing.T) {
	for text, want := range map[string]string{
		"reboot": "k3s rke2 kubeadm", "disrupt": "k3s rke2 kubeadm", "restart NetworkManager": "k3s rke2 kubeadm",
		"restart k3s": "k3s", "stop k3s.service": "k3s", "stop rke2-server": "rke2",
		"restart kubelet": "kubeadm", "restart containerd": "kubeadm", "restart control-plane": "kubeadm",
		"restart nginx": "", "restart k3s-agent": "", "drain": "",
	} {
		var got []string
		for _, d := range cluster.Distributions() {
			if threats(disruption(text), d) != nil {
				got = append(got, string(d))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s threatens %v, want %s", text, got, want)
		}
	}
}

func TestWhenAServerIsMeantToReturn(t *testing.T) {
	for _, c := range []struct {
		disruption, active, file string
		wasVoting, want          bool
	}{
		{"disrupt", "active", "enabled", true, true},
		{"disrupt", "inactive", "enabled", true, false}, // RKE2's etcd outlives its unit
		{"disrupt", "activating", "enabled", false, false},
		{"restart k3s", "failed", "disabled", false, true},
		{"restart networking", "inactive", "enabled", false, false},
		{"reboot", "inactive", "enabled", false, true},
		{"reboot", "inactive", "disabled", false, false},
		{"reboot", "active", "disabled", true, true},
	} {
		if got := meantToReturn(disruption(c.disruption), units.State{Name: "k3s", ActiveState: c.active, UnitFileState: c.file}, c.wasVoting); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestWhichUnitsAreStarting(t *testing.T) {
	for printed, want := range map[string]bool{
		"ActiveState=activating SubState=start NRestarts=0":                        true,
		"ActiveState=activating SubState=start NRestarts=4":                        false,
		"ActiveState=activating SubState=auto-restart NRestarts=0":                 false,
		"Uptime=1000.5 ActiveState=active ActiveEnterTimestampMonotonic=990000000": true,
		"Uptime=1000.5 ActiveState=active ActiveEnterTimestampMonotonic=9000000":   false,
		"ActiveState=inactive": false, "": false,
	} {
		unit := batch.Answers{}
		unit.Read(strings.NewReplacer(" ", "\n", "=", " ").Replace(printed))
		if got := starting(unit); got != want {
			t.Errorf("%s: got %v", printed, got)
		}
	}
}
