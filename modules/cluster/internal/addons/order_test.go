package addons_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/addons"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestFaultsAreRefusedWithoutACluster(t *testing.T) {
	p := playtest.Local(t, cluster.WithSpec(addons.Modules()...)...)
	for name, text := range map[string]string{
		"typo":     "format: 1\nobjcts: []",
		"future":   "format: 2",
		"template": "format: 1\nobjects: ['{{ values.missing }}']",
		"nameless": "format: 1\nobjects: [{apiVersion: v1, kind: ConfigMap}]",
		"lost":     "format: 1\nmanifests: [{file: gone.yaml}]",
		"floating": "format: 1\nchart: {name: a, repository: 'https://127.0.0.1'}",
	} {
		p.Write("addons/"+name+"/addon.yaml", text)
	}
	for arguments, want := range map[string][]string{
		"addons: [longhorm]": {"addon longhorm: it is not built in", `did you mean "longhorn"?`},
		"addons: [{name: velero, dependsOn: traefik}, {name: traefik, dependsOn: velero}]": {"cycle: traefik -> velero -> traefik"},
		"addons: [{name: velero, dependsOn: [velero]}]":                                    {"cycle: velero -> velero"},
		"addons: [{name: velero, dependsOn: [trafik]}, traefik]":                           {`"trafik", which is not listed`, `did you mean "traefik"?`},
		"addons: [redis-operator-broad]":                                                   {`depends on "redis-operator"`},
		"addons: [redis-operator-broad, {name: redis-operator, state: absent}]":            {"listed as absent"},
		"addons: [{name: velero, state: absent}], only: [velero]":                          {"is needed here"},
		"addons: [velero, velero]":                                                         {"listed twice"},
		"addons: [null]":                                                                   {"is empty"},
		"addons: [../velero]":                                                              {"cannot name an addon"},
		"addons: [{name: velero, value: {}}]":                                              {`did you mean "values"?`},
		"addons: [{name: velero, architectures: [x86_64]}]":                                {`'x86_64' is not one of`},
		"addons: [{name: heartbeat, version: v1}]":                                         {"no version to replace"},
		"addons: [heartbeat]":                                                              {"the value image must", "the value url must"},
		"addons: [{name: nvidia-device-plugin, values: {nodeSelectr: {}}}]":                {`did you mean "nodeSelector"?`},
		"addons: [{name: redis-operator, values: {podsExec: perhaps}}]":                    {"the value podsExec"},
		"addons: [velero], registry_mirrors: {docker.io: 'https://mirror.example.com'}":    {"is not HOST"},
		"addons: [typo, future, template, nameless, lost, floating]": {"typo/addon.yaml:2:", `"objects"`, "its format is 2", "template/addon.yaml:2:",
			"no metadata.name", "gone.yaml", "version is required"},
	} {
		p.Run(playtest.Tasks("- addons_check: {" + arguments + "}")).WantFailed(want...)
	}
}

func TestEveryBuiltInAddonLoads(t *testing.T) {
	list := "{name: heartbeat, values: {image: a/b, url: 'https://127.0.0.1'}}, longhorn, metrics-server, nginx-ingress, nvidia-device-plugin, " +
		"redis-operator, redis-operator-broad, system-upgrade-controller, system-upgrade-controller-admin, traefik, velero"
	for settings, want := range map[string]int{"distribution: kubeadm": 11, "distribution: k3s": 9, "distribution: rke2": 9,
		"distribution: k3s, disable: [traefik, metrics-server]": 11} {
		names := playtest.Local(t, cluster.WithSpec(addons.Modules()...)...).Run(playtest.Tasks("- addons_check: {addons: [" + list + "], " + settings + "}")).WantUnchanged().Value("names")
		if len(names.([]any)) != want {
			t.Errorf("%s: %q are applied, want %d", settings, names, want)
		}
	}
}

func TestAFailureSkipsOnlyItsDependents(t *testing.T) {
	f := setUp(t)
	f.define("base", "", deployment("base", "a/base:1"))
	f.define("middle", "dependsOn: [base]", configMap("middle"))
	f.define("top", "", configMap("top"))
	f.define("beside", "", configMap("beside"))
	list := "{name: top, dependsOn: [middle]}, middle, beside, {name: base, wait: false, timeout: "

	failed := f.Run(f.addons(list+"1}")).WantFailed("addon base: gave up", "addon middle: skipped, because base failed", "addon top: skipped, because base failed",
		"beside: create ConfigMap")
	without(t, failed, "middle: create")
	f.want(true, "Deployment base", "ConfigMap beside")
	f.want(false, "ConfigMap middle", "ConfigMap top")
	if state := failed.Value("addons", "beside", "state"); state != "applied" {
		t.Errorf("beside is %v", state)
	}

	f.server.SimulateRollouts(t, 2)
	audit := f.server.Audit(t)
	f.Converge(f.addons(list + "5m}"))
	writes := slices.DeleteFunc(audit.Writes(t), func(write string) bool { return strings.Contains(write, "runner-addon-") })
	if !slices.Equal(writes, []string{"patch configmaps/middle", "patch configmaps/top"}) {
		t.Errorf("wrote %q", writes)
	}
}

func TestIndependentAddonsRunTogether(t *testing.T) {
	f := setUp(t)
	f.define("left", "", deployment("left", "a/left:1"))
	f.define("right", "", deployment("right", "a/right:1"))
	// Nothing becomes ready until both are being waited for.
	waiting := map[string]bool{}
	f.Options.Events = func(e runner.Event) {
		if what, _, is := strings.Cut(e.Message, " to be ready"); is && !waiting[what] {
			if waiting[what] = true; len(waiting) == 2 {
				f.server.SimulateRollouts(t, 2)
			}
		}
	}
	f.Run(f.addons("left, right", "timeout: 2m")).WantChanged()
}

func TestNothingIsWrittenIfOneAddonIsInvalid(t *testing.T) {
	f := setUp(t)
	f.define("good", "", configMap("good"))
	f.define("twin", "", configMap("good"))
	f.define("bad", "", "{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 99999}]}}")
	f.define("alien", "", custom("Widget"))
	audit := f.server.Audit(t)
	f.Run(f.addons("good, bad, twin, alien")).WantFailed("addon bad:", "99999", "is also in the addon", "addon alien: the cluster does not serve the kind Widget")
	audit.WantNoWrites(t)
}

func TestKindsMayComeFromADependency(t *testing.T) {
	f := setUp(t)
	f.define("kinds", "", crd("Widget"), deployment("operator", "a/operator:1"))
	f.define("widget", "dependsOn: [kinds]", custom("Widget"))
	f.define("gadget", "dependsOn: [kinds]", custom("Gadget"))
	playbook := f.addons("gadget, widget, kinds")
	audit := f.server.Audit(t)
	f.Check(playbook).WantChanged("widget: create Widget", "gadget: apply the rest")
	audit.WantNoWrites(t)

	// The operator is simulated: it registers its own kind, and then is ready.
	started := false
	f.Options.Events = func(e runner.Event) {
		if strings.Contains(e.Message, "kinds to be ready") && !started {
			started = true
			f.create(crd("Gadget"))
			f.server.SimulateRollouts(t, 2)
		}
	}
	f.Run(playbook).WantChanged()
	f.want(true, "Widget one", "Gadget one")
	f.Run(playbook).WantUnchanged()

	// A kind that never comes fails only its addon, whose operator is applied.
	f.define("own", "", custom("Gizmo"), deployment("own", "a/own:1"))
	f.Run(f.addons("own")).WantFailed("addon own: the cluster does not serve the kind Gizmo")
	f.want(true, "Deployment own")
}

func TestConditionsAndRolesChooseAddons(t *testing.T) {
	f := setUp(t)
	f.server.AddNode(t, "pi", func(n *corev1.Node) { n.Status.NodeInfo.Architecture = "arm64" })
	for _, name := range []string{"intel", "above", "arm", "off", "needed"} {
		f.define("is-"+name, "values: {text: standard}", "{apiVersion: v1, kind: ConfigMap, metadata: {name: is-"+name+"}, data: {text: '{{ values.text }}'}}")
	}
	list := "{name: is-intel, architectures: [amd64]}, {name: is-above, dependsOn: [is-intel]}, {name: is-off, enabled: false}, " +
		`{name: is-arm, architectures: [arm64], values: {text: !unsafe "a: {{ b }}\n---"}}`
	f.Run(f.addons(list, "only: [{name: is-needed, dependsOn: [is-arm]}, {name: is-arm, values: {text: loses}}]")).WantChanged()
	f.holds("ConfigMap is-arm", `"a: {{ b }}\n---"`)
	f.holds("ConfigMap is-needed", "standard")
	without(t, f.Run(f.addons(list)).WantUnchanged("is-intel: skipped: no node is amd64", "is-above: skipped: it depends on is-intel"), "no longer listed")
	f.want(false, "ConfigMap is-intel", "ConfigMap is-above", "ConfigMap is-off")
}
