package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/value"
)

// rkeServices pairs RKE's services with our variables for their flags.
var rkeServices = [][2]string{{"kube-api", "api_server_args"}, {"kube-controller", "controller_manager_args"}, {"scheduler", "scheduler_args"},
	{"etcd", "etcd_args"}, {"kubelet", "kubelet_args"}, {"kubeproxy", "kube_proxy_args"}}

func (c *cluster) readServices(services field) {
	api, controller, kubelet := services.at("kube-api"), services.at("kube-controller"), services.at("kubelet")
	setText(c.vars, "cluster_cidr", controller.at("cluster_cidr").text())
	serviceRange, second := api.at("service_cluster_ip_range").text(), controller.at("service_cluster_ip_range")
	if text := second.text(); serviceRange != "" && text != serviceRange {
		second.omit("it differs from that of kube-api, which is used")
	}
	setText(c.vars, "service_cidr", cmp.Or(serviceRange, second.text()))
	c.configure("service-node-port-range", api.at("service_node_port_range").text())
	c.configure("cluster-domain", kubelet.at("cluster_domain").text())
	c.configure("cluster-dns", kubelet.at("cluster_dns_server").text())
	kubelet.at("fail_swap_on").is(true) // swap is turned off
	if api.at("secrets_encryption_config.enabled").is(false) {
		api.at("secrets_encryption_config.enabled").omit("RKE2 always encrypts Secrets")
	}
	api.at("secrets_encryption_config.custom_config").omit("RKE2 makes keys of its own")
	for _, pair := range rkeServices {
		c.readFlags(services.at(pair[0]), pair[1])
	}
	c.note("Preflight refuses a flag of extra_args that today's Kubernetes lacks, and an admission plugin that has a path in place of its configuration.")
	c.readAudit(api.at("audit_log"))
	c.readAdmission(api)
	c.readSnapshots(services.at("etcd"))
}

func (c *cluster) readFlags(service field, variable string) {
	for _, flag := range slices.Concat(service.at("extra_args").entries(), service.at("extra_args_array").entries()) {
		name := strings.TrimLeft(flag.key, "-")
		if why := ownedFlags[name]; why != "" {
			flag.omit(why)
		} else if several := flag.texts(); len(several) > 0 {
			inner(c.vars, variable).Set(name, several)
		} else if flag.Null() || flag.text() != "" || flag.Scalar == "" {
			inner(c.vars, variable).Set(name, flag.text())
		}
	}
	if variable == "kubelet_args" {
		service.at("extra_binds").omit("RKE2's kubelet runs on the host, and sees all its files")
		service.at("extra_env").omit("put it in /etc/default/rke2-server and rke2-agent")
	} else {
		service.at("extra_binds").omit("RKE2 has keys such as kube-apiserver-extra-mount for server_config; the files must be on the new hosts")
		service.at("extra_env").omit("RKE2 has keys such as kube-apiserver-extra-env for server_config")
	}
}

// ownedFlags name files on RKE's hosts for which we have a variable.
var ownedFlags = map[string]string{
	"audit-policy-file":             "put that file's content in audit_policy",
	"admission-control-config-file": "put that file's content in admission_config",
	"encryption-provider-config":    "RKE2 makes keys of its own",
}

// setFlag leaves one that extra_args has, which wins in RKE too.
func (c *cluster) setFlag(name string, v any) {
	if _, has := inner(c.vars, "api_server_args").Get(name); !has {
		inner(c.vars, "api_server_args").Set(name, v)
	}
}

// readAudit follows RKE, which keeps an audit log unless it is told not to.
func (c *cluster) readAudit(audit field) {
	if !audit.Null() && !audit.at("enabled").is(true) {
		audit.at("configuration").omit("the audit log is not enabled")
		return
	}
	configuration := audit.at("configuration")
	policy := configuration.at("policy").mapping()
	if policy == nil {
		policy = value.NewDict("rules", []any{value.NewDict("level", "Metadata")})
		c.note("audit_policy is RKE's default, which logs the metadata of every request.")
	}
	c.vars.Set("audit_policy", typed(policy, "audit.k8s.io/v1", "Policy"))
	for _, key := range []string{"max_age", "max_backup", "max_size"} {
		if limit := configuration.at(key).number(); limit != 0 {
			c.setFlag("audit-log-"+strings.ReplaceAll(key, "_", ""), limit)
		}
	}
	for _, key := range []string{"path", "format"} {
		if text := configuration.at(key).text(); text != "" {
			c.setFlag("audit-log-"+key, text)
		}
	}
}

// typed puts first the version and the kind, which RKE lets one leave out.
func typed(object *value.Dict, version, kind string) *value.Dict {
	whole := value.NewDict("apiVersion", version, "kind", kind)
	whole.Update(object)
	return whole
}

func (c *cluster) readAdmission(api field) {
	admission := typed(api.at("admission_configuration").mapping(), "apiserver.config.k8s.io/v1", "AdmissionConfiguration")
	listed, _ := admission.Get("plugins")
	// add leaves a plugin that admission_configuration has, and reports whether it added this one.
	add := func(name string, configuration *value.Dict) bool {
		if slices.ContainsFunc(asList(listed), func(plugin any) bool {
			fields, _ := plugin.(*value.Dict)
			other, _ := fields.Get("name")
			return other == name
		}) {
			return false
		}
		addTo(admission, "plugins", value.NewDict("name", name, "configuration", configuration))
		return true
	}
	const configuredTwice = "admission_configuration has this plugin too, and that one is used"
	if api.at("always_pull_images").is(true) {
		given, _ := inner(c.vars, "api_server_args").Get("enable-admission-plugins")
		inner(c.vars, "api_server_args").Set("enable-admission-plugins", append(asList(given), "AlwaysPullImages"))
	}
	if limit := api.at("event_rate_limit"); limit.at("enabled").is(true) {
		limits := cmp.Or(limit.at("configuration").mapping(), value.NewDict("limits", []any{value.NewDict("type", "Server", "qps", 5000, "burst", 20000)}))
		if !add("EventRateLimit", typed(limits, "eventratelimit.admission.k8s.io/v1alpha1", "Configuration")) {
			limit.at("configuration").omit(configuredTwice)
		}
	}
	switch security := api.at("pod_security_configuration"); security.text() {
	case "", "privileged":
	case "restricted":
		if !add("PodSecurity", typed(value.NewDict("defaults", value.NewDict("enforce", "restricted", "audit", "restricted", "warn", "restricted"),
			"exemptions", value.NewDict("namespaces", []any{"kube-system", "tigera-operator", "calico-system"})),
			"pod-security.admission.config.k8s.io/v1", "PodSecurityConfiguration")) {
			security.omit(configuredTwice)
		}
	default:
		security.omit("it is neither privileged nor restricted")
	}
	if _, has := admission.Get("plugins"); has {
		c.vars.Set("admission_config", admission)
	}
}

// readSnapshots sets the schedule that backup.yaml gives the servers.
func (c *cluster) readSnapshots(etcd field) {
	backup := etcd.at("backup_config")
	backup.at("s3backupconfig").omit("RKE2 has the keys etcd-s3, etcd-s3-bucket and so on for server_config; choose a folder that RKE does not use")
	if backup.at("enabled").is(false) || etcd.at("snapshot").is(false) && backup.Null() {
		c.vars.Set("snapshot_schedule", false)
		return
	}
	interval, every, keepFor := etcd.at("creation"), 12*time.Hour, time.Duration(0)
	if backup.Null() {
		every, keepFor = duration(interval, every), duration(etcd.at("retention"), 0)
	} else {
		interval = backup.at("interval_hours")
		every = time.Duration(cmp.Or(interval.number(), 12)) * time.Hour
		keepFor = every * time.Duration(cmp.Or(backup.at("retention").number(), 6))
	}
	if every <= 0 || every%time.Hour != 0 || 24*time.Hour%every != 0 {
		interval.omit("snapshot_every takes whole hours that divide a day")
	} else if !interval.Null() && interval.Text != "" {
		c.vars.Set("snapshot_every", hours(every))
	}
	if keepFor > 0 {
		c.vars.Set("snapshot_keep_for", hours(keepFor))
	}
	c.note("Snapshots of etcd get their schedule from backup.yaml.")
}

func duration(f field, otherwise time.Duration) time.Duration {
	d, err := time.ParseDuration(f.text())
	if err != nil {
		f.omit("it is no duration")
		return otherwise
	}
	return d
}

func hours(d time.Duration) string { return fmt.Sprintf("%gh", d.Hours()) }
