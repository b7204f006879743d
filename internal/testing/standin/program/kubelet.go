package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const leasesPath = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"

type metadata struct {
	Name, Namespace, UID, DeletionTimestamp string
}

// kubelet simulates one: it keeps a Node, its Lease and the status of its pods.
type kubelet struct {
	*node
	api        *client
	builtinCNI bool
	mu         sync.Mutex
	pods       map[string]pod // those not running yet, by UID
}

// startKubelet returns once the Node is registered.
func startKubelet(ctx context.Context, n *node, api, authority string, granted grant) (*kubelet, error) {
	if err := errors.Join(save(n.path("agent", "server-ca.crt"), authority), granted.Identity.save(n.path("agent", "client-kubelet"))); err != nil {
		return nil, err
	}
	k := &kubelet{node: n, api: newClient(api, authority, granted.Identity), builtinCNI: granted.BuiltinCNI, pods: map[string]pod{}}
	var refused error
	if err := retry(ctx, "to register the node", func() error {
		err := k.register(ctx)
		if hasStatus(err, http.StatusUnprocessableEntity) {
			refused = err
			return nil
		}
		return err
	}); err != nil || refused != nil {
		return nil, errors.Join(err, refused)
	}
	go watch(ctx, k.api, "/api/v1/pods?watch=1&fieldSelector="+url.QueryEscape("spec.nodeName="+n.name),
		func(event string, p pod) error { return k.podChanged(ctx, event, p) })
	go k.heartbeat(ctx)
	return k, nil
}

func (k *kubelet) nodePath() string { return "/api/v1/nodes/" + k.name }

func (k *kubelet) register(ctx context.Context) error {
	labels := object{"kubernetes.io/hostname": k.name, "kubernetes.io/os": "linux", "kubernetes.io/arch": k.Arch}
	for _, label := range k.config["node-label"] {
		key, value, _ := strings.Cut(label, "=")
		labels[key] = value
	}
	var taints []object
	for _, taint := range k.config["node-taint"] {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		taints = append(taints, object{"key": key, "value": value, "effect": effect})
	}
	// Labels and taints count at the first registration only.
	err := k.api.call(ctx, http.MethodPost, "/api/v1/nodes",
		object{"metadata": object{"name": k.name, "labels": labels}, "spec": object{"taints": taints}}, nil)
	if err != nil && !hasStatus(err, http.StatusConflict) {
		return err
	}
	return errors.Join(k.annotate(ctx), k.reportStatus(ctx), k.renewLease(ctx))
}

func (k *kubelet) networkReady() bool {
	configs, _ := filepath.Glob("/etc/cni/net.d/*.conf*") // the pattern is valid
	return k.builtinCNI || len(configs) > 0
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func (k *kubelet) reportStatus(ctx context.Context) error {
	ready := object{"type": "Ready", "status": "True", "reason": "KubeletReady", "message": "simulated kubelet", "lastHeartbeatTime": now()}
	if !k.networkReady() {
		ready["status"], ready["reason"] = "False", "KubeletNotReady"
		ready["message"] = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized"
	}
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return err
	}
	resources := object{"cpu": "4", "memory": "8Gi", "pods": "110", "ephemeral-storage": "50Gi"}
	return k.api.call(ctx, http.MethodPatch, k.nodePath()+"/status", object{"status": object{
		"conditions": []object{ready}, "capacity": resources, "allocatable": resources,
		"addresses": []object{{"type": "InternalIP", "address": k.address}, {"type": "Hostname", "address": k.name}},
		"nodeInfo": object{"kubeletVersion": k.Version, "operatingSystem": "linux", "architecture": k.Arch,
			"containerRuntimeVersion": "stand-in://0", "bootID": strings.TrimSpace(string(bootID))},
	}}, nil)
}

func (k *kubelet) renewLease(ctx context.Context) error {
	lease := object{"metadata": object{"name": k.name}, "spec": object{"holderIdentity": k.name, "leaseDurationSeconds": 40,
		"renewTime": time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")}}
	err := k.api.call(ctx, http.MethodPatch, leasesPath+"/"+k.name, lease, nil)
	if hasStatus(err, http.StatusNotFound) {
		err = k.api.call(ctx, http.MethodPost, leasesPath, lease, nil)
	}
	return err
}

func (k *kubelet) heartbeat(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Second):
		}
		if err := errors.Join(k.renewLease(ctx), k.correctStatus(ctx), k.startWaitingPods(ctx)); err != nil && ctx.Err() == nil {
			log.Printf("Heartbeat failed: %v", err)
		}
	}
}

// correctStatus writes only when the Node is wrong, as after the controller gave up on it.
func (k *kubelet) correctStatus(ctx context.Context) error {
	var seen struct {
		Status struct{ Conditions conditions }
	}
	if err := k.api.call(ctx, http.MethodGet, k.nodePath(), nil, &seen); err != nil {
		return fmt.Errorf("read the Node: %w", err)
	}
	if status := seen.Status.Conditions.ready(); status != "Unknown" && (status == "True") == k.networkReady() {
		return nil
	}
	return k.reportStatus(ctx)
}

type conditions []struct{ Type, Status string }

func (c conditions) ready() string {
	for _, condition := range c {
		if condition.Type == "Ready" {
			return condition.Status
		}
	}
	return "Unknown"
}
