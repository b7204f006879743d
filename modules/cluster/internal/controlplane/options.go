// Package controlplane turns the options that every distribution shares into each component's
// flags and files, and refuses those that would keep a component from starting.
package controlplane

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// Options are for embedding in an install module's arguments.
type Options struct {
	AuditPolicy           *runner.Dict `var:"audit_policy" doc:"An audit Policy (audit.k8s.io/v1). It turns the API server's audit log on."`
	AdmissionConfig       *runner.Dict `var:"admission_config" doc:"An AdmissionConfiguration (apiserver.config.k8s.io/v1), with each plugin's configuration in place."`
	APIServerArgs         Flags        `var:"api_server_args" doc:"More flags for the API server, as a mapping of names to values. A list repeats the flag."`
	ControllerManagerArgs Flags        `var:"controller_manager_args" doc:"More flags for the controller manager."`
	SchedulerArgs         Flags        `var:"scheduler_args" doc:"More flags for the scheduler."`
	EtcdArgs              Flags        `var:"etcd_args" doc:"More flags for etcd."`
	KubeletArgs           Flags        `var:"kubelet_args" doc:"More flags for the kubelet."`
	KubeProxyArgs         Flags        `var:"kube_proxy_args" doc:"More flags for kube-proxy."`
}

// The flags that name a file.
const (
	AuditPolicyFlag = "audit-policy-file"
	AuditLogFlag    = "audit-log-path"
	AdmissionFlag   = "admission-control-config-file"
)

const (
	enablePlugins  = "enable-admission-plugins"
	disablePlugins = "disable-admission-plugins"
)

// Given is the flags as the user wrote them.
func (o Options) Given(c Component) Flags {
	return map[Component]Flags{APIServer: o.APIServerArgs, ControllerManager: o.ControllerManagerArgs, Scheduler: o.SchedulerArgs,
		Etcd: o.EtcdArgs, Kubelet: o.KubeletArgs, KubeProxy: o.KubeProxyArgs}[c]
}

// Check reports all that is wrong. hasGates means that feature_gates is set.
func (o Options) Check(hasGates bool) error {
	findings := []error{checkAuditPolicy(o.AuditPolicy), checkAdmission(o.AdmissionConfig)}
	conflict := func(c Component, flag, variable string, set bool) {
		if set && o.Given(c).Has(flag) {
			findings = append(findings, runner.Hint(fmt.Errorf("%s has %s, which %s sets", c.Variable(), flag, variable), "leave one of them out"))
		}
	}
	for _, c := range Components() {
		findings = append(findings, c.check(o.Given(c)))
		conflict(c, "feature-gates", "feature_gates", hasGates && c != Etcd)
	}
	conflict(APIServer, AuditPolicyFlag, "audit_policy", o.AuditPolicy.Len() > 0)
	conflict(APIServer, AdmissionFlag, "admission_config", o.AdmissionConfig.Len() > 0)
	for _, name := range o.APIServerArgs.Items(enablePlugins) {
		if slices.Contains(o.APIServerArgs.Items(disablePlugins), name) {
			findings = append(findings, runner.Hint(fmt.Errorf("api_server_args both enables and disables the plugin %s", name), "leave one of them out"))
		}
	}
	if log := o.APIServerArgs.Last(AuditLogFlag); log != "" && log != "-" && (!path.IsAbs(log) || path.Dir(log) == "/" || strings.HasSuffix(log, "/")) {
		findings = append(findings, runner.Hint(fmt.Errorf("%s %q is not a file in a folder", AuditLogFlag, log), "write it like /var/log/audit/kubernetes.log, or - for standard output"))
	}
	return errors.Join(findings...)
}

// Places is where a distribution keeps the API server's files.
type Places struct{ Dir, AuditLog string }

// AuditPolicy is the path of that file.
func (p Places) AuditPolicy() string { return p.Dir + "/runner-audit-policy.yaml" }

// Admission is the path of that file.
func (p Places) Admission() string { return p.Dir + "/runner-admission.yaml" }

// Paths lists every file that options can have.
func (p Places) Paths() []string { return []string{p.AuditPolicy(), p.Admission()} }

// Files is the text of the API server's files, by path.
func (o Options) Files(at Places) (map[string]string, error) {
	files := map[string]string{}
	for file, d := range map[string]document{at.AuditPolicy(): auditDocument(o.AuditPolicy), at.Admission(): admissionDocument(o.AdmissionConfig)} {
		if d.fields.Len() == 0 {
			continue
		}
		var err error
		if files[file], err = d.text(); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Flags is all that a component gets: the given flags and those that the files imply. elsewhere is
// what it has from other settings, to which our defaults yield.
func (o Options) Flags(c Component, at Places, elsewhere Flags) Flags {
	flags := slices.Clone(o.Given(c))
	if c != APIServer {
		return flags
	}
	if o.AuditPolicy.Len() > 0 {
		flags = append(flags, Flag{Name: AuditPolicyFlag, Value: at.AuditPolicy()})
		for _, fallback := range []Flag{{Name: AuditLogFlag, Value: at.AuditLog}, {Name: "audit-log-maxage", Value: "30"},
			{Name: "audit-log-maxbackup", Value: "10"}, {Name: "audit-log-maxsize", Value: "100"}} {
			if !flags.Has(fallback.Name) && !elsewhere.Has(fallback.Name) {
				flags = append(flags, fallback)
			}
		}
	}
	if o.AdmissionConfig.Len() > 0 {
		flags = append(flags, Flag{Name: AdmissionFlag, Value: at.Admission()})
	}
	flags = withPlugins(flags, elsewhere, pluginsToEnable(o.AdmissionConfig))
	slices.SortStableFunc(flags, func(a, b Flag) int { return cmp.Compare(a.Name, b.Name) })
	return flags
}

// withPlugins keeps NodeRestriction on. Every distribution enables it with this very flag, so
// naming another plugin would turn it off.
func withPlugins(flags, elsewhere Flags, configured []string) Flags {
	if !flags.Has(enablePlugins) && len(configured) == 0 {
		return flags
	}
	all := slices.Concat(flags, elsewhere)
	disabled := all.Items(disablePlugins)
	implied := slices.DeleteFunc(append(configured, "NodeRestriction"), func(name string) bool { return slices.Contains(disabled, name) })
	plugins := slices.Compact(slices.Sorted(slices.Values(append(all.Items(enablePlugins), implied...))))
	return append(slices.DeleteFunc(flags, func(f Flag) bool { return f.Name == enablePlugins }), Flag{Name: enablePlugins, Value: strings.Join(plugins, ",")})
}
