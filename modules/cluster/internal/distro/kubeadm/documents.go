package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

const (
	kubeadmAPI        = "kubeadm.k8s.io/v1beta4"
	controlPlaneTaint = kubeapi.ControlPlaneLabel
)

// merge lays over on top of base. Mappings are merged, lists named extraArgs are joined, a null
// removes a key, and anything else is replaced. Neither argument is altered.
func merge(base, over object) object {
	merged := object{}
	maps.Copy(merged, base)
	for key, v := range over {
		switch v := v.(type) {
		case nil:
			delete(merged, key)
		case object:
			below, _ := merged[key].(object)
			merged[key] = merge(below, v)
		case []any:
			if below, _ := merged[key].([]any); key == "extraArgs" {
				v = slices.Concat(below, v)
			}
			merged[key] = v
		default:
			merged[key] = v
		}
	}
	return merged
}

// extraArgs are the flags in a component's section of the ClusterConfiguration.
func extraArgs(section object) (flags controlplane.Flags) {
	for _, entry := range entries(section, "extraArgs") {
		flags = append(flags, controlplane.Flag{Name: fmt.Sprint(entry["name"]), Value: fmt.Sprint(entry["value"])})
	}
	return flags
}

func render(documents ...object) (string, error) {
	text, err := manifests.Encode(documents)
	return strings.TrimPrefix(text, "---\n"), err
}

func componentDocument(apiVersion, kind string, gates map[string]bool, overrides object) object {
	document := object{"apiVersion": apiVersion, "kind": kind}
	for gate, on := range gates {
		document = merge(document, object{"featureGates": object{gate: on}})
	}
	return merge(document, overrides)
}

// kubeletDocument is this node's own drop-in, which the kubelet lays over the cluster's configuration.
func (n *node) kubeletDocument() object {
	return componentDocument("kubelet.config.k8s.io/v1beta1", "KubeletConfiguration", n.args.FeatureGates, manifests.FieldsOf(n.args.KubeletConfig))
}

func (n *node) isServer() bool { return n.args.Role == cluster.Server }

func (n *node) nodeDocument(kind string) object {
	taints := append([]corev1.Taint{}, n.args.NodeTaints...) // without a list, kubeadm would taint every server
	if n.isServer() && !n.schedulable && !slices.ContainsFunc(taints, keepsPodsOff) {
		taints = append(taints, corev1.Taint{Key: controlPlaneTaint, Effect: corev1.TaintEffectNoSchedule})
	}
	// kubeadm gives up before we do, because it says more about why.
	timeout := (n.args.Timeout / 2).String()
	return object{"apiVersion": kubeadmAPI, "kind": kind,
		"nodeRegistration": object{
			"name": n.self.Name, "criSocket": criSocket, "taints": taints, "ignorePreflightErrors": n.args.IgnorePreflightErrors,
			"kubeletExtraArgs": []any{object{"name": "node-ip", "value": n.self.NodeIP()}},
		},
		"timeouts": object{"controlPlaneComponentHealthCheck": timeout, "discovery": timeout, "tlsBootstrap": timeout,
			"kubeletHealthCheck": min(n.args.Timeout/2, 2*time.Minute).String()},
	}
}

func (n *node) localAPIEndpoint() object {
	return object{"localAPIEndpoint": object{"advertiseAddress": n.self.Address().String()}}
}

// fixedDocument is the part of the ClusterConfiguration that cannot change.
func (n *node) fixedDocument() object {
	s := n.want.Cluster
	document := object{"apiVersion": kubeadmAPI, "kind": "ClusterConfiguration", "kubernetesVersion": n.version.String(),
		"controlPlaneEndpoint": s.Endpoint, "apiServer": object{"certSANs": s.TLSNames},
		"networking": object{"podSubnet": cluster.WithCommas(s.Pods), "serviceSubnet": cluster.WithCommas(s.Services)}}
	if n.isServer() && !s.KubeProxy {
		document["proxy"] = object{"disabled": true}
	}
	if len(s.FeatureGates) > 0 {
		flag := object{"extraArgs": []any{object{"name": "feature-gates", "value": installer.FeatureGates(s.FeatureGates)}}}
		document = merge(document, object{"apiServer": flag, "controllerManager": flag, "scheduler": flag})
	}
	// An agent's settings lack the overrides, but its pause image must come from the same repository.
	return merge(document, n.clusterOverrides())
}

func (n *node) clusterOverrides() object {
	if !n.isServer() && n.origin.source != nil {
		return n.origin.source.record.Cluster.ClusterConfig
	}
	return n.want.Cluster.ClusterConfig
}

// initDocuments has a token only if one is given; kubeadm would otherwise make one that lasts a day.
func (n *node) initDocuments(token *joinToken) []object {
	init := merge(n.nodeDocument("InitConfiguration"), n.localAPIEndpoint())
	if token != nil {
		init["bootstrapTokens"] = []any{object{"token": token.String(), "description": token.description, "ttl": token.life.String()}}
	}
	s := n.want.Cluster
	fields, _ := proxyFields(n.args.KubeProxyArgs) // Validate has checked them
	return []object{init, n.clusterDocument(),
		componentDocument("kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration", s.FeatureGates, withFields(s.KubeProxyConfig, fields))}
}

func (n *node) joinDocument(token *joinToken, caHash string) object {
	join := n.nodeDocument("JoinConfiguration")
	join["discovery"] = object{"bootstrapToken": object{
		"apiServerEndpoint": n.want.Cluster.Endpoint, "token": token.String(), "caCertHashes": []string{caHash}}}
	if n.isServer() {
		join["controlPlane"] = n.localAPIEndpoint()
	}
	return join
}

var pauseImagePattern = regexp.MustCompile(`(?m)^\S+/pause:\S+$`)

// askKubeadm has kubeadm judge the settings, and name the pause image. Unlike init and the
// kubelet, its validate does not pass over an unknown field.
func (n *node) askKubeadm(ctx context.Context, h runner.Reader) (pauseImage string, err error) {
	documents, err := render(append(n.initDocuments(nil), n.kubeletDocument())...)
	if err != nil {
		return "", err
	}
	command := func(args ...string) runner.Command {
		return runner.Command{Script: `cat | "$@" --config /dev/stdin`, Args: append([]string{binDir + "/kubeadm", "config"}, args...),
			Stdin: strings.NewReader(documents)}
	}
	results, err := h.ReadAll(ctx, command("validate"), command("images", "list"))
	if err != nil {
		return "", err
	}
	for _, result := range results {
		if result.Exit != 0 {
			return "", runner.Hint(fmt.Errorf("kubeadm rejects the configuration: %s", withoutTraceAdvice(result.Stderr)),
				"check kubelet_config, kube_proxy_config, kubeadm_cluster_config and the ranges")
		}
	}
	if pauseImage = pauseImagePattern.FindString(results[1].Stdout); pauseImage == "" {
		return "", errors.New("kubeadm config images list names no pause image")
	}
	return pauseImage, nil
}

func withoutTraceAdvice(output string) string {
	output, _, _ = strings.Cut(output, "To see the stack trace")
	return strings.TrimSpace(output)
}
