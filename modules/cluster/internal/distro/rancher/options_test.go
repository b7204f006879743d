package rancher

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
)

var anyAudit = value.NewDict("rules", []any{value.NewDict("level", "None")})

func everyOption() controlplane.Options {
	v := controlplane.Flags{{Name: "v", Value: "2"}}
	return controlplane.Options{AuditPolicy: anyAudit, APIServerArgs: v, ControllerManagerArgs: v, SchedulerArgs: v, KubeletArgs: v, KubeProxyArgs: v,
		EtcdArgs: controlplane.Flags{{Name: "snapshot-count", Value: "5"}}}
}

func TestANodeGetsOnlyTheFlagsOfWhatItRuns(t *testing.T) {
	const everywhere, api = "kubelet-arg kube-proxy-arg", "kube-apiserver-arg kube-controller-manager-arg kube-scheduler-arg "
	for _, c := range []struct {
		product product
		role    cluster.Role
		part    cluster.ServerRole
		want    string
	}{
		{k3s, cluster.Agent, "", everywhere},
		{k3s, cluster.Server, "", "etcd-arg " + api + everywhere},
		{k3s, cluster.Server, cluster.EtcdOnly, "etcd-arg " + everywhere},
		{k3s, cluster.Server, cluster.ControlPlaneOnly, api + everywhere},
		{rke2, cluster.Server, cluster.ControlPlaneOnly, strings.Replace(api, " ", " audit-policy-file ", 1) + everywhere},
	} {
		n := &node{product: c.product, host: hostWith(t, "s1", nil), args: args{Role: c.role, ServerRole: c.part, Options: everyOption()}}
		var asked desiredSettings
		n.askForOptions(&asked)
		var keys []string
		for _, e := range asked {
			keys = append(keys, e.key)
		}
		if got := strings.Join(keys, " "); got != c.want {
			t.Errorf("%s %s %s: got %s, want %s", c.product.name(), c.role, c.part, got, c.want)
		}
	}
}

func TestAFlagIsSetInOnePlace(t *testing.T) {
	for _, c := range []struct {
		product          product
		key, value, want string
	}{
		{k3s, "kubelet-arg", "--v=3", "the flag v of kubelet is set twice"},
		{k3s, "kubelet-arg", "max-pods=3", ""},
		{k3s, "kube-apiserver-arg", "audit-policy-file=/a", "set twice"},
		{k3s, "kube-apiserver-arg", "audit-log-maxage=3", ""},
		{rke2, "audit-policy-file", "/a", "set twice"},
		{rke2, "pod-security-admission-config-file", "/a", ""},
	} {
		a := args{Role: "server", RancherSpec: cluster.RancherSpec{ServerConfig: value.NewDict(c.key, c.value)}, Options: everyOption()}
		wantRefusal(t, a.validateOptions(c.product), c.want)
	}
}

func TestOptionsComeRestAndGoBesideOtherSettings(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 4))
	someFlags := func() (flags controlplane.Flags) {
		for _, name := range []string{"audit-log-maxage", "enable-admission-plugins", "v"} {
			if random.IntN(3) == 0 {
				flags = append(flags, controlplane.Flag{Name: name, Value: []string{"1", "2"}[random.IntN(2)]})
			}
		}
		return flags
	}
	for range 300 {
		var theirs desiredSettings
		for _, flag := range someFlags() {
			theirs.set("kube-apiserver-arg", flag.String())
		}
		files := map[string]string{configFile: "debug: true\n"}
		if len(theirs) > 0 {
			files[configFile], _ = renderConfig(theirs)
		}
		run := func(options controlplane.Options) (string, []string) {
			n := &node{product: k3s, host: hostWith(t, "s1", files), args: args{Role: "server", Options: options}}
			var asked desiredSettings
			n.askForOptions(&asked)
			plan, err := reconcile(n.host, asked)
			wantRefusal(t, err, "")
			files[plan.own.name], _, _ = configText(plan.own.entries)
			return files[plan.own.name], hostWith(t, "s1", files).settings.items("kube-apiserver-arg")
		}
		options := controlplane.Options{APIServerArgs: someFlags(), AuditPolicy: []*value.Dict{nil, anyAudit}[random.IntN(2)]}
		_, before := run(controlplane.Options{})
		first, with := run(options)
		for _, flag := range options.APIServerArgs {
			if last := controlplane.ParseFlag(lastArg(with, flag.Name)); !slices.Contains(strings.Split(last.Value, ","), flag.Value) {
				t.Fatalf("%s does not count in %q", flag, with)
			}
		}
		if second, _ := run(options); second != first {
			t.Fatalf("a second run made %q of %q", second, first)
		}
		if _, after := run(controlplane.Options{}); !slices.Equal(after, before) {
			t.Fatalf("without the options, %q became %q", before, after)
		}
	}
}
