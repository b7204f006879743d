package rancher

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

var (
	agentKeys = strings.Fields(`server token token-file data-dir debug v vmodule log alsologtostderr node-name with-node-id
		node-label node-taint node-ip node-external-ip resolv-conf selinux lb-server-port protect-kernel-defaults
		container-runtime-endpoint pause-image snapshotter private-registry disable-default-registry-endpoint
		image-credential-provider-bin-dir image-credential-provider-config flannel-iface flannel-conf flannel-cni-conf
		kubelet-arg kube-proxy-arg rootless prefer-bundled-bin docker node-internal-dns node-external-dns default-runtime
		nonroot-devices image-service-endpoint airgap-extra-registry vpn-auth vpn-auth-file bind-address enable-pprof
		disable-apiserver-lb`)

	// equalAtJoin must be equal on all servers, or a join fails. The documentation asks the same of equalKeys' others.
	equalAtJoin = strings.Fields(`cluster-cidr service-cidr cluster-dns cluster-domain disable-cloud-controller
		disable-helm-controller disable-network-policy secrets-encryption secrets-encryption-provider embedded-registry
		flannel-backend flannel-ipv6-masq flannel-external-ip egress-selector-mode supervisor-metrics`)
	equalKeys = slices.Concat(equalAtJoin, []string{"agent-token", "disable-kube-proxy", "disable", "cni"})

	serverKeys = slices.Concat(equalKeys, strings.Fields(`cluster-init tls-san tls-san-security advertise-address advertise-port
		https-listen-port service-node-port-range write-kubeconfig write-kubeconfig-mode write-kubeconfig-group agent-token-file
		kube-apiserver-arg kube-controller-manager-arg kube-scheduler-arg kube-cloud-controller-manager-arg etcd-arg
		datastore-endpoint datastore-cafile datastore-certfile datastore-keyfile default-local-storage-path disable-scheduler
		disable-etcd disable-apiserver disable-controller-manager etcd-expose-metrics etcd-disable-snapshots etcd-snapshot-name
		etcd-snapshot-schedule-cron etcd-snapshot-retention etcd-snapshot-dir etcd-snapshot-compress etcd-s3 etcd-s3-endpoint
		etcd-s3-bucket etcd-s3-region etcd-s3-folder etcd-s3-access-key etcd-s3-secret-key etcd-s3-session-token
		servicelb-namespace ingress-controller enable-servicelb`))

	secretKeys = strings.Fields(`token agent-token etcd-s3-access-key etcd-s3-secret-key etcd-s3-session-token datastore-endpoint vpn-auth`)

	// argumentFor names the keys that only an argument may set, because decisions depend on them.
	argumentFor = map[string]string{
		"cluster-cidr": "cluster_cidr", "service-cidr": "service_cidr", "node-name": "node_name", "with-node-id": "node_name",
		"node-ip": "node_ip", "data-dir": "data_dir", "token": "cluster_token", "token-file": "cluster_token", "server": "api_endpoint",
		"secrets-encryption": "secrets_encryption", "embedded-registry": "embedded_registry",
		"disable-kube-proxy": "kube_proxy (in site.yaml, cilium_kube_proxy_replacement)",
	}

	// switchKeys are off unless they are set.
	switchKeys = strings.Fields(`secrets-encryption embedded-registry disable-network-policy disable-kube-proxy
		disable-cloud-controller disable-helm-controller flannel-ipv6-masq flannel-external-ip supervisor-metrics cluster-init
		disable-apiserver disable-controller-manager disable-scheduler`)

	keyShape = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
)

// isComponentArg reports whether a key's values are flags of a Kubernetes component.
func isComponentArg(key string) bool { return strings.HasSuffix(key, "-arg") }

// isList reports whether values from several places add up.
func isList(key string) bool {
	return isComponentArg(key) || slices.Contains([]string{"disable", "tls-san", "node-label", "node-taint"}, key)
}

// takesCommas reports whether "a,b" means two values.
func takesCommas(key string) bool {
	return slices.Contains([]string{"disable", "tls-san", "cluster-cidr", "service-cidr", "cluster-dns", "node-ip", "node-external-ip", "cni"}, key)
}

// checkKey judges one key of server_config or agent_config.
func (p product) checkKey(role cluster.Role, key string) error {
	where := string(role) + "_config"
	switch {
	case !keyShape.MatchString(key):
		return runner.Hint(fmt.Errorf("%s has the malformed key %q", where, key), "write keys as %s does, like kubelet-arg", p.name())
	case role == cluster.Agent && slices.Contains(serverKeys, key):
		return runner.Hint(fmt.Errorf("agent_config has %s, which is for servers only", key), "agents get it from their server; set it there")
	case argumentFor[key] != "":
		return runner.Hint(fmt.Errorf("%s cannot set %s", where, key), "use %s", argumentFor[key])
	case key == "cluster-init" || strings.HasPrefix(key, "cluster-reset"):
		return runner.Hint(fmt.Errorf("%s cannot set %s", where, key), "remove it: which server bootstraps the cluster is decided by asking all of them")
	case slices.Contains(p.lacks, key):
		return runner.Hint(fmt.Errorf("%s has %s, which %s does not have", where, key, p.name()), "remove it")
	case role == cluster.Agent && p.strictAgent && !slices.Contains(agentKeys, key):
		err := fmt.Errorf("agent_config has the unknown key %s, and an unknown key kills a %s agent", key, p.name())
		if near := diag.Nearest(key, agentKeys); near != "" {
			return runner.Hint(err, "did you mean %s?", near)
		}
		return runner.Hint(err, "a key of a newer release can go in a file of your own in %s.d", p.defaultConfigFile())
	}
	return nil
}

// likelyTypo returns the known key that an unknown one is near. The lists are not complete, so this only warns.
func likelyTypo(key string) string {
	known := slices.Concat(agentKeys, serverKeys)
	if slices.Contains(known, key) {
		return ""
	}
	return diag.Nearest(key, known)
}
