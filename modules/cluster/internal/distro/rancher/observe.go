package rancher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/filedump"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// host is what one machine has of a product.
type host struct {
	product product
	name    string
	found   cluster.Installations
	// role and binary are empty on a host that has neither unit nor binary.
	role   cluster.Role
	binary string
	unit   units.State
	launch launch
	// configFile is the main one, whether or not it exists. configs starts with it if it does.
	configFile string
	configs    []source
	files      map[string]string
	settings   settings
	dataDir    string
	// onDisk is zero without a binary that runs.
	onDisk  versions.Version
	started units.StartRecord
	data    nodeData
	// unreadable and defect are as in cluster.Info.
	unreadable, defect error
}

// nodeData is what a node has stored since it first ran.
type nodeData struct {
	etcd, sqlite, joined, hasPassword bool
	hasAdminKey                       bool
	password, localKubeconfig         string
	serverCA, agentCA                 string
	servingCert, kubeletCert          string
	token, agentToken                 token
}

const configScript = filedump.Functions + `dump config "$1" "$1".d/* "$1".d/.[!.]*`

const launchScript = filedump.Functions + `newline='
'
for unit; do
	fragment= drop_ins= environments=
	rest="$(systemctl show -p FragmentPath,DropInPaths,EnvironmentFiles -- "$unit.service" 2>/dev/null)$newline"
	while [ "$rest" ]; do
		line=${rest%%"$newline"*} rest=${rest#*"$newline"}
		case $line in
		FragmentPath=*) fragment=${line#*=} ;;
		DropInPaths=*) drop_ins=${line#*=} ;;
		EnvironmentFiles=*" ("*) line=${line#*=}; environments="$environments ${line%" ("*}" ;;
		esac
	done
	[ "$fragment" ] || environments="/etc/default/$unit /etc/sysconfig/$unit /etc/systemd/system/$unit.service.env"
	dump "$unit unit" "${fragment:-/etc/systemd/system/$unit.service}"
	dump "$unit drop-in" $drop_ins "/etc/systemd/system/$unit.service.d/"*.conf
	dump "$unit environment" $environments
done`

// A binary that hangs counts as one that does not run, so that a reset or a new install can still go on.
const dataScript = filedump.Functions + `data=$1 binary=$2 record=$3 token_file=$4
exists etcd "$data/server/db/etcd/member"
exists sqlite "$data/server/db/state.db"
dump joined "$data/agent/client-kubelet.crt"
exists admin-key "$data/server/tls/client-admin.key"
dump kubeconfig "$data/server/cred/admin.kubeconfig"
dump password /etc/rancher/node/password
dump server-ca "$data/server/tls/server-ca.crt"
dump serving "$data/server/tls/serving-kube-apiserver.crt"
dump agent-ca "$data/agent/server-ca.crt"
dump token "$data/server/token"
dump agent-token "$data/server/agent-token"
dump token-file "$token_file"
dump record "$record"
if [ -f "$binary" ]; then printf 'version\0\0%s\0' "$(timeout 20 "$binary" --version 2>/dev/null | head -n 1)"; fi`

// observe is readHost for work that depends on every setting.
func observe(ctx context.Context, h runner.Reader, p product, role cluster.Role, otherDataDir string) (*host, error) {
	o, err := readHost(ctx, h, p, role, otherDataDir)
	if err != nil {
		return nil, err
	}
	return o, o.checkReadable()
}

func (o *host) checkReadable() error { return cmp.Or(o.defect, o.unreadable) }

// reading is what, besides the host, decides the result of readHost.
type reading struct {
	product      string
	role         cluster.Role
	otherDataDir string
}

// readHost reads a host that is meant for role. otherDataDir is where to look for data if the
// configured place has none.
func readHost(ctx context.Context, h runner.Reader, p product, role cluster.Role, otherDataDir string) (*host, error) {
	return runner.Recent(ctx, h, reading{p.name(), role, otherDataDir}, func() (*host, error) { return readAfresh(ctx, h, p, role, otherDataDir) })
}

func readAfresh(ctx context.Context, h runner.Reader, p product, role cluster.Role, otherDataDir string) (*host, error) {
	names := []string{p.traits.ServerUnit, p.traits.AgentUnit}
	o := &host{product: p, name: h.Name(), files: map[string]string{}}
	var unitFiles, configs filedump.Files
	var reads batch.Reads
	states := map[string]units.State{}
	batch.Ask(&reads, &unitFiles, runner.Command{Script: launchScript, Args: names}, filedump.Parse)
	batch.Ask(&reads, &configs, runner.Command{Script: configScript, Args: []string{p.defaultConfigFile()}}, filedump.Parse)
	batch.Ask(&reads, &o.found, cluster.DetectCommand(), cluster.ParseDetected)
	reads.Units(states, names...)
	err := reads.Run(ctx, h)
	if err != nil {
		return nil, err
	}
	if o.takeUnit(role, states[names[0]], states[names[1]], unitFiles); o.configFile != p.defaultConfigFile() {
		if configs, err = filedump.Read(ctx, h, configScript, o.configFile); err != nil {
			return nil, err
		}
	}
	o.takeConfigs(configs["config"])
	err = o.readData(ctx, h, o.configuredDataDir())
	if err == nil && !o.established() && otherDataDir != "" && otherDataDir != o.dataDir {
		err = o.readData(ctx, h, otherDataDir)
	}
	o.maskSecrets(h)
	return o, err
}

func (o *host) takeUnit(wanted cluster.Role, server, agent units.State, files filedump.Files) {
	installation, _ := o.found.Of(o.product.Name())
	o.role, o.binary, o.unit = installation.Role, installation.Binary, server
	// Some installers run an agent from the server's unit.
	if cmp.Or(o.role, wanted) == cluster.Agent && (agent.Exists() || o.role == "") {
		o.unit = agent
	}
	dropIns := files[o.unit.Name+" drop-in"]
	slices.SortStableFunc(dropIns, func(a, b units.File) int { return strings.Compare(path.Base(a.Path), path.Base(b.Path)) })
	unitFiles, environments := append(files[o.unit.Name+" unit"], dropIns...), files[o.unit.Name+" environment"]
	for _, file := range slices.Concat(unitFiles, environments) {
		o.files[file.Path] = file.Content
	}
	o.launch = launch{units.ParseLaunch(unitFiles, environments)}
	o.unreadable = filedump.CheckText(slices.Concat(unitFiles, environments))
	switch command := o.launch.Command; {
	case len(command) == 0:
	case path.Base(command[0]) == o.product.name() && path.IsAbs(command[0]):
		o.binary = command[0]
	default:
		o.defect = runner.Hint(fmt.Errorf("%s starts %s, so the settings of %s cannot be read", o.launch.CommandFile, command[0], o.product.name()),
			"make ExecStart run %s itself, by its full path", o.product.name())
	}
	o.configFile = cmp.Or(o.launch.Environment[o.product.variable("CONFIG_FILE")].Value,
		merge(nil, o.launch.flags()).text("config"), o.product.defaultConfigFile())
}

func (o *host) takeConfigs(files []units.File) {
	for _, file := range files {
		if extension := strings.ToLower(path.Ext(file.Path)); file.Path != o.configFile && extension != ".yaml" && extension != ".yml" {
			continue
		}
		parsed, err := parseConfig(file.Path, file.Content)
		if err != nil {
			o.unreadable = cmp.Or(o.unreadable, runner.Hint(err, "correct or remove that file"))
			continue
		}
		o.files[file.Path], o.configs = file.Content, append(o.configs, parsed)
	}
	o.settings = o.settingsWith(o.configs)
}

func (o *host) configuredDataDir() string {
	return cmp.Or(o.settings.text("data-dir"), o.product.traits.DataDir)
}

// settingsWith is what the service would start with if these were its configuration files.
func (o *host) settingsWith(configs []source) settings {
	// The main file's path starts every drop-in's, so it sorts first.
	sorted := slices.SortedFunc(slices.Values(configs), func(a, b source) int { return strings.Compare(a.name, b.name) })
	return merge(o.product.defaults(), slices.Concat(o.launch.variables(o.product), sorted, []source{o.launch.flags()})...)
}

func (o *host) readData(ctx context.Context, h runner.Reader, dataDir string) error {
	files, err := filedump.Read(ctx, h, dataScript, dataDir, o.binary, units.StartRecordPath(o.unit.Name), o.settings.text("token-file"))
	if err != nil {
		return err
	}
	text, has := files.Text, files.Has
	o.defect = cmp.Or(o.defect, filedump.CheckText(slices.Concat(slices.Collect(maps.Values(files))...)))
	o.dataDir, o.data = path.Clean(dataDir), nodeData{
		etcd: has("etcd"), sqlite: has("sqlite"), joined: has("joined"), hasPassword: has("password"),
		hasAdminKey: has("admin-key"), password: strings.TrimSpace(text("password")), localKubeconfig: text("kubeconfig"),
		serverCA: text("server-ca"), agentCA: text("agent-ca"), servingCert: text("serving"), kubeletCert: text("joined"),
		token: token(strings.TrimSpace(text("token"))), agentToken: token(strings.TrimSpace(cmp.Or(text("agent-token"), text("token")))),
	}
	if has("token-file") {
		o.settings["token"] = setting{[]string{strings.TrimSpace(text("token-file"))}, o.settings.text("token-file")}
	}
	o.onDisk, _ = versions.Find(text("version")) // a binary that does not run is replaced
	if o.unit.Running() {
		o.started = units.ParseStartRecord(text("record"), o.unit.Properties["InvocationID"])
	}
	return nil
}

func (o *host) maskSecrets(h runner.Reader) {
	h.Secret(o.data.token.password(), o.data.agentToken.password(), o.data.password)
	for _, key := range secretKeys {
		h.Secret(token(o.settings.text(key)).password())
	}
}

// holdsCluster reports whether the host has a server's data. Certificates alone count only where
// the store is elsewhere: a server that lost its own would bootstrap a new cluster with them.
func (o *host) holdsCluster() bool {
	storeElsewhere := o.settings.text("datastore-endpoint") != "" || o.settings.on(etcdOffKey) || o.awaitsOwnEtcd()
	return o.data.etcd || o.data.sqlite || o.data.serverCA != "" && storeElsewhere
}

// established reports whether the host is a node of a cluster, running or not.
func (o *host) established() bool { return o.holdsCluster() || o.data.joined && o.data.serverCA == "" }

// serving reports whether a restart would interrupt anything.
func (o *host) serving() bool { return o.established() && o.unit.Active() }

// version is what the host runs, or would run if it were started.
func (o *host) version() versions.Version { return cmp.Or(o.startedVersion(), o.onDisk) }

// startedVersion is zero without a record of the start, or if the binary did not run.
func (o *host) startedVersion() versions.Version {
	version, _ := versions.Find(o.started.Version)
	return version
}
