package controlplane

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

var testPlaces = Places{Dir: "/etc/x", AuditLog: "/log/audit.log"}

// read decodes variables as a module's arguments are.
func read(t *testing.T, text string) (o Options, err error) {
	t.Helper()
	parsed, err := yamlfile.ParseData("options", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	flags := map[string]*Flags{"api_server_args": &o.APIServerArgs, "controller_manager_args": &o.ControllerManagerArgs,
		"scheduler_args": &o.SchedulerArgs, "etcd_args": &o.EtcdArgs, "kubelet_args": &o.KubeletArgs, "kube_proxy_args": &o.KubeProxyArgs}
	for name, v := range parsed.(*value.Dict).All() {
		switch name {
		case "audit_policy":
			o.AuditPolicy = v.(*value.Dict)
		case "admission_config":
			o.AdmissionConfig = v.(*value.Dict)
		default:
			if err := flags[value.Text(name)].DecodeArg(v); err != nil {
				return o, err
			}
		}
	}
	return o, nil
}

func said(err error) (text string) {
	for _, finding := range diag.Split(err) {
		text += finding.Error() + "; " + diag.HintOf(finding) + "\n"
	}
	return text
}

const (
	someAudit = "audit_policy: {rules: [{level: Metadata}]}\n"
	rateLimit = "{name: EventRateLimit, configuration: {apiVersion: eventratelimit.admission.k8s.io/v1alpha1, kind: Configuration, limits: [{type: Server, qps: 5, burst: 9}]}}"
)

func admitting(plugins ...string) string {
	return "admission_config: {plugins: [" + strings.Join(plugins, ", ") + "]}\n"
}

func podSecurity(fields string) string {
	return "{name: PodSecurity, configuration: {apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration, " + fields + "}}"
}

func TestWhatIsRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"{}", ""},
		{someAudit + admitting(rateLimit, podSecurity("defaults: {enforce: restricted, enforce-version: v1.33}")), ""},
		{"audit_policy: {apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}", ""},
		{"audit_policy: {apiVersion: audit.k8s.io/v1beta1, rules: [{level: None}]}", "it must be audit.k8s.io/v1"},
		{"audit_policy: {omitStages: [RequestReceived]}", "has no rules"},
		{"audit_policy: {rules: [{level: All}]}", `Unsupported value: "All"`},
		{"audit_policy: {rules: [{level: None, user: [a]}]}", `unknown field "rules[0].user"`},
		{"audit_policy: {rules: [{Level: None}]}", `unknown field "rules[0].Level"`},
		{"audit_policy: {rules: {level: None}}", "cannot unmarshal"},
		{admitting("{name: PodSecurty, configuration: {}}"), `did you mean "PodSecurity"`},
		{admitting(rateLimit, rateLimit), "listed twice"},
		{admitting("{name: PodSecurity, path: a.yaml}"), "put its content under configuration"},
		{admitting("{name: ResourceQuota}"), "needs a mapping"},
		{admitting(podSecurity("defaults: {enforce: strict}")), `defaults.enforce: Invalid value: "strict": must be one of privileged, baseline, restricted`},
		{admitting(podSecurity("defaults: {enforced: baseline}")), `unknown field "defaults.enforced"`},
		{admitting(podSecurity("defaults: {warn-version: '1.33'}")), `defaults.warn-version: Invalid value: "1.33": must be "latest" or "v1.x"`},
		{admitting(podSecurity("exemptions: {namespaces: [Kube_System]}")), `exemptions.namespaces[0]: Invalid value: "Kube_System"`},
		{admitting(podSecurity("exemptions: {usernames: [a, a]}")), `exemptions.usernames[1]: Duplicate value: "a"`},
		{admitting("{name: PodSecurity, configuration: {kind: PodSecurityConfiguration}}"), "'apiVersion' is missing"},
		{admitting(strings.Replace(rateLimit, "qps: 5", "qps: 0", 1)), "above zero"},
		{admitting(strings.Replace(rateLimit, "Server", "Cluster", 1)), `limits[0].type is "Cluster"`},

		{"api_server_args: {event-ttl: 2h, profiling: false, v: 2, goaway-chance: 0.001, audit-log-path: '-'}", ""},
		{"api_server_args: [v=2]", "not a mapping"},
		{"api_server_args: {v=2: true}", "not the name of a flag"},
		{"api_server_args: {v: 2, --v: 3}", "given twice"},
		{"api_server_args: {v: }", "not one line of text"},
		{`kubelet_args: {root-dir: "a\nExecStartPost=b"}`, "not one line of text"},
		{"api_server_args: {event-tll: 2h}", "did you mean event-ttl"},
		{"scheduler_args: {event-ttl: 2h}", "the kube-scheduler of"},
		{"api_server_args: {--from-a-later-release: 2, --event-ttl: soon}", ""},
		{"api_server_args: {event-ttl: 60}", "a duration with a unit"},
		{"api_server_args: {profiling: 'no'}", "true or false"},
		{"api_server_args: {goaway-chance: some}", "give a number"},
		{"kubelet_args: {max-pods: [100, 1.5]}", "a whole number"},
		{"etcd_args: {quota-backend-bytes: 8Gi}", "a whole number"},
		{"etcd_args: {quota-backend-bytes: 8589934592, auto-compaction-retention: 1h}", ""},
		{"etcd_args: {--data-dir: /srv}", "cannot set data-dir"},
		{"kubelet_args: {node-ip: 192.0.2.1}", "set node_ip"},
		{"api_server_args: {enable-admission-plugins: 'NodeRestriction,AlwaysPullImage'}", "did you mean AlwaysPullImages"},
		{"api_server_args: {enable-admission-plugins: Priority, disable-admission-plugins: [Priority]}", "both enables and disables"},
		{"api_server_args: {audit-log-path: audit.log}", "not a file in a folder"},
		{"api_server_args: {audit-log-path: /audit.log}", "not a file in a folder"},
		{"api_server_args: {audit-policy-file: /a}", ""},
		{someAudit + "api_server_args: {audit-policy-file: /a}", "which audit_policy sets"},
		{admitting(rateLimit) + "api_server_args: {admission-control-config-file: /a}", "which admission_config sets"},
		{"kubelet_args: {feature-gates: A=true}", "which feature_gates sets"},
	} {
		o, err := read(t, c[0])
		if err == nil {
			err = o.Check(true)
		}
		if (err == nil) != (c[1] == "") || !strings.Contains(said(err), c[1]) {
			t.Errorf("%s: got %q, want %q", c[0], said(err), c[1])
		}
	}
}

func TestImpliedFlags(t *testing.T) {
	const admission = "admission-control-config-file=/etc/x/runner-admission.yaml"
	for _, c := range []struct{ options, elsewhere, want string }{
		{"{}", "enable-admission-plugins=A", ""},
		{someAudit, "", "audit-log-maxage=30 audit-log-maxbackup=10 audit-log-maxsize=100 audit-log-path=/log/audit.log audit-policy-file=/etc/x/runner-audit-policy.yaml"},
		{someAudit + "api_server_args: {audit-log-maxage: 7}", "--audit-log-path=- audit-log-maxsize=5", "audit-log-maxage=7 audit-log-maxbackup=10 audit-policy-file=/etc/x/runner-audit-policy.yaml"},
		{admitting(podSecurity("defaults: {}")), "", admission},
		{admitting(rateLimit), "enable-admission-plugins=B,A", admission + " enable-admission-plugins=A,B,EventRateLimit,NodeRestriction"},
		{"api_server_args: {enable-admission-plugins: [B, A]}", "", "enable-admission-plugins=A,B,NodeRestriction"},
		{"api_server_args: {enable-admission-plugins: A}", "disable-admission-plugins=NodeRestriction", "enable-admission-plugins=A"},
		{"api_server_args: {tls-sni-cert-key: [b, a], profiling: false}", "", "profiling=false tls-sni-cert-key=b tls-sni-cert-key=a"},
	} {
		o, err := read(t, c.options)
		var elsewhere Flags
		for word := range strings.FieldsSeq(c.elsewhere) {
			elsewhere = append(elsewhere, ParseFlag(word))
		}
		if got := fmt.Sprint(o.Flags(APIServer, testPlaces, elsewhere)); err != nil || got != "["+c.want+"]" {
			t.Errorf("%s: got %s (%v), want %s", c.options, got, err, c.want)
		}
		if got := o.Flags(Scheduler, testPlaces, nil); len(got) > 0 {
			t.Errorf("%s gives the scheduler %s", c.options, got)
		}
	}
}

func someText(random *rand.Rand) (text string) {
	pieces := []string{"a", " ", "=", "-", ",", `"`, "'", `\`, "$(x)", "%n", ": ", "#", "{{", "é", "no", "010", "*"}
	for range random.IntN(5) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func TestTheOrderOfFlagsDoesNotCountAndValuesStayAsTheyAre(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 1))
	for range 300 {
		names := []string{"v", "v-x", "a", "b-c", "z9"}[:1+random.IntN(5)]
		values := map[string]string{}
		var decoded [2]Flags
		for _, name := range names {
			values[name] = someText(random)
		}
		for i := range decoded {
			mapping := &value.Dict{}
			for _, at := range random.Perm(len(names)) {
				mapping.Set(names[at], values[names[at]])
			}
			if err := decoded[i].DecodeArg(mapping); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(decoded[0], decoded[1]) || len(decoded[0]) != len(names) {
			t.Fatalf("%q became %q and %q", values, decoded[0], decoded[1])
		}
		for _, flag := range decoded[0] {
			if again := ParseFlag("--" + flag.String()); again != flag || flag.Value != values[flag.Name] {
				t.Fatalf("%q became %q, then %q", values[flag.Name], flag, again)
			}
		}
	}
}

func TestAFileKeepsItsTextWhateverTheOrderOfKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 2))
	for range 200 {
		user := someText(random)
		one, err := Options{AuditPolicy: value.NewDict("rules", []any{value.NewDict("level", "None", "users", []any{user})})}.Files(testPlaces)
		other, otherErr := Options{AuditPolicy: value.NewDict("rules", []any{value.NewDict("users", []any{user}, "level", "None")}, "kind", "Policy")}.Files(testPlaces)
		if err != nil || otherErr != nil || len(one) != 1 || !reflect.DeepEqual(one, other) {
			t.Fatalf("got %q (%v) and %q (%v)", one, err, other, otherErr)
		}
		var policy struct {
			Kind  string
			Rules []struct{ Users []string }
		}
		if err := yaml.Unmarshal([]byte(one[testPlaces.AuditPolicy()]), &policy); err != nil || policy.Kind != "Policy" || policy.Rules[0].Users[0] != user {
			t.Fatalf("%q became %+v (%v)", user, policy, err)
		}
	}
}
