package cluster

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// Installation is one distribution found on a host.
type Installation struct {
	Distribution Distribution
	// Role is empty when only the program is there, and nothing says how it is to run.
	Role Role
	// Binary is the path of k3s, rke2 or kubelet: the one that the unit runs, if that exists.
	Binary string
	// Active means that the unit runs or is starting.
	Active bool
	// OtherUnit is a unit of another name than the vendor's that runs k3s, such as k3s-node.service.
	OtherUnit string
}

// CheckUnit refuses a node that would be started twice, or never stopped, through the vendor's unit.
func (in Installation) CheckUnit() error {
	if in.OtherUnit == "" {
		return nil
	}
	return runner.Hint(fmt.Errorf("%s runs from %s, a unit that runner does not manage", in.Distribution, in.OtherUnit),
		"disable and stop it, rename its file to k3s.service on a server or k3s-agent.service on an agent, then enable and start that; pods keep running")
}

// Installations is what a host has: normally nothing or one. A running one comes first.
type Installations []Installation

// Of returns the installation of one distribution.
func (all Installations) Of(d Distribution) (Installation, bool) {
	i := slices.IndexFunc(all, func(in Installation) bool { return in.Distribution == d })
	if i < 0 {
		return Installation{}, false
	}
	return all[i], true
}

// Detect finds the Kubernetes on a host in one round trip.
func Detect(ctx context.Context, h runner.Reader) (Installations, error) {
	result, err := h.Read(ctx, DetectCommand())
	if err != nil {
		return nil, err
	}
	return ParseDetected(result)
}

// The fixed folders matter because sudo's PATH may lack them.
const detectScript = `
for name in k3s rke2 kubelet; do
	for file in "$(command -v "$name")" /usr/local/bin/"$name" /opt/bin/"$name" /opt/rke2/bin/"$name" /usr/bin/"$name"; do
		if [ -f "$file" ]; then echo "program=$file"; fi
	done
done
for file in /etc/kubernetes/manifests/kube-apiserver.yaml /etc/kubernetes/admin.conf /etc/kubernetes/kubelet.conf; do
	if [ -e "$file" ]; then echo "file=$file"; fi
done
[ -d /run/systemd/system ] || exit 0
units=$(systemctl show -p Id,LoadState,ActiveState,UnitFileState,ExecStart \
	k3s.service k3s-agent.service rke2-server.service rke2-agent.service kubelet.service 'k3s-*.service') || exit
printf '%s\n' "$units" | while read -r line; do
	case $line in
	"ExecStart={ path="*)
		file=${line#*path=}
		file=${file%% ;*}
		if [ -f "$file" ]; then echo "runs=$file"; fi
		case $line in *" agent "*) echo "subcommand=agent" ;; *" server "*) echo "subcommand=server" ;; esac ;;
	*) printf '%s\n' "$line" ;;
	esac
done`

// DetectCommand is Detect's command, for a batch of reads. ParseDetected reads its result.
func DetectCommand() runner.Command { return runner.Command{Script: detectScript} }

// ParseDetected reads the result of DetectCommand.
func ParseDetected(result runner.Result) (Installations, error) {
	if err := runner.ExitError(DetectCommand(), result); err != nil {
		return nil, fmt.Errorf("look for Kubernetes: %w", err)
	}
	seen := sighting{units: map[string]unitState{}}
	for block := range strings.SplitSeq(result.Stdout, "\n\n") {
		unit := unitState{}
		for line := range strings.SplitSeq(block, "\n") {
			switch key, text, _ := strings.Cut(line, "="); key {
			case "program":
				seen.programs = append(seen.programs, text)
			case "file":
				seen.files = append(seen.files, path.Base(text))
			default:
				unit[key] = text
			}
		}
		seen.units[strings.TrimSuffix(unit["Id"], ".service")] = unit
	}
	var found Installations
	for _, d := range Distributions() {
		in := seen.installation(d)
		switch {
		case in.Active:
			found = slices.Insert(found, 0, in)
		case in.Role != "" || in.Binary != "":
			found = append(found, in)
		}
	}
	return found, nil
}

type sighting struct {
	programs, files []string
	units           map[string]unitState
}

type unitState map[string]string

func (u unitState) active() bool {
	return slices.Contains([]string{"active", "activating", "reloading"}, u["ActiveState"])
}

// weight ranks the evidence for a role. RKE2 ships both units, so being there proves little.
func (u unitState) weight() int {
	switch {
	case u.active():
		return 3
	case u["UnitFileState"] == "enabled":
		return 2
	case u["LoadState"] == "loaded":
		return 1
	}
	return 0
}

func (s sighting) installation(d Distribution) Installation {
	in, program := Installation{Distribution: d}, string(d)
	unit, agent := s.units[d.Unit(Server)], s.units[d.Unit(Agent)]
	switch {
	case d == Kubeadm:
		program = "kubelet"
		if slices.Contains(s.files, "kube-apiserver.yaml") || slices.Contains(s.files, "admin.conf") {
			in.Role = Server
		} else if slices.Contains(s.files, "kubelet.conf") {
			in.Role = Agent
		}
	case agent.weight() > unit.weight():
		in.Role, unit = Agent, agent
	case unit["subcommand"] == "agent": // some installers run agents from k3s.service
		in.Role = Agent
	case unit.weight() > agent.weight():
		in.Role = Server
	}
	in.Active = unit.active()
	for name, other := range s.units {
		if d == K3s && strings.HasPrefix(name, "k3s-") && name != d.Unit(Agent) && path.Base(other["runs"]) == program && other["subcommand"] != "" && other.weight() > 1 {
			in.OtherUnit = other["Id"]
		}
	}
	for _, file := range append([]string{unit["runs"]}, s.programs...) {
		if path.Base(file) == program {
			in.Binary = file
			break
		}
	}
	return in
}
