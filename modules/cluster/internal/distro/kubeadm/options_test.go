package kubeadm

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
)

func flags(words ...string) (parsed controlplane.Flags) {
	for _, word := range words {
		parsed = append(parsed, controlplane.ParseFlag(word))
	}
	return parsed
}

func auditAt(level string) *value.Dict {
	return value.NewDict("rules", []any{value.NewDict("level", level)})
}

// documentWith is the ClusterConfiguration of a cluster that was bootstrapped with a flag and a volume of its own.
func documentWith(t *testing.T, options controlplane.Options) object {
	t.Helper()
	n := testNode(serverArgs(func(a *installArgs) {
		a.Options, a.TLSSAN = options, []string{"api.example.com"}
		a.ClusterConfig = value.NewDict("apiServer", value.NewDict("extraArgs", []any{value.NewDict("name", "v", "value", "1")},
			"extraVolumes", []any{value.NewDict("name", "logs", "hostPath", "/srv/logs", "mountPath", "/logs/")}))
	}), "192.0.2.11")
	n.origin.first = "s1"
	wantError(t, n.chooseSettings(), "")
	var err error
	n.policies, err = options.Files(places)
	wantError(t, err, "")
	return n.clusterDocument()
}

func TestOptionsInTheClusterConfiguration(t *testing.T) {
	for name, c := range map[string]struct {
		options      controlplane.Options
		want, absent string
	}{
		"none":                           {want: `"extraArgs":[{"name":"v","value":"1"}]`, absent: "extraEnvs"},
		"a flag replaces a founding one": {controlplane.Options{APIServerArgs: flags("v=4")}, `"extraArgs":[{"name":"v","value":"4"}]`, "audit"},
		"a flag joins a founding one":    {controlplane.Options{APIServerArgs: flags("profiling=false")}, `[{"name":"v","value":"1"},{"name":"profiling","value":"false"}]`, "scheduler"},
		"the log's folder is mounted":    {controlplane.Options{AuditPolicy: auditAt("None")}, `"mountPath":"/var/log/kubernetes/audit","name":"runner-audit-log","pathType":"DirectoryOrCreate","readOnly":false`, "etcd"},
		"but not twice":                  {controlplane.Options{AuditPolicy: auditAt("None"), APIServerArgs: flags("audit-log-path=/logs/a")}, "runner-files", "runner-audit-log"},
		"etcd takes no volumes":          {controlplane.Options{EtcdArgs: flags("snapshot-count=5")}, `"etcd":{"local":{"extraArgs":[{"name":"snapshot-count","value":"5"}],"extraEnvs"`, "runner-files"},
	} {
		if got := compactJSON(documentWith(t, c.options)); !strings.Contains(got, c.want) || strings.Contains(got, c.absent) {
			t.Errorf("%s: want %s and no %s in %s", name, c.want, c.absent, got)
		}
	}
}

func TestOptionsThatKubeadmCannotHave(t *testing.T) {
	for want, edit := range map[string]func(*installArgs){
		"kubelet_args cannot set config-dir":  func(a *installArgs) { a.KubeletArgs = flags("config-dir=/a") },
		"cannot be given to the kube-proxy":   func(a *installArgs) { a.KubeProxyArgs = flags("kube-api-burst=5") },
		"must be iptables, ipvs or nftables":  func(a *installArgs) { a.KubeProxyArgs = flags("proxy-mode=userspace") },
		"kube_proxy_args: metrics-bind-addre": func(a *installArgs) { a.KubeProxyArgs = flags("metrics-bind-address=all") },
		"no effect on an external etcd": func(a *installArgs) {
			a.EtcdArgs, a.ClusterConfig = flags("snapshot-count=5"), value.NewDict("etcd", value.NewDict("external", value.NewDict("caFile", "/a")))
		},
	} {
		wantError(t, serverArgs(edit).checkOptions(), want)
	}
}

// manifestsOf has only what kubeadm copies from extraEnvs.
func manifestsOf(t *testing.T, document object) (manifests []string) {
	t.Helper()
	for _, pod := range staticPods {
		container := corev1.Container{Command: []string{string(pod.Component)}}
		if stamp := stampOf(dig(document, pod.section...)); stamp != "" {
			container.Env = []corev1.EnvVar{{Name: stampVariable, Value: stamp}}
		}
		text, err := yaml.Marshal(corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}})
		wantError(t, err, "")
		manifests = append(manifests, string(text))
	}
	return manifests
}

func TestJustThePodsWhoseOptionsDifferRestartAndArePublished(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 3))
	some := func() controlplane.Options {
		pick := func() controlplane.Flags {
			return []controlplane.Flags{nil, flags("v=2"), flags("v=3")}[random.IntN(3)]
		}
		return controlplane.Options{EtcdArgs: pick(), APIServerArgs: pick(), ControllerManagerArgs: pick(), SchedulerArgs: pick(), KubeletArgs: pick(),
			AuditPolicy: []*value.Dict{nil, auditAt("None"), auditAt("Metadata")}[random.IntN(3)]}
	}
	for range 150 {
		then, now := some(), some()
		var want []string
		for _, pod := range staticPods {
			policyDiffers := pod.Component == controlplane.APIServer && compactJSON(manifests.FieldsOf(then.AuditPolicy)) != compactJSON(manifests.FieldsOf(now.AuditPolicy))
			if policyDiffers || !slices.Equal(then.Given(pod.Component), now.Given(pod.Component)) {
				want = append(want, string(pod.Component))
			}
		}
		before, after := documentWith(t, then), documentWith(t, now)
		outdated, err := findOutdated(after, manifestsOf(t, before), "")
		if err != nil || !slices.Equal(lists.Strings(outdated), want) {
			t.Fatalf("from %v to %v: got %q (%v), want %q", then, now, lists.Strings(outdated), err, want)
		}

		stored, err := render(merge(before, object{"clusterName": "by hand"}))
		wantError(t, err, "")
		published, err := withPublishedOptions(stored, after)
		wantError(t, err, "")
		var got object
		wantError(t, yaml.Unmarshal([]byte(published), &got), "")
		for _, pod := range staticPods {
			if have, wanted := merge(nil, dig(got, pod.section...)), merge(nil, dig(after, pod.section...)); compactJSON(have) != compactJSON(wanted) {
				t.Fatalf("%s is published as %v, want %v", pod.Component, have, wanted)
			}
		}
		if got["clusterName"] != "by hand" || (published == stored) != (want == nil) {
			t.Fatalf("for a change of %q,\n%s\nbecame\n%s", want, stored, published)
		}
	}
}

func TestAPodThatWasNotSeenToRunIsStillOutdated(t *testing.T) {
	document := documentWith(t, controlplane.Options{APIServerArgs: flags("v=4")})
	outdated, err := findOutdated(document, manifestsOf(t, document), unfinishedHeading+"kube-apiserver\n")
	if err != nil || !slices.Equal(lists.Strings(outdated), []string{"kube-apiserver"}) {
		t.Errorf("got %q, %v", lists.Strings(outdated), err)
	}
	_, err = findOutdated(document, manifestsOf(t, document), "format 2\n")
	wantError(t, err, "a format that this runner does not know")
}

func TestKubeletFlagsStayWords(t *testing.T) {
	if got := kubeletCommand(nil); got != embeddedText("10-kubeadm.conf") {
		t.Errorf("without flags, the drop-in became:\n%s", got)
	}
	const want = "\\\n" + `  "--eviction-hard=nodefs.available<5%%" \` + "\n" + `  "--root-dir=a \"$$b\" \\" $KUBELET_EXTRA_ARGS` + "\n"
	if got := kubeletCommand(flags("eviction-hard=nodefs.available<5%", `root-dir=a "$b" \`)); !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestKubeProxyFlagsComeAndGo(t *testing.T) {
	const original = "conntrack:\n  maxPerCore: 0\n  min: 5\nmode: ipvs\n"
	wanted, err := proxyFields(flags("conntrack-min=9", "ipvs-sync-period=90s", "nodeport-addresses=a,b", "nodeport-addresses=c"))
	wantError(t, err, "")
	founding := object{"conntrack": object{"min": 5}}
	_, with, err := proxyConfig(original, nil, founding, wanted)
	if want := "conntrack:\n  maxPerCore: 0\n  min: 9\nipvs:\n  syncPeriod: 1m30s\nmode: ipvs\nnodePortAddresses:\n- a\n- b\n- c\n"; err != nil || with != want {
		t.Fatalf("got %v and:\n%s", err, with)
	}
	recorded := []string{"conntrack.min", "ipvs.syncPeriod", "nodePortAddresses"}
	if before, after, err := proxyConfig(with, recorded, founding, wanted); err != nil || before != after {
		t.Errorf("a second run: got %v and:\n%s", err, after)
	}
	if _, without, err := proxyConfig(with, recorded, founding, nil); err != nil || strings.Replace(without, "ipvs: {}\n", "", 1) != original {
		t.Errorf("without the flags: got %v and:\n%s", err, without)
	}
}
