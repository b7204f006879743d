package rancher

import (
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/filedump"
	"example.com/runner/modules/internal/units"
)

// The installer acts on the settings, and the quorum guard, backup and reset on Info.
func TestTheGuardAndTheInstallerReadAHostAlike(t *testing.T) {
	const usual, dropIn = "/var/lib/rancher/k3s", configFile + ".d/"
	for _, c := range []struct {
		arguments, environment, environmentFile, config, want string
		dropIns                                               map[string]string
		withoutAPI, unreadable                                bool
	}{
		{want: usual},
		{config: "token: [broken", want: usual, unreadable: true},
		{config: "data-dir: /a", dropIns: map[string]string{"1.yaml": "\x01\x01"}, want: "/a", unreadable: true},
		{config: "data-dir: disk", want: "disk", unreadable: true},
		{config: `data-dir: ""`, want: usual},
		{config: `{"data-dir": "/a", disable-apiserver: true}`, want: "/a", withoutAPI: true},
		{config: "data-dir: /a", dropIns: map[string]string{"2.yaml": "data-dir: /c", "1.yml": "data-dir: /b", "3.yaml": "debug: true"}, want: "/c"},
		{environment: "A=b K3S_DATA_DIR=/a", want: "/a"},
		{environment: "K3S_DATA_DIR=/a", environmentFile: "K3S_DATA_DIR='/b'\n", want: "/b"},
		{arguments: "$K3S_OPTS", environmentFile: `K3S_OPTS="--data-dir /b --disable-apiserver"`, want: "/b", withoutAPI: true},
		{arguments: "--data-dir=${DISK}/k3s", environment: `"DISK=/my disk"`, want: "/my disk/k3s"},
		{arguments: "--data-dir '/my disk' --disable-apiserver=false", config: "disable-apiserver: true", want: "/my disk"},
		{config: "disable-apiserver: \"true\"\ndata-dir: /a", want: "/a", withoutAPI: true},
		{config: `disable-apiserver: "True"`, want: usual, withoutAPI: true},
		{config: "disable-apiserver: 1", want: usual, withoutAPI: true},
		{config: "disable-apiserver: off\ndata-dir: /a\ndata-dir: /b", want: "/b"},
		{arguments: "--data-dir /b --disable-apiserver", config: "data-dir: /a", want: "/b", withoutAPI: true},
		{arguments: "--node-name d -d=/b", want: "/b"},
	} {
		o := &host{product: k3s, files: map[string]string{}, data: nodeData{hasAdminKey: true}}
		o.takeUnit(cluster.Server, units.State{Name: "k3s"}, units.State{}, filedump.Files{
			"k3s unit":        {{Path: unitFile, Content: "[Service]\nEnvironment=" + c.environment + "\nExecStart=/usr/local/bin/k3s server " + c.arguments}},
			"k3s environment": {{Path: "/etc/default/k3s", Content: c.environmentFile}},
		})
		configs := []units.File{{Path: configFile, Content: c.config}}
		for name, text := range c.dropIns {
			configs = append(configs, units.File{Path: dropIn + name, Content: text})
		}
		o.takeConfigs(configs)
		o.dataDir = o.configuredDataDir()
		info := o.Info()
		if info.DataDir != c.want || info.Etcd.Client.Key != c.want+"/server/tls/etcd/client.key" || (info.Unreadable != nil) != c.unreadable {
			t.Errorf("%+v: the data is in %s, with etcd's key %s: %v", c, info.DataDir, info.Etcd.Client.Key, info.Unreadable)
		}
		if info.API.Runs == c.withoutAPI || o.settings.serverRole().RunsAPI() == c.withoutAPI {
			t.Errorf("%+v: the guard waits for an API: %t; the installer's role is %s", c, info.API.Runs, o.settings.serverRole())
		}
	}
}
