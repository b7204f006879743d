package rancher

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/filedump"
	"example.com/runner/modules/internal/fstab"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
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
	templates             []units.File
	// inputs is what the service would start with now, and startedAt when it did start, if that is known.
	inputs    units.Inputs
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
fact commands "$(for tool in kubectl crictl ctr; do command -v "$tool" >/dev/null && echo "$tool"; done)"
dump template "$data/agent/etc/containerd/config.toml.tmpl" "$data/agent/etc/containerd/config-v3.toml.tmpl"
started=$(TZ=UTC systemctl show -p ExecMainStartTimestamp -- "$unit.service")
[ -z "${started#*=}" ] || fact started "$(date -d "${started#*=}" +%s 2>/dev/null)"`

func readMachine(ctx context.Context, h runner.Reader, o *host, dataDir string) (machine, error) {
	var facts filedump.Files
	var inputs string
	var reads batch.Reads
	batch.Ask(&reads, &facts, runner.Command{Script: machineScript, Args: []string{o.product.name(), o.unit.Name, dataDir, o.binary}}, filedump.Parse)
	reads.Text(&inputs, runner.Command{Script: listNow + o.product.listPolicies(),
		Args: []string{o.unit.Name, o.configFile, o.settings.text("private-registry"), dataDir}})
	err := reads.Run(ctx, h)
	m := parseMachine(facts)
	m.inputs = units.ParseInputs(inputs)
	return m, err
}

// listNow is listInputs with the quicker hash. The recorder's own text stays as hosts have it.
var listNow = "# shellcheck disable=SC2046 # it splits lists of files\n" + hostfs.SHA256Function + strings.Replace(listInputs, "sha256sum <", "sha256_of ", 1)

func parseMachine(facts filedump.Files) machine {
	text := func(kind string) string { return strings.TrimSpace(facts.Text(kind)) }
	m := machine{templates: facts["template"], commands: strings.Fields(text("commands"))}
	m.architecture, m.hostname = text("architecture"), strings.ToLower(text("hostname"))
	m.localUnusable, m.cloudSetup, m.fapolicyd, m.rpmInstalled = facts.Has("local-unusable"), facts.Has("cloud-setup"), facts.Has("fapolicyd"), facts.Has("rpm")
	m.selinux = map[string]string{"0": "permissive", "1": "enforcing"}[text("selinux")]
	m.binaryLabel, m.hasPolicy, m.osFamily = text("label"), facts.Has("policy"), strings.Fields(text("os-family"))
	// Both stay zero where they are unknown.
	m.osMajor, _ = strconv.Atoi(text("os-major"))
	m.startedAt, _ = strconv.ParseInt(text("started"), 10, 64)
	_, m.localMounted = fstab.At(text("mounts"), "/usr/local")
	var holder fstab.Entry // of the data
	for _, mount := range fstab.Entries(text("mounts")) {
		if strings.HasPrefix(text("data")+"/", strings.TrimSuffix(mount.Path, "/")+"/") && len(mount.Path) >= len(holder.Path) {
			holder = mount
		}
	}
	if slices.Contains(strings.Split(holder.Options, ","), "noexec") {
		m.noexecMount = holder.Path
	}
	return m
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
	if other, found := o.found.Node(p.Name()); found {
		findings = append(findings, runner.Hint(fmt.Errorf("the host is already a %s %s", other.Distribution, other.Role),
			"remove %s from it first, or set distribution to %s", other.Distribution, other.Distribution))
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
