package system

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/runner/runner"
)

type serviceFact struct {
	Name   string `yaml:"name"`
	State  string `yaml:"state"`
	Status string `yaml:"status,omitempty"`
	Source string `yaml:"source"`
}

const (
	// Playbooks look for Debian's init scripts by their bare names, such as ufw.
	initScriptsScript = `if command -v service >/dev/null && ! command -v chkconfig >/dev/null; then LC_ALL=C service --status-all 2>&1; fi; exit 0`
	listUnitsFunction = `[ -d /run/systemd/system ] || exit 0
list() { LC_ALL=C systemctl "$1" --type=service --all --plain --no-legend --no-pager; }
`
	// A unit that is not loaded is inactive, unless its name is another's alias.
	unitFilesScript = listUnitsFunction + `files=$(list list-unit-files) || exit
printf '%s\n' "$files" | while read -r name status rest; do
	case $name:$status in
	*@.service:*) state=unknown ;;
	*:alias) state=$(systemctl is-active -- "$name") ;;
	*) state=inactive ;;
	esac
	printf '%s\n' "$name $status $state"
done`
)

func planServiceFacts(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
	commands := []runner.Command{{Script: initScriptsScript}, {Script: listUnitsFunction + "list list-units"}, {Script: unitFilesScript}}
	results, err := h.ReadAll(ctx, commands...)
	for i, result := range results {
		err = cmp.Or(err, runner.ExitError(commands[i], result))
	}
	if err != nil {
		return runner.Plan{}, err
	}
	services := serviceFacts(results[0].Stdout, results[1].Stdout, results[2].Stdout)
	return runner.Plan{Facts: map[string]map[string]serviceFact{"services": services}, BareFacts: true}, nil
}

func serviceFacts(initScripts, loadedUnits, unitFiles string) map[string]serviceFact {
	services := map[string]serviceFact{}
	state := map[bool]string{true: "running", false: "stopped"}
	troubled := func(word string) bool { return word == "not-found" || word == "masked" || word == "failed" }
	for line := range strings.Lines(initScripts) {
		if row := strings.Fields(line); len(row) == 4 && row[0] == "[" { // [ + ]  ssh
			services[row[3]] = serviceFact{Name: row[3], State: state[row[1] == "+"], Source: "sysv"}
		}
	}
	for line := range strings.Lines(loadedUnits) {
		if row := strings.Fields(line); len(row) >= 4 { // name, load, active, sub
			status := row[2]
			if i := slices.IndexFunc(row[1:4], troubled); i >= 0 {
				status = row[1+i]
			}
			services[row[0]] = serviceFact{row[0], state[row[3] == "running"], status, "systemd"}
		}
	}
	for line := range strings.Lines(unitFiles) {
		row := strings.Fields(line)
		if len(row) < 3 {
			continue
		}
		service, loaded := services[row[0]]
		if !loaded {
			service = serviceFact{Name: row[0], State: row[2], Source: "systemd"}
		}
		if !troubled(service.Status) {
			service.Status = row[1]
		}
		services[row[0]] = service
	}
	return services
}
