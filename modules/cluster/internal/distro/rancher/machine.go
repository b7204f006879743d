package rancher

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/filedump"
	"example.com/runner/runner"
)

// machine is what matters about the host that is being installed, beyond the product itself.
type machine struct {
	architecture, hostname string
	// localUnusable means that /usr/local is read-only, and localMounted that it is a mount point.
	localUnusable, localMounted bool
	// noexecMount is the mount point that holds the data directory, if that is noexec.
	noexecMount           string
	cloudSetup, fapolicyd bool
	rpmInstalled          bool
	selinux, binaryLabel  string
	hasPolicy             bool
	osFamily              []string
	osMajor               int
	commands              []string // those of kubectl, crictl and ctr that exist
	templates             filedump.Files
	// inputs is what the service would start with now, and startedAt when it did start, if that is known.
	inputs    map[string]input
	startedAt int64
}

const machineScript = filedump.Functions + `name=$1 unit=$2 data=$3 binary=$4
fact() { printf '%s\0\0%s\0' "$1" "$2"; }
fact architecture "$(uname -m)"
fact hostname "$(uname -n)"
[ -w /usr/local/bin ] || { [ ! -e /usr/local/bin ] && [ -w /usr/local ]; } || fact local-unusable yes
dump mounts /proc/self/mounts
near=$data
while [ ! -e "$near" ]; do near=$(dirname -- "$near"); done
fact data "$(readlink -f -- "$near")"
systemctl is-enabled --quiet nm-cloud-setup.service 2>/dev/null && fact cloud-setup yes
systemctl is-active --quiet fapolicyd.service && fact fapolicyd yes
rpm -q "$name-common" >/dev/null 2>&1 && fact rpm yes
if [ -e /sys/fs/selinux/enforce ]; then
	dump selinux /sys/fs/selinux/enforce
	fact label "$(stat -c %C -- "$binary" 2>/dev/null)"
	for policy in "/usr/share/selinux/packages/$name.pp"*; do exists policy "$policy"; done
	(. /etc/os-release; fact os-family "$ID $ID_LIKE"; fact os-major "${VERSION_ID%%.*}")
fi
for tool in kubectl crictl ctr; do command -v "$tool" >/dev/null && fact command "$tool"; done
dump template "$data/agent/etc/containerd/config.toml.tmpl" "$data/agent/etc/containerd/config-v3.toml.tmpl"
started=$(TZ=UTC systemctl show -p ExecMainStartTimestamp -- "$unit.service")
[ -z "${started#*=}" ] || fact started "$(date -d "${started#*=}" +%s 2>/dev/null)"`

// quickSums has listInputs give the large binary to OpenSSL, which is the faster.
const quickSums = `sha256sum() { [ "$kind" = binary ] && openssl dgst -sha256 -r <"$file" 2>/dev/null || command sha256sum; }
`

func readMachine(ctx context.Context, h runner.Reader, o *host, dataDir string) (machine, error) {
	listing := runner.Command{Script: quickSums + listInputs + o.product.listPolicies(), Args: []string{o.unit.Name, o.configFile, o.settings.text("private-registry"), dataDir}}
	results, err := h.ReadAll(ctx, runner.Command{Script: machineScript, Args: []string{o.product.name(), o.unit.Name, dataDir, o.binary}}, listing)
	if err != nil {
		return machine{}, err
	}
	facts, err := filedump.Parse(results[0])
	if err := errors.Join(err, runner.ExitError(listing, results[1])); err != nil {
		return machine{}, err
	}
	m := parseMachine(facts)
	m.inputs = parseInputs(results[1].Stdout)
	return m, nil
}

func parseMachine(facts filedump.Files) machine {
	text, has := map[string]string{}, map[string]bool{}
	m := machine{templates: facts.Of("template")}
	for _, fact := range facts {
		text[fact.Kind], has[fact.Kind] = strings.TrimSpace(fact.Content), true
		if fact.Kind == "command" {
			m.commands = append(m.commands, fact.Content)
		}
	}
	m.architecture, m.hostname = text["architecture"], strings.ToLower(text["hostname"])
	m.localUnusable, m.cloudSetup, m.fapolicyd, m.rpmInstalled = has["local-unusable"], has["cloud-setup"], has["fapolicyd"], has["rpm"]
	m.selinux = map[string]string{"0": "permissive", "1": "enforcing"}[text["selinux"]]
	m.binaryLabel, m.hasPolicy, m.osFamily = text["label"], has["policy"], strings.Fields(text["os-family"])
	// Both stay zero where they are unknown.
	m.osMajor, _ = strconv.Atoi(text["os-major"])
	m.startedAt, _ = strconv.ParseInt(text["started"], 10, 64)
	local, _ := mountOf(text["mounts"], "/usr/local")
	m.localMounted = local == "/usr/local"
	if point, options := mountOf(text["mounts"], text["data"]); slices.Contains(options, "noexec") {
		m.noexecMount = point
	}
	return m
}

// mountOf finds the mount that holds a path, in the text of /proc/mounts.
func mountOf(mounts, target string) (point string, options []string) {
	for line := range strings.Lines(mounts) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		candidate := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`).Replace(fields[1])
		if strings.HasPrefix(target+"/", strings.TrimSuffix(candidate, "/")+"/") && len(candidate) >= len(point) {
			point, options = candidate, strings.Split(fields[3], ",")
		}
	}
	return point, options
}

// prefix is the folder above bin, by the vendor's rule for a new installation.
func (p product) prefix(o *host, m machine) string {
	switch {
	case o.binary != "":
		return path.Dir(path.Dir(o.binary))
	case m.localUnusable || p.packaged && m.localMounted:
		return p.otherPrefix
	}
	return "/usr/local"
}

// checkHost refuses a host that this node cannot run on.
func checkHost(p product, role cluster.Role, o *host, m machine, dataDir string) error {
	var findings []error
	for _, other := range o.found {
		if other.Distribution != p.Name() && other.Role != "" {
			findings = append(findings, runner.Hint(fmt.Errorf("the host is already a %s %s", other.Distribution, other.Role),
				"remove %s from it first, or set distribution to %s", other.Distribution, other.Distribution))
		}
	}
	installation, _ := o.found.Of(p.Name())
	findings = append(findings, installation.CheckUnit())
	has := o.role
	if o.holdsCluster() {
		has = cluster.Server
	} else if o.established() {
		has = cluster.Agent
	}
	if has != "" && has != role {
		findings = append(findings, runner.Hint(fmt.Errorf("the host is a %s %s, and cannot become %s in place", p.name(), has, map[cluster.Role]string{cluster.Server: "a server", cluster.Agent: "an agent"}[role]),
			"move it back to the group %ss, or delete its Node and remove %s from it first", has, p.name()))
	}
	if m.noexecMount != "" {
		findings = append(findings, runner.Hint(fmt.Errorf("the data directory %s is on %s, which is mounted noexec, but %s runs programs from there", dataDir, m.noexecMount, p.name()),
			"set data_dir to a folder on another file system, or mount this one with exec"))
	}
	if m.cloudSetup {
		findings = append(findings, runner.Hint(errors.New("nm-cloud-setup.service is enabled, and its routes break the pod network"),
			"run: systemctl disable nm-cloud-setup.service nm-cloud-setup.timer, and reboot"))
	}
	if o.unit.Masked() {
		findings = append(findings, runner.Hint(fmt.Errorf("%s.service is masked", o.unit.Name), "run: systemctl unmask %s", o.unit.Name))
	}
	return errors.Join(findings...)
}
