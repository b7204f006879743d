package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// kubeadm's kube-proxy has a configuration file, beside which it ignores flags. So each flag
// becomes a field of that file.
var proxyFlags = map[string]string{
	"proxy-mode": "mode", "v": "logging.verbosity", "profiling": "enableProfiling", "oom-score-adj": "oomScoreAdj",
	"metrics-bind-address": "metricsBindAddress", "healthz-bind-address": "healthzBindAddress",
	"nodeport-addresses": "nodePortAddresses", "masquerade-all": "iptables.masqueradeAll",
	"iptables-localhost-nodeports": "iptables.localhostNodePorts",
	"iptables-sync-period":         "iptables.syncPeriod", "iptables-min-sync-period": "iptables.minSyncPeriod",
	"ipvs-scheduler": "ipvs.scheduler", "ipvs-strict-arp": "ipvs.strictARP", "ipvs-exclude-cidrs": "ipvs.excludeCIDRs",
	"ipvs-sync-period": "ipvs.syncPeriod", "ipvs-min-sync-period": "ipvs.minSyncPeriod",
	"ipvs-tcp-timeout": "ipvs.tcpTimeout", "ipvs-tcpfin-timeout": "ipvs.tcpFinTimeout", "ipvs-udp-timeout": "ipvs.udpTimeout",
	"conntrack-max-per-core": "conntrack.maxPerCore", "conntrack-min": "conntrack.min",
	"conntrack-tcp-be-liberal":          "conntrack.tcpBeLiberal",
	"conntrack-tcp-timeout-established": "conntrack.tcpEstablishedTimeout", "conntrack-tcp-timeout-close-wait": "conntrack.tcpCloseWaitTimeout",
	"conntrack-udp-timeout": "conntrack.udpTimeout", "conntrack-udp-timeout-stream": "conntrack.udpStreamTimeout",
}

// proxyValue is a flag's value as its field takes it.
func proxyValue(flag controlplane.Flag) (any, error) {
	switch flag.Name {
	case "nodeport-addresses", "ipvs-exclude-cidrs":
		return strings.Split(flag.Value, ","), nil
	case "proxy-mode":
		if !slices.Contains([]string{"iptables", "ipvs", "nftables"}, flag.Value) {
			return nil, errors.New("it must be iptables, ipvs or nftables")
		}
	case "metrics-bind-address", "healthz-bind-address":
		if _, err := netip.ParseAddr(flag.Value); err != nil {
			_, err = netip.ParseAddrPort(flag.Value)
			return flag.Value, err
		}
	}
	return controlplane.KubeProxy.Value(flag)
}

// proxyFields is the values of flags by their fields' dotted paths.
func proxyFields(flags controlplane.Flags) (object, error) {
	fields := object{}
	for _, flag := range flags {
		field, known := proxyFlags[flag.Name]
		if !known {
			return nil, runner.Hint(fmt.Errorf("kube_proxy_args has %s, which cannot be given to the kube-proxy of kubeadm", flag.Name),
				"use kube_proxy_config, or one of: %s", strings.Join(slices.Sorted(maps.Keys(proxyFlags)), ", "))
		}
		parsed, err := proxyValue(flag)
		if err != nil {
			return nil, fmt.Errorf("kube_proxy_args: %s: %w", flag.Name, err)
		}
		if earlier, isList := fields[field].([]string); isList {
			parsed = append(earlier, parsed.([]string)...)
		}
		fields[field] = parsed
	}
	return fields, nil
}

func withFields(document, fields object) object {
	for field, v := range fields {
		document = merge(document, nest(v, strings.Split(field, ".")...))
	}
	return document
}

// proxyRecord is a ConfigMap that lists the fields which flags have set, to put them back when a
// flag goes. kubeadm's upgrade would drop such a note from kube-proxy's own ConfigMap.
const (
	proxyRecord    = "runner-kube-proxy-args"
	proxyConfigKey = "config.conf"
)

// proxyConfig gives each recorded field the value that the cluster was bootstrapped with, unless it is wanted otherwise.
func proxyConfig(text string, recorded []string, initial, wanted object) (before, after string, err error) {
	var have object
	if err := yaml.Unmarshal([]byte(text), &have); err != nil {
		return "", "", fmt.Errorf("read the ConfigMap kube-proxy: %w", err)
	}
	fields := object{}
	for _, field := range recorded {
		keys := strings.Split(field, ".")
		fields[field] = dig(initial, keys[:len(keys)-1]...)[keys[len(keys)-1]]
	}
	maps.Copy(fields, wanted)
	before, err = render(have)
	after, afterErr := render(withFields(have, fields))
	return before, after, errors.Join(err, afterErr)
}

// planKubeProxy is for the whole cluster, so the first server to get here leaves nothing for the others.
// It is planned again when its time comes: an upgrade or another server may have written the ConfigMap since.
func (n *node) planKubeProxy(ctx context.Context, api *kubeapi.Client) ([]runner.Change, error) {
	changes, err := n.proxyChanges(ctx, api)
	for i := range changes {
		changes[i].Apply = func(ctx context.Context, h runner.Writer) error {
			type proxyTurn struct{ sync.Mutex }
			turn := runner.State[proxyTurn](h.Reader)
			turn.Lock()
			defer turn.Unlock()
			return steps.Later("", func(ctx context.Context, _ runner.Reader) ([]runner.Change, error) { return n.proxyChanges(ctx, api) }).Apply(ctx, h)
		}
	}
	return changes, err
}

func (n *node) proxyChanges(ctx context.Context, api *kubeapi.Client) ([]runner.Change, error) {
	if !n.isServer() || !n.want.Cluster.KubeProxy {
		return nil, nil
	}
	wanted, _ := proxyFields(n.args.KubeProxyArgs) // Validate has checked them
	configMaps := api.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	record, err := api.ConfigMap(ctx, proxyRecord)
	switch {
	case err != nil || record == nil && len(wanted) == 0:
		return nil, err
	case record == nil:
		record = &corev1.ConfigMap{}
	case record.Data["format"] != "1":
		return nil, runner.Hint(fmt.Errorf("the ConfigMap %s has a format that this runner does not know", proxyRecord), "use the newer runner that wrote it")
	}
	stored, err := configMaps.Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil {
		return nil, kubeapi.Explain(err, "read the ConfigMap kube-proxy")
	}
	recorded, fields := strings.Fields(record.Data["fields"]), slices.Sorted(maps.Keys(wanted))
	before, after, err := proxyConfig(stored.Data[proxyConfigKey], recorded, n.want.Cluster.KubeProxyConfig, wanted)
	restarts := before != after || record.Data["restart_due"] == "true"
	if err != nil || !restarts && slices.Equal(recorded, fields) {
		return nil, err
	}
	if !restarts {
		return []runner.Change{{Summary: "record the flags of kube-proxy", Apply: func(ctx context.Context, _ runner.Writer) error {
			return recordProxyFields(ctx, api, fields, false)
		}}}, nil
	}
	return []runner.Change{{Summary: "restart kube-proxy with changed flags, node by node", Before: before, After: after,
		Apply: func(ctx context.Context, _ runner.Writer) error {
			if err := recordProxyFields(ctx, api, lists.Union(recorded, fields), true); err != nil {
				return err
			}
			stored.Data[proxyConfigKey] = after
			if _, err := configMaps.Update(ctx, stored, metav1.UpdateOptions{FieldManager: kubeapi.FieldManager}); err != nil {
				return kubeapi.Explain(err, "update the ConfigMap kube-proxy")
			}
			if err := n.restartKubeProxy(ctx, api); err != nil {
				return err
			}
			return recordProxyFields(ctx, api, fields, false)
		}}}, nil
}

func (n *node) restartKubeProxy(ctx context.Context, api *kubeapi.Client) error {
	set := manifests.Workload("DaemonSet", metav1.NamespaceSystem, "kube-proxy")
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`, time.Now().Format(time.RFC3339Nano))
	if _, err := api.AppsV1().DaemonSets(set.Namespace).Patch(ctx, set.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kubeapi.FieldManager}); err != nil {
		return kubeapi.Explain(err, "restart kube-proxy")
	}
	return manifests.Await(ctx, api, n.args.Timeout, "kube-proxy", manifests.RolledOut, set)
}

func recordProxyFields(ctx context.Context, api *kubeapi.Client, fields []string, restartDue bool) error {
	if len(fields) == 0 {
		return api.SetConfigMap(ctx, proxyRecord, nil, nil)
	}
	return api.SetConfigMap(ctx, proxyRecord, nil, map[string]string{"format": "1", "fields": strings.Join(fields, " "), "restart_due": strconv.FormatBool(restartDue)})
}
