package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// The stand-in keeps its own key lists and parser, so that it can disagree with the product's.
var (
	agentKeys = strings.Fields(`config server token token-file data-dir debug v vmodule log alsologtostderr node-name
		with-node-id node-label node-taint node-ip node-external-ip resolv-conf selinux lb-server-port
		protect-kernel-defaults container-runtime-endpoint pause-image snapshotter private-registry
		disable-default-registry-endpoint image-credential-provider-bin-dir image-credential-provider-config
		flannel-iface flannel-conf flannel-cni-conf kubelet-arg kube-proxy-arg rootless prefer-bundled-bin docker
		node-internal-dns node-external-dns default-runtime nonroot-devices image-service-endpoint bind-address`)
	serverKeys = strings.Fields(`cluster-init cluster-cidr service-cidr cluster-dns cluster-domain tls-san disable
		agent-token write-kubeconfig-mode secrets-encryption embedded-registry flannel-backend disable-network-policy
		disable-kube-proxy disable-cloud-controller disable-helm-controller egress-selector-mode kube-apiserver-arg
		kube-controller-manager-arg kube-scheduler-arg etcd-snapshot-retention etcd-snapshot-schedule-cron
		etcd-s3 cluster-reset cluster-reset-restore-path etcd-arg disable-etcd disable-apiserver disable-controller-manager disable-scheduler`)
	k3sOnlyKeys = strings.Fields(`cluster-init flannel-backend flannel-iface flannel-conf flannel-cni-conf
		disable-network-policy disable-helm-controller docker rootless prefer-bundled-bin secrets-encryption`)
	rke2ServerKeys = []string{"cni", "ingress-controller", "enable-servicelb", "audit-policy-file", "pod-security-admission-config-file"}
	switches       = strings.Fields(`cluster-init secrets-encryption embedded-registry disable-network-policy
		disable-kube-proxy disable-cloud-controller disable-helm-controller debug selinux etcd-s3 cluster-reset
		disable-etcd disable-apiserver disable-controller-manager disable-scheduler`)
)

// config is every value given for each flag, in order.
type config map[string][]string

func (c config) text(key, otherwise string) string {
	if values := c[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return otherwise
}

func (c config) on(key string) bool { return c.text(key, "false") == "true" }

// items is for the flags that also take comma-separated values.
func (c config) items(key string, otherwise ...string) []string {
	if len(c[key]) == 0 {
		return otherwise
	}
	return strings.Split(strings.Join(c[key], ","), ",")
}

func (p product) accepts(role, key string) bool {
	if !p.isK3s() && slices.Contains(k3sOnlyKeys, key) {
		return false
	}
	return slices.Contains(agentKeys, key) ||
		role == "server" && (slices.Contains(serverKeys, key) || !p.isK3s() && slices.Contains(rke2ServerKeys, key))
}

func loadConfig(p product, role string, args []string, getenv func(string) string) (config, error) {
	flags, err := parseFlags(p, role, args)
	if err != nil {
		return nil, err
	}
	prefix := strings.ToUpper(p.Product) + "_"
	path := getenv(prefix + "CONFIG_FILE")
	if path == "" {
		path = flags.text("config", p.configDir()+"/config.yaml")
	}
	settings, err := readConfigFiles(path)
	if err != nil {
		return nil, err
	}
	for key := range settings {
		switch {
		case p.accepts(role, key):
		case p.isK3s() && role == "agent":
			return nil, fmt.Errorf("flag provided but not defined: -%s", key)
		default:
			log.Printf("Unknown flag --%s found in config.yaml, skipping", key)
			delete(settings, key)
		}
	}
	for key, values := range flags {
		settings[key] = append(settings[key], values...)
	}
	for variable, key := range map[string]string{"URL": "server", "TOKEN": "token", "TOKEN_FILE": "token-file",
		"NODE_NAME": "node-name", "CLUSTER_INIT": "cluster-init", "DATA_DIR": "data-dir"} {
		if value := getenv(prefix + variable); value != "" && settings[key] == nil {
			settings[key] = []string{value}
		}
	}
	if file := settings.text("token-file", ""); file != "" {
		token, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		settings["token"] = []string{strings.TrimSpace(string(token))}
	}
	return settings, nil
}

func parseFlags(p product, role string, args []string) (config, error) {
	flags := config{}
	for i := 0; i < len(args); i++ {
		key, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch {
		case !p.accepts(role, key):
			return nil, fmt.Errorf("flag provided but not defined: -%s", key)
		case hasValue:
		case slices.Contains(switches, key):
			value = "true"
		case i+1 == len(args):
			return nil, fmt.Errorf("flag needs an argument: -%s", key)
		default:
			i++
			value = args[i]
		}
		flags[key] = append(flags[key], value)
	}
	return flags, nil
}

func readConfigFiles(main string) (config, error) {
	paths := []string{main}
	entries, err := os.ReadDir(main + ".d")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if extension := strings.ToLower(filepath.Ext(entry.Name())); !entry.IsDir() && (extension == ".yaml" || extension == ".yml") {
			paths = append(paths, filepath.Join(main+".d", entry.Name()))
		}
	}
	settings := config{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		var document yaml.Node
		if err := yaml.Unmarshal(data, &document); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if len(document.Content) == 0 {
			continue
		}
		pairs := document.Content[0].Content
		for i := 0; i+1 < len(pairs); i += 2 {
			key, appends := strings.CutSuffix(pairs[i].Value, "+")
			if !appends {
				settings[key] = nil
			}
			items := []*yaml.Node{pairs[i+1]}
			if items[0].Kind == yaml.SequenceNode {
				items = items[0].Content
			}
			for _, item := range items {
				settings[key] = append(settings[key], flagValue(item))
			}
		}
	}
	return settings, nil
}

// flagValue reads a scalar as YAML 1.1 does, so that a missing quote shows.
func flagValue(scalar *yaml.Node) string {
	if scalar.Style != 0 {
		return scalar.Value
	}
	switch strings.ToLower(scalar.Value) {
	case "yes", "on", "y":
		return "true"
	case "no", "off", "n":
		return "false"
	}
	var value any
	if err := scalar.Decode(&value); err != nil {
		return scalar.Value
	}
	return fmt.Sprint(value)
}
