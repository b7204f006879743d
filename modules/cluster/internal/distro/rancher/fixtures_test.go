package rancher

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
)

const (
	configFile = "/etc/rancher/k3s/config.yaml"
	unitFile   = "/etc/systemd/system/k3s.service"
)

// hostWith is a k3s host that has these units, environment files and configuration files.
func hostWith(t *testing.T, name string, files map[string]string) *host {
	t.Helper()
	o := &host{product: k3s, name: name, files: map[string]string{}, configFile: configFile, dataDir: "/var/lib/rancher/k3s"}
	var unitFiles, environments, configs []units.File
	for _, path := range slices.Sorted(maps.Keys(files)) {
		switch file := (units.File{Path: path, Content: files[path]}); {
		case strings.HasPrefix(path, configFile):
			configs = append(configs, file)
		case strings.HasSuffix(path, ".service") || strings.HasSuffix(path, ".conf"):
			unitFiles = append(unitFiles, file)
		default:
			environments = append(environments, file)
		}
	}
	o.launch, o.unit.Name = launch{units.ParseLaunch(unitFiles, environments)}, "k3s"
	if o.takeConfigs(configs); o.unreadable != nil {
		t.Fatal(o.unreadable)
	}
	return o
}

func secure(ca, user, password string) token {
	return token("K10" + hostfs.SHA256.Sum(ca) + "::" + user + ":" + password)
}

// holding makes o a running server of the cluster that has this CA.
func holding(o *host, ca string) *host {
	o.data = nodeData{etcd: true, joined: true, serverCA: ca,
		token: secure(ca, "server", "for-servers"), agentToken: secure(ca, "node", "for-agents")}
	o.unit = units.State{Name: "k3s", ActiveState: "active"}
	return o
}

func asPeer(o *host) peer { return peer{name: o.name, host: o} }

func unreachable(name string) peer { return peer{name: name, err: errors.New("connection refused")} }

// wantRefusal looks for want in the causes and hints. An empty want means no refusal.
func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	var said strings.Builder
	for _, finding := range diag.Split(err) {
		said.WriteString(finding.Error() + "; " + diag.HintOf(finding) + "\n")
	}
	if (want == "") != (err == nil) || !strings.Contains(said.String(), want) {
		t.Errorf("got the refusal %q, want %q", said.String(), want)
	}
}
