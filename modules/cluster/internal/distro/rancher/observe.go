package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// host is what one machine has of a product.
type host struct {
	product product
	name    string
	found   cluster.Installations
	// role and binary are empty on a host that has neither unit nor program.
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
	started startRecord
	data    nodeData
}

// nodeData is what a node has stored since it first ran.
type nodeData struct {
	etcd, sqlite, joined, hasPassword bool
	serverCA, agentCA                 string
	servingCert, kubeletCert          string
	token, agentToken                 token
}

type hostFile struct{ kind, path, content string }

// dump prints files as kind, path and content, each ended by a NUL. A missing file is left out;
// one that cannot be looked for or read is an error.
const dumpFunction = hostcmd.NeedRoot + `dump() {
	kind=$1; shift
	for file; do
		[ -f "$file" ] || continue
		printf '%s\0%s\0' "$kind" "$file"; cat -- "$file" || exit; printf '\0'
	done
}
exists() { if [ -e "$2" ]; then printf '%s\0%s\0\0' "$1" "$2"; fi; }
`

const configScript = dumpFunction + `dump config "$1" "$1".d/* "$1".d/.[!.]*`

const launchScript = dumpFunction + `newline='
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

const dataScript = dumpFunction + `data=$1 binary=$2 record=$3 token_file=$4
exists etcd "$data/server/db/etcd/member"
exists sqlite "$data/server/db/state.db"
dump joined "$data/agent/client-kubelet.crt"
exists password /etc/rancher/node/password
dump server-ca "$data/server/tls/server-ca.crt"
dump serving "$data/server/tls/serving-kube-apiserver.crt"
dump agent-ca "$data/agent/server-ca.crt"
dump token "$data/server/token"
dump agent-token "$data/server/agent-token"
dump token-file "$token_file"
dump record "$record"
if [ -f "$binary" ]; then printf 'version\0\0%s\0' "$("$binary" --version 2>/dev/null | head -n 1)"; fi`

func parseDump(result runner.Result) ([]hostFile, error) {
	if err := runner.ExitError(runner.Command{Script: dumpFunction}, result); err != nil {
		return nil, err
	}
	fields := strings.Split(result.Stdout, "\x00")
	if len(fields)%3 != 1 {
		return nil, errors.New("a file that should be text holds a NUL byte")
	}
	var files []hostFile
	for record := range slices.Chunk(fields[:len(fields)-1], 3) {
		files = append(files, hostFile{record[0], record[1], record[2]})
	}
	return files, nil
}

func readDump(ctx context.Context, h runner.Reader, script string, args ...string) ([]hostFile, error) {
	result, err := h.Read(ctx, runner.Command{Script: script, Args: args})
	if err != nil {
		return nil, err
	}
	return parseDump(result)
}

func ofKind(files []hostFile, kind string) []hostFile {
	return slices.DeleteFunc(slices.Clone(files), func(f hostFile) bool { return f.kind != kind })
}

// observe reads a host that is meant for role. otherDataDir is where to look for data if the
// configured place has none.
func observe(ctx context.Context, h runner.Reader, p product, role cluster.Role, otherDataDir string) (*host, error) {
	names := []string{p.Unit(cluster.Server), p.Unit(cluster.Agent)}
	results, err := h.ReadAll(ctx, cluster.DetectCommand(), units.Show(names...),
		runner.Command{Script: launchScript, Args: names}, runner.Command{Script: configScript, Args: []string{p.defaultConfigFile()}})
	if err != nil {
		return nil, err
	}
	o := &host{product: p, name: h.Name(), files: map[string]string{}}
	unitFiles, err := parseDump(results[2])
	if err != nil {
		return nil, err
	}
	if o.found, err = cluster.ParseDetected(results[0]); err != nil {
		return nil, err
	}
	states, err := units.Parse(results[1], names...)
	if err != nil {
		return nil, err
	}
	if err := o.takeUnit(role, states[0], states[1], unitFiles); err != nil {
		return nil, err
	}
	configs, err := parseDump(results[3])
	if o.configFile != p.defaultConfigFile() {
		configs, err = readDump(ctx, h, configScript, o.configFile)
	}
	if err != nil {
		return nil, err
	}
	if err := o.takeConfigs(configs); err != nil {
		return nil, err
	}
	err = o.readData(ctx, h, o.settings.text("data-dir"))
	if err == nil && !o.established() && otherDataDir != "" && otherDataDir != o.dataDir {
		err = o.readData(ctx, h, otherDataDir)
	}
	o.maskSecrets(h)
	return o, err
}

func (o *host) takeUnit(wanted cluster.Role, server, agent units.State, files []hostFile) error {
	installation, _ := o.found.Of(o.product.Distribution)
	o.role, o.binary, o.unit = installation.Role, installation.Binary, server
	// Some installers run an agent from the server's unit.
	if cmp.Or(o.role, wanted) == cluster.Agent && (agent.Exists() || o.role == "") {
		o.unit = agent
	}
	dropIns := ofKind(files, o.unit.Name+" drop-in")
	slices.SortStableFunc(dropIns, func(a, b hostFile) int { return strings.Compare(path.Base(a.path), path.Base(b.path)) })
	unitFiles, environments := append(ofKind(files, o.unit.Name+" unit"), dropIns...), ofKind(files, o.unit.Name+" environment")
	for _, file := range slices.Concat(unitFiles, environments) {
		o.files[file.path] = file.content
	}
	o.launch = parseLaunch(unitFiles, environments)
	if len(o.launch.Command) > 0 {
		if o.binary = o.launch.Command[0]; path.Base(o.binary) != o.product.name() || !path.IsAbs(o.binary) {
			return runner.Hint(fmt.Errorf("%s starts %s, so the settings of %s cannot be read", o.launch.CommandFile, o.binary, o.product.name()),
				"make ExecStart run %s itself, by its full path", o.product.name())
		}
	}
	o.configFile = cmp.Or(o.launch.Environment[o.product.variable("CONFIG_FILE")].Value,
		merge(nil, o.launch.flags()).text("config"), o.product.defaultConfigFile())
	return nil
}

func (o *host) takeConfigs(files []hostFile) error {
	for _, file := range files {
		if extension := strings.ToLower(path.Ext(file.path)); file.path != o.configFile && extension != ".yaml" && extension != ".yml" {
			continue
		}
		parsed, err := parseConfig(file.path, file.content)
		if err != nil {
			return runner.Hint(err, "mend or remove that file")
		}
		o.files[file.path], o.configs = file.content, append(o.configs, parsed)
	}
	o.settings = o.settingsWith(o.configs)
	return nil
}

// settingsWith is what the service would start with if these were its configuration files.
func (o *host) settingsWith(configs []source) settings {
	// The main file's path starts every drop-in's, so it sorts first.
	sorted := slices.SortedFunc(slices.Values(configs), func(a, b source) int { return strings.Compare(a.name, b.name) })
	return merge(o.product.defaults(), slices.Concat(o.launch.variables(o.product), sorted, []source{o.launch.flags()})...)
}

func (o *host) readData(ctx context.Context, h runner.Reader, dataDir string) error {
	files, err := readDump(ctx, h, dataScript, dataDir, o.binary, recordPath(o.unit.Name), o.settings.text("token-file"))
	if err != nil {
		return err
	}
	text, has := map[string]string{}, map[string]bool{}
	for _, file := range files {
		text[file.kind], has[file.kind] = file.content, true
	}
	o.dataDir, o.data = path.Clean(dataDir), nodeData{
		etcd: has["etcd"], sqlite: has["sqlite"], joined: has["joined"], hasPassword: has["password"],
		serverCA: text["server-ca"], agentCA: text["agent-ca"], servingCert: text["serving"], kubeletCert: text["joined"],
		token: token(strings.TrimSpace(text["token"])), agentToken: token(strings.TrimSpace(cmp.Or(text["agent-token"], text["token"]))),
	}
	if has["token-file"] {
		o.settings["token"] = setting{[]string{strings.TrimSpace(text["token-file"])}, o.settings.text("token-file")}
	}
	o.onDisk, _ = versions.Find(text["version"]) // a binary that does not run is replaced
	if o.unit.Running() {
		o.started = parseStartRecord(text["record"], o.unit.Properties["InvocationID"])
	}
	return nil
}

func (o *host) maskSecrets(h runner.Reader) {
	secrets := []string{o.data.token.password(), o.data.agentToken.password()}
	for _, key := range secretKeys {
		secrets = append(secrets, token(o.settings.text(key)).password())
	}
	mask(h, secrets...)
}

func mask(h runner.Reader, secrets ...string) {
	for _, secret := range secrets {
		if secret != "" {
			h.Secret(secret)
		}
	}
}

// holdsCluster reports whether the host has a server's data. Certificates alone count only where
// the store is elsewhere: a server that lost its own would found a new cluster with them.
func (o *host) holdsCluster() bool {
	storeElsewhere := o.settings.text("datastore-endpoint") != "" || o.settings.text(etcdOffKey) == "true" || o.awaitsOwnEtcd()
	return o.data.etcd || o.data.sqlite || o.data.serverCA != "" && storeElsewhere
}

// established reports whether the host is a node of a cluster, running or not.
func (o *host) established() bool { return o.holdsCluster() || o.data.joined && o.data.serverCA == "" }

// serving reports whether a restart would interrupt anything.
func (o *host) serving() bool { return o.established() && o.unit.Active() }

// version is what the host runs, or would run if it were started.
func (o *host) version() versions.Version { return cmp.Or(o.started.version, o.onDisk) }
