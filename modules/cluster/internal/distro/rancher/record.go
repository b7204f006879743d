package rancher

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/cluster/internal/versions"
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

const (
	recordHeading = "runner-start 1 "
	// unloadedUnit in a record means that systemd started the service from an older unit than the one on disk.
	unloadedUnit = "NeedDaemonReload=yes"
)

func recordPath(unit string) string { return "/run/runner-" + unit + ".started" }

func recorderScript(unit, configFile, registriesFile, dataDir, moreInputs string) string {
	record := transport.Quote(recordPath(unit))
	return marker + "set -- " + transport.Quote(unit, configFile, registriesFile, dataDir) + "\numask 077\n{\n" +
		`echo "` + recordHeading + `$INVOCATION_ID"` + "\n" + listInputs + moreInputs +
		`property '\(` + unloadedUnit + `\)'` + "\n" + `echo "version $("$binary" --version | head -n 1)"` +
		"\n} >" + record + ".new && mv -f " + record + ".new " + record + "\n"
}

// input is a file that the service reads when it starts.
type input struct {
	kind, digest string
	changedAt    int64
}

func parseInputs(text string) map[string]input {
	inputs := map[string]input{}
	for line := range strings.SplitSeq(text, "\n") {
		if fields := strings.SplitN(line, " ", 4); len(fields) == 4 {
			if changedAt, err := strconv.ParseInt(fields[1], 10, 64); err == nil {
				inputs[fields[3]] = input{fields[0], fields[2], changedAt}
			}
		}
	}
	return inputs
}

// startRecord is what a running service started with. It is zero without a record of this very start.
type startRecord struct {
	inputs       map[string]input
	version      versions.Version
	unloadedUnit bool
}

func parseStartRecord(text, invocation string) startRecord {
	body, current := strings.CutPrefix(text, recordHeading+invocation+"\n")
	if !current || invocation == "" {
		return startRecord{}
	}
	_, versionLine, _ := strings.Cut(body, "\nversion ")
	version, _ := versions.Find(versionLine) // zero if the binary did not run
	return startRecord{parseInputs(body), version, strings.Contains(body, "\n"+unloadedUnit+"\n")}
}

// presumeStart stands in for the record of a service that was installed by other means: it
// started with each file that has not changed since.
func presumeStart(now map[string]input, startedAt int64) map[string]input {
	presumed := maps.Clone(now)
	for path, file := range presumed {
		if startedAt != 0 && file.changedAt > startedAt {
			presumed[path] = input{kind: file.kind, digest: "unknown"}
		}
	}
	return presumed
}

var inputNames = map[string]string{"binary": "the binary", "unit": "the unit", "environment": "the environment file", "config": "the config",
	"drop-in": "the config drop-in", "registries": "the registries file", "containerd": "the containerd template", policyKind: "the policy file"}

// restartReasons says how the inputs that a service would start with differ from those it did.
func restartReasons(started, next map[string]input) []string {
	all := maps.Clone(started)
	if all == nil {
		return nil
	}
	maps.Copy(all, next)
	var reasons []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		what := inputNames[all[path].kind] + " " + path
		switch before, after := started[path].digest, next[path].digest; {
		case before == after:
		case before == "":
			reasons = append(reasons, what+" is new")
		case after == "":
			reasons = append(reasons, what+" is removed")
		default:
			reasons = append(reasons, what+" changed")
		}
	}
	return reasons
}
