package cluster

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// Installation is one distribution found on a host.
type Installation struct {
	Distribution DistributionName
	// Role is empty when only the binary is there, and nothing says how it is to run.
	Role Role
	// Binary is the path of its binary: the one that the unit runs, if that exists.
	Binary string
	// Active means that the unit runs or is starting.
	Active bool
	// OtherUnit is a unit of another name than the vendor's that runs the binary, such as k3s-node.service.
	OtherUnit string
}

// CheckUnit refuses a node that would be started twice, or never stopped, through the vendor's unit.
func (in Installation) CheckUnit() error {
	if in.OtherUnit == "" {
		return nil
	}
	return runner.Hint(fmt.Errorf("%s runs from %s, a unit that runner does not manage", in.Distribution, in.OtherUnit),
		"disable and stop it, rename its file to %s.service on a server or %s.service on an agent, then enable and start that; pods keep running",
		in.Distribution.Unit(Server), in.Distribution.Unit(Agent))
}

// Installations is what a host has: normally nothing or one. A running one comes first.
type Installations []Installation

// Of returns the installation of one distribution.
func (all Installations) Of(d DistributionName) (Installation, bool) {
	i := slices.IndexFunc(all, func(in Installation) bool { return in.Distribution == d })
	if i < 0 {
		return Installation{}, false
	}
	return all[i], true
}

// Node returns the first installation that is set up as a node, leaving out those of some distributions.
func (all Installations) Node(except ...DistributionName) (Installation, bool) {
	for _, in := range all {
		if in.Role != "" && !slices.Contains(except, in.Distribution) {
			return in, true
		}
	}
	return Installation{}, false
}

// Detect finds the Kubernetes on a host in one round trip.
func Detect(ctx context.Context, h runner.Reader) (Installations, error) {
	return batch.One(ctx, h, DetectCommand(), ParseDetected)
}

// The fixed folders matter because sudo's PATH may lack them.
const detectScript = `set -f
for name in $1; do
	found=$(command -v "$name")
	for folder in "${found%/*}" /usr/local/bin /opt/bin $2 /usr/bin; do
		if [ "$folder" ] && [ -f "$folder/$name" ]; then echo "program=$folder/$name"; fi
	done
done
for file in $3; do
	if [ -e "$file" ]; then echo "file=$file"; fi
done
[ -d /run/systemd/system ] || exit 0
units=$(systemctl show -p Id,LoadState,ActiveState,UnitFileState,ExecStart $4) || exit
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
func DetectCommand() runner.Command {
	var binaries, folders, files, services []string
	for _, d := range Distributions() {
		t := d.Traits()
		binaries, folders = append(binaries, t.BinaryName), append(folders, t.BinaryDirs...)
		files = slices.Concat(files, t.ServerFiles, t.AgentFiles)
		services = append(services, t.ServerUnit+".service", t.AgentUnit+".service")
		if t.OtherUnitPrefix != "" {
			services = append(services, t.OtherUnitPrefix+"*.service")
		}
	}
	command := runner.Command{Script: detectScript}
	for _, words := range [][]string{binaries, folders, files, slices.Compact(services)} {
		command.Args = append(command.Args, strings.Join(words, " "))
	}
	return command
}

// ParseDetected reads the result of DetectCommand.
func ParseDetected(result runner.Result) (Installations, error) {
	if err := runner.ExitError(DetectCommand(), result); err != nil {
		return nil, fmt.Errorf("look for Kubernetes: %w", err)
	}
	states := units.ParseAll(result.Stdout)
	host := states[0].Properties // the script's own lines come before the first unit's
	seen := detected{strings.Split(host["program"], "\n"), strings.Split(host["file"], "\n"), map[string]units.State{}}
	for _, unit := range states {
		seen.units[strings.TrimSuffix(unit.Name, ".service")] = unit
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

type detected struct {
	binaries, files []string
	units           map[string]units.State
}

// weight ranks the evidence for a role. RKE2 ships both units, so being there proves little.
func weight(u units.State) int {
	switch {
	case u.Running():
		return 3
	case u.Enabled():
		return 2
	case u.LoadState == "loaded":
		return 1
	}
	return 0
}

func (s detected) installation(d DistributionName) Installation {
	in, t := Installation{Distribution: d}, d.Traits()
	isThere := func(file string) bool { return slices.Contains(s.files, file) }
	unit, agent := s.units[d.Unit(Server)], s.units[d.Unit(Agent)]
	switch {
	case t.PlainKubelet:
		if slices.ContainsFunc(t.ServerFiles, isThere) {
			in.Role = Server
		} else if slices.ContainsFunc(t.AgentFiles, isThere) {
			in.Role = Agent
		}
	case weight(agent) > weight(unit):
		in.Role, unit = Agent, agent
	case unit.Properties["subcommand"] == "agent": // some installers run agents from k3s.service
		in.Role = Agent
	case weight(unit) > weight(agent):
		in.Role = Server
	}
	in.Active = unit.Running()
	for name, other := range s.units {
		named := t.OtherUnitPrefix != "" && strings.HasPrefix(name, t.OtherUnitPrefix) && name != t.AgentUnit
		if named && path.Base(other.Properties["runs"]) == t.BinaryName && other.Properties["subcommand"] != "" && weight(other) > 1 {
			in.OtherUnit = other.Name
		}
	}
	for _, file := range append([]string{unit.Properties["runs"]}, s.binaries...) {
		if path.Base(file) == t.BinaryName {
			in.Binary = file
			break
		}
	}
	return in
}
