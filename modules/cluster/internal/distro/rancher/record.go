package rancher

import (
	"cmp"
	"maps"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/internal/units"
)

// listInputs prints one line for each file that the service reads when it starts: kind, time of
// the last change, SHA-256 and path. The service itself runs it before each start, whoever
// causes that, so the record stays true across crashes and reboots.
const listInputs = `unit=$1.service config=$2 registries=$3 data=$4
list() {
	kind=$1; shift
	for file; do
		[ -f "$file" ] || continue
		sum=$(sha256sum <"$file") && changed=$(stat -Lc %Z -- "$file") || exit
		printf '%s %s %s %s\n' "$kind" "$changed" "${sum%% *}" "$file"
	done
}
shown=$(systemctl show -p ExecStart,FragmentPath,DropInPaths,EnvironmentFiles,NeedDaemonReload -- "$unit") || exit
property() { printf '%s\n' "$shown" | sed -n "s/^$1/\1/p"; }
binary=$(property 'ExecStart={ path=\([^;]*\) ;.*')
list binary "$binary"
list unit "$(property 'FragmentPath=\(.*\)')" $(property 'DropInPaths=\(.*\)') "/etc/systemd/system/$unit.d/"*.conf
list environment $(property 'EnvironmentFiles=\(.*\) (.*')
list config "$config"
list drop-in "$config".d/*.[Yy][Aa][Mm][Ll] "$config".d/*.[Yy][Mm][Ll]
list registries "$registries"
list containerd "$data/agent/etc/containerd/config.toml.tmpl" "$data/agent/etc/containerd/config-v3.toml.tmpl"
`

func recorderScript(unit, configFile, registriesFile, dataDir, moreInputs string) string {
	record := transport.Quote(units.StartRecordPath(unit))
	return marker + "set -- " + transport.Quote(unit, configFile, registriesFile, dataDir) + "\numask 077\n{\n" +
		`echo "` + units.StartRecordHeading + `$INVOCATION_ID"` + "\n" + listInputs + moreInputs +
		`property '\(` + units.UnloadedUnit + `\)'` + "\n" + `echo "version $("$binary" --version | head -n 1)"` +
		"\n} >" + record + ".new && mv -f " + record + ".new " + record + "\n"
}

// presumeStart stands in for the record of a service that was installed by other means: it
// started with each file that has not changed since.
func presumeStart(now units.Inputs, startedAt int64) units.Inputs {
	presumed := maps.Clone(now)
	for path, file := range presumed {
		if startedAt != 0 && file.ChangedAt > startedAt {
			presumed[path] = units.Input{Kind: file.Kind, Digest: "unknown"}
		}
	}
	return presumed
}

var inputNames = map[string]string{"binary": "the binary", "unit": "the unit", "environment": "the environment file", "config": "the config",
	"drop-in": "the config drop-in", "registries": "the registries file", "containerd": "the containerd template", policyKind: "the policy file"}

// restartReasons says how the inputs that a service would start with differ from those it did.
func restartReasons(started, next units.Inputs) (reasons []string) {
	if started == nil {
		return nil
	}
	for _, path := range started.Changed(next) {
		switch what := inputNames[cmp.Or(next[path].Kind, started[path].Kind)] + " " + path; {
		case started[path].Digest == "":
			reasons = append(reasons, what+" is new")
		case next[path].Digest == "":
			reasons = append(reasons, what+" is removed")
		default:
			reasons = append(reasons, what+" changed")
		}
	}
	return reasons
}
