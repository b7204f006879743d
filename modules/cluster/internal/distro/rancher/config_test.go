package rancher

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
)

func desire(pairs ...string) (w desiredSettings) {
	for i := 0; i < len(pairs); i += 2 {
		w.set(pairs[i], pairs[i+1])
	}
	return w
}

func TestOtherSourcesAreNeverReplacedSilently(t *testing.T) {
	const dropIn = configFile + ".d/50-runner.yaml"
	for _, c := range []struct {
		name                            string
		files                           map[string]string
		wanted                          desiredSettings
		file, content, warning, refusal string
	}{
		{name: "a blank host", wanted: desire("debug", "true", "cluster-cidr", "10.42.0.0/16"), file: configFile, content: "debug: true\n"},
		{name: "our own file is replaced whole", files: map[string]string{configFile: marker + "v: 2\n"}, wanted: desire("debug", "true"), file: configFile, content: "debug: true\n"},
		{name: "nothing is missing", files: map[string]string{unitFile: vendorUnit}, wanted: desire("cluster-cidr", "10.50.0.0/16", "disable", "traefik"), file: configFile},
		{name: "a list is added to", files: map[string]string{configFile: "disable: [traefik]"}, wanted: desire("disable", "traefik,servicelb"),
			file: dropIn, content: "disable+:\n  - \"servicelb\"\n"},
		{name: "a value is replaced with a warning", files: map[string]string{configFile: "v: 2"}, wanted: desire("v", "4"),
			file: dropIn, content: "v: \"4\"\n", warning: "v becomes 4; it was 2 in " + configFile},
		{name: "a secret is not named in it", files: map[string]string{unitFile + ".env": "K3S_TOKEN=old"}, wanted: desire("token", "new"),
			file: configFile, content: "token: \"new\"\n", warning: "token becomes a secret; it was a secret in " + unitFile + ".env"},
		{name: "the unit wins", files: map[string]string{unitFile: vendorUnit}, wanted: desire("cluster-cidr", "10.60.0.0/16"), refusal: "in " + unitFile + ", which overrides"},
		{name: "a list in the unit is added to", files: map[string]string{unitFile: vendorUnit}, wanted: desire("disable", "traefik,metrics-server"),
			file: configFile, content: "disable:\n  - \"metrics-server\"\n"},
		{name: "a component's flag in the unit wins", files: map[string]string{configFile: "kubelet-arg: [max-pods=50]", unitFile: "ExecStart=/k3s server --kubelet-arg --max-pods=99"},
			wanted: desire("kubelet-arg", "max-pods=50"), refusal: "in " + unitFile + ", which overrides"},
		{name: "a component's flag is replaced with a warning", files: map[string]string{configFile: "kubelet-arg: [max-pods=99]"}, wanted: desire("kubelet-arg", "max-pods=50"),
			file: dropIn, content: "kubelet-arg+:\n  - \"max-pods=50\"\n", warning: "kubelet-arg gets another max-pods, after the one that it had by other means"},
		{name: "a later drop-in wins", files: map[string]string{configFile + ".d/90.yaml": "v: 2"}, wanted: desire("v", "4"), refusal: "v should be 4, but is 2 in " + configFile + ".d/90.yaml"},
		{name: "a token file wins", files: map[string]string{configFile: "token-file: /t"}, wanted: desire("token", "new"), refusal: "the token comes from /t"},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan, err := reconcile(hostWith(t, "s1", c.files), c.wanted)
			wantRefusal(t, err, c.refusal)
			content, _ := renderConfig(plan.own.entries)
			if got := [3]string{plan.own.name, content, strings.Join(plan.warnings, "\n")}; err == nil && got != [3]string{c.file, c.content, c.warning} {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestReconcilingGivesTheDesiredSettingsAndThenRests(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	some := func() (w desiredSettings) {
		for range random.IntN(4) {
			w.set([]string{"disable", "tls-san", "v", "cluster-domain"}[random.IntN(4)], []string{"a", "b", "cluster.local"}[random.IntN(3)])
		}
		return w
	}
	accepted := 0
	for range 500 {
		files := map[string]string{}
		for _, path := range []string{configFile, configFile + ".d/10.yaml", configFile + ".d/90.yaml"} {
			if theirs := some(); len(theirs) > 0 {
				files[path], _ = renderConfig(theirs)
			}
		}
		before, wanted := hostWith(t, "s1", files), some()
		plan, err := reconcile(before, wanted)
		if err != nil {
			continue
		}
		accepted++
		files[plan.own.name], _, _ = configText(plan.own.entries)
		after := hostWith(t, "s1", files)
		for _, e := range wanted {
			if len(unfulfilled(after.settings, e)) > 0 {
				t.Fatalf("%v is not fulfilled by %q", e, files)
			}
		}
		for _, key := range []string{"disable", "tls-san"} {
			if lost := unfulfilled(after.settings, entry{key: key, values: before.settings.items(key)}); len(lost) > 0 {
				t.Fatalf("%s lost %q in %q", key, lost, files)
			}
		}
		if again, err := reconcile(after, wanted); err != nil || !reflect.DeepEqual(again.own, plan.own) || len(again.warnings) > 0 {
			t.Fatalf("a second run gives %+v, %v; the first gave %+v", again, err, plan.own)
		}
	}
	if accepted < 200 {
		t.Errorf("only %d cases were accepted", accepted)
	}
}

func TestWhatAnEstablishedServerCannotChange(t *testing.T) {
	on := true
	for _, c := range []struct {
		files map[string]string
		args  args
		want  string
	}{
		{nil, args{InstallSpec: cluster.InstallSpec{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.42.0.0/16"}}}}, ""},
		{nil, args{InstallSpec: cluster.InstallSpec{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.50.0.0/16"}}}}, "cluster-cidr is 10.42.0.0/16 by default, and cannot change to 10.50.0.0/16"},
		{map[string]string{configFile: marker + "cluster-cidr: 10.50.0.0/16"}, args{}, "is 10.50.0.0/16 in " + configFile + ", and cannot change to 10.42.0.0/16"},
		{map[string]string{configFile + ".d/net.yml": "cluster-cidr: 10.50.0.0/16"}, args{}, "is 10.50.0.0/16 in " + configFile + ".d/net.yml, and cannot change to 10.42.0.0/16"},
		{map[string]string{unitFile: vendorUnit}, args{}, "is 10.50.0.0/16 in " + unitFile + ", and cannot change to 10.42.0.0/16 on an established server; set cluster_cidr to 10.50.0.0/16"},
		{map[string]string{unitFile: vendorUnit}, args{InstallSpec: cluster.InstallSpec{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.50.0.0/16"}}}}, ""},
		{map[string]string{configFile: "cluster-cidr: [10.42.0.0/16, 'fd00::/56']"}, args{InstallSpec: cluster.InstallSpec{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.42.0.0/16", "fd00::/56"}}}}, ""},
		{nil, args{InstallSpec: cluster.InstallSpec{Ranges: cluster.Ranges{ServiceCIDR: []string{"10.96.0.0/16"}}}}, "service-cidr is 10.43.0.0/16"},
		{nil, args{InstallSpec: cluster.InstallSpec{CNI: "cilium"}}, "set cni to builtin"},
		{map[string]string{configFile: "flannel-backend: none"}, args{}, "set cni to cilium or none"},
		{nil, args{RancherSpec: cluster.RancherSpec{ServerConfig: value.NewDict("flannel-backend", "wireguard-native")}}, ""},
		{nil, args{RancherSpec: cluster.RancherSpec{ServerConfig: value.NewDict("cluster-domain", "other")}}, "cluster-domain is cluster.local"},
		{nil, args{RancherSpec: cluster.RancherSpec{SecretsEncryption: &on}}, "set secrets_encryption to false"},
	} {
		if c.args.Role = "server"; c.args.CNI == "" {
			c.args.CNI = "builtin"
		}
		o := holding(hostWith(t, "s1", c.files), "ca")
		asked := c.args.askedFor(k3s)
		plan, _ := reconcile(o, asked)
		wantRefusal(t, checkFixed(o, c.args, asked.settings(k3s), plan.next), c.want)
		wantRefusal(t, checkFixed(hostWith(t, "blank", c.files), c.args, asked.settings(k3s), plan.next), "")
	}
}

func TestLeftoverSettingsThatWouldDoHarm(t *testing.T) {
	of := func(files map[string]string) settings { return hostWith(t, "n", files).settings }
	wantRefusal(t, checkResult(k3s, cluster.Server, joinPlan{joins: true}, of(map[string]string{unitFile: vendorUnit})), "cluster-init is set in "+unitFile)
	wantRefusal(t, checkResult(k3s, cluster.Server, joinPlan{}, of(map[string]string{unitFile: vendorUnit})), "")
	wantRefusal(t, checkResult(k3s, cluster.Server, joinPlan{bootstraps: true}, of(map[string]string{configFile: "server: https://a:6443"})), "no server of the inventory holds")
	onAgent := of(map[string]string{configFile + ".d/a.yaml": "tls-san: [a]"})
	wantRefusal(t, checkResult(k3s, cluster.Agent, joinPlan{}, onAgent), "kills a k3s agent")
	wantRefusal(t, checkResult(rke2, cluster.Agent, joinPlan{}, onAgent), "")
	wantRefusal(t, checkFormat(configFile, markerStart+"2. Changes"), "newer runner")
	wantRefusal(t, checkFormat(configFile, marker), "")
}

func TestServersMustAgree(t *testing.T) {
	own := desired{settings: desire("disable", "a,b", "agent-token", "one", "v", "2").settings(k3s), token: "same"}
	other := func(t token, pairs ...string) map[string]desired {
		return map[string]desired{"s2": {settings: desire(pairs...).settings(k3s), token: t}}
	}
	wantRefusal(t, checkServersAgree(own, other("", "disable", "b,a", "agent-token", "one", "cluster-domain", "cluster.local")), "")
	wantRefusal(t, checkServersAgree(own, other("same", "disable", "a", "agent-token", "one")), "disable must be equal on all servers, but is a,b here and a on s2")
	wantRefusal(t, checkServersAgree(own, other("same", "disable", "a,b", "agent-token", "two")), "agent-token must be equal on all servers, but differs on s2")
	wantRefusal(t, checkServersAgree(own, other("other", "disable", "a,b", "agent-token", "one")), "cluster_token must be equal")

	member := asPeer(hostWith(t, "s2", map[string]string{configFile: "embedded-registry: true\ndisable: [servicelb]"}))
	wantRefusal(t, checkJoinerAgrees(desire("embedded-registry", "true", "disable", "servicelb,traefik").settings(k3s), member), "")
	wantRefusal(t, checkJoinerAgrees(desire("disable", "servicelb").settings(k3s), member), "embedded-registry must be equal on all servers, but is false here and true on s2")
	wantRefusal(t, checkJoinerAgrees(desire("embedded-registry", "true").settings(k3s), member), "is unset here and servicelb on s2")

	wantRefusal(t, checkAgentToken("same", "s1", own), "")
	wantRefusal(t, checkAgentToken("one", "s1", own), "")
	wantRefusal(t, checkAgentToken("typo", "s1", own), "not the one that s1 will bootstrap")
}
