package rancher

import (
	"math/rand/v2"
	"testing"

	argdecode "example.com/runner/internal/args"
	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
)

func manifestOf(t *testing.T, files map[string]string) (m backup.Manifest) {
	holding(hostWith(t, "s1", files), "ca").describe(&m)
	return m
}

func TestARestoreKeepsWhatTheDataDependsOn(t *testing.T) {
	adopted := manifestOf(t, map[string]string{unitFile: "ExecStart=/k3s server --cluster-cidr 10.50.0.0/16 --cluster-domain shop"})
	ranges := []any{"cluster_cidr", "10.50.0.0/16"}
	for name, c := range map[string]struct {
		archive   backup.Manifest
		encrypted bool
		files     map[string]string
		installed bool
		arguments []any
		refusal   string
	}{
		"the inventory as it was":     {archive: adopted, arguments: ranges},
		"a range left out":            {archive: adopted, refusal: "set cluster_cidr to 10.50.0.0/16"},
		"encryption turned on":        {archive: adopted, arguments: append(ranges, "secrets_encryption", true), refusal: "set secrets_encryption to false"},
		"another network":             {archive: adopted, arguments: append(ranges, "cni", "cilium"), refusal: "set cni to builtin"},
		"another domain":              {archive: adopted, arguments: append(ranges, "server_config", value.NewDict("cluster-domain", "x")), refusal: "cluster-domain is shop"},
		"a blank host's own file":     {archive: adopted, files: map[string]string{configFile: "secrets-encryption: true"}, arguments: ranges, refusal: "is true in " + configFile},
		"changed since the backup":    {archive: manifestOf(t, nil), files: map[string]string{configFile: marker + "secrets-encryption: true"}, installed: true, refusal: "false in the archive"},
		"left by a failed restore":    {archive: manifestOf(t, nil), files: map[string]string{configFile: marker + "secrets-encryption: true"}},
		"format 1, with any range":    {arguments: append(ranges, "cni", "cilium")},
		"format 1, plain":             {arguments: []any{"secrets_encryption", true}, refusal: "set secrets_encryption to false"},
		"format 1, encrypted":         {encrypted: true, arguments: []any{"secrets_encryption", false}, refusal: "set secrets_encryption to true"},
		"format 1, on its own server": {files: map[string]string{configFile: "secrets-encryption: true"}, installed: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := hostWith(t, "s1", c.files).restorer(cluster.RestoreRequest{
				Archive: backup.Archive{Manifest: c.archive}, Traces: backup.Traces{EncryptsSecrets: c.encrypted}, Installed: c.installed})
			wantRefusal(t, r.checkSettings(decoded(t, value.NewDict(append([]any{"role", "server"}, c.arguments...)...))), c.refusal)
		})
	}
}

func TestABlankServerGetsTheClustersSettingsAndNotTheOldHosts(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	choices := [][2]string{{"secrets-encryption", "true"}, {"disable", "traefik"}, {"disable", "servicelb"}, {"cluster-domain", "shop"},
		{"agent-token", "0123"}, {"tls-san", "api.example.com"}, {"disable-kube-proxy", "true"}, {"flannel-backend", "none"},
		{"kube-apiserver-arg", "encryption-provider-config=/etc/keys"}, {"node-ip", "192.0.2.11"}, {"server", "https://192.0.2.12:6443"}}
	for range 200 {
		unit, config := "ExecStart=/k3s server", desiredSettings{}
		for _, choice := range choices {
			switch random.IntN(3) {
			case 0:
				unit += " --" + choice[0] + "=" + choice[1]
			case 1:
				config.set(choice[0], choice[1])
			}
		}
		text, _ := renderConfig(config)
		files := map[string]string{unitFile: unit, configFile: text}
		old, m := hostWith(t, "s1", files), manifestOf(t, files)
		request := cluster.RestoreRequest{Archive: backup.Archive{Manifest: m}}
		written, _ := renderConfig(hostWith(t, "s1", nil).restorer(request).missing().entries)
		restored := hostWith(t, "s1", map[string]string{configFile: restoredHeading + written})
		for _, choice := range choices {
			key, want := choice[0], old.settings.text(choice[0])
			if key == "node-ip" || key == "server" {
				want = ""
			}
			if got := restored.settings.text(key); got != want {
				t.Fatalf("%s is %q after a restore of %v, want %q", key, got, files, want)
			}
		}
		if again := restored.restorer(request).missing().entries; len(again) > 0 {
			t.Fatalf("a second run would write %v", again)
		}
	}
}

func decoded(t *testing.T, given *value.Dict) *args {
	t.Helper()
	var a args
	if _, set := given.Get("cni"); !set {
		given.Set("cni", "builtin")
	}
	if err := argdecode.Into(given, &a); err != nil {
		t.Fatal(err)
	}
	return &a
}
