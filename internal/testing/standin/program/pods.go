package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"
)

type container struct {
	Name, Image string
	Env         []struct{ Name, Value string }
}

type pod struct {
	Metadata metadata
	Spec     struct {
		HostNetwork                bool
		InitContainers, Containers []container
	}
	Status struct {
		Conditions conditions
	}
}

func (p pod) path() string {
	return "/api/v1/namespaces/" + p.Metadata.Namespace + "/pods/" + p.Metadata.Name
}

func (k *kubelet) podChanged(ctx context.Context, event string, p pod) error {
	k.mu.Lock()
	delete(k.pods, p.Metadata.UID)
	waiting := event != "DELETED" && p.Metadata.DeletionTimestamp == "" && p.Status.Conditions.ready() != "True"
	if waiting {
		k.pods[p.Metadata.UID] = p
	}
	k.mu.Unlock()
	if waiting {
		return k.startWaitingPods(ctx)
	}
	if event != "DELETED" && p.Metadata.DeletionTimestamp != "" {
		return ignoreGone(k.api.call(ctx, http.MethodDelete, p.path(),
			object{"gracePeriodSeconds": 0, "preconditions": object{"uid": p.Metadata.UID}}, nil))
	}
	if event == "ADDED" {
		// A pod that was running before this node was rebuilt starts again.
		return k.installCNI(ctx, p)
	}
	return nil
}

func ignoreGone(err error) error {
	if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusConflict) {
		return nil
	}
	return err
}

func (k *kubelet) startWaitingPods(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	// Pods on the host's network go first: one of them may bring the CNI for the others.
	for _, hostNetwork := range []bool{true, false} {
		for uid, p := range k.pods {
			if p.Spec.HostNetwork != hostNetwork || !hostNetwork && !k.networkReady() || !reachesItsAPI(p) {
				continue
			}
			if err := errors.Join(k.installCNI(ctx, p), k.reportRunning(ctx, p)); err != nil {
				return err
			}
			delete(k.pods, uid)
		}
	}
	return nil
}

// reachesItsAPI keeps a pod from starting when it is told of an API address that this node cannot reach.
func reachesItsAPI(p pod) bool {
	env := map[string]string{}
	for _, variable := range p.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	if env["KUBERNETES_SERVICE_HOST"] == "" {
		return true
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(env["KUBERNETES_SERVICE_HOST"], env["KUBERNETES_SERVICE_PORT"]), 2*time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// installCNI does the one thing of a CNI's agent that a kubelet notices.
func (k *kubelet) installCNI(ctx context.Context, p pod) error {
	file := map[string]string{"cilium-agent": "05-cilium.conflist", "calico-node": "10-calico.conflist"}[p.Spec.Containers[0].Name]
	if file == "" || k.networkReady() {
		return nil
	}
	if err := save("/etc/cni/net.d/"+file, `{"cniVersion": "1.0.0", "name": "stand-in", "plugins": []}`+"\n"); err != nil {
		return err
	}
	return k.reportStatus(ctx)
}

func (k *kubelet) reportRunning(ctx context.Context, p pod) error {
	statuses := func(containers []container, state object) (all []object) {
		for _, c := range containers {
			all = append(all, object{"name": c.Name, "image": c.Image, "imageID": "", "ready": true, "restartCount": 0, "state": state})
		}
		return all
	}
	var met []object
	for _, condition := range []string{"Initialized", "ContainersReady", "Ready"} {
		met = append(met, object{"type": condition, "status": "True", "lastTransitionTime": now()})
	}
	status := object{"phase": "Running", "message": "simulated", "hostIP": k.address, "startTime": now(), "conditions": met,
		"containerStatuses":     statuses(p.Spec.Containers, object{"running": object{"startedAt": now()}}),
		"initContainerStatuses": statuses(p.Spec.InitContainers, object{"terminated": object{"exitCode": 0, "reason": "Completed"}})}
	if p.Spec.HostNetwork {
		status["podIP"] = k.address
	}
	return ignoreGone(k.api.call(ctx, http.MethodPatch, p.path()+"/status", object{"status": status}, nil))
}
