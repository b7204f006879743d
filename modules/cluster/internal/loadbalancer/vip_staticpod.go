package loadbalancer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const staticPodHeading = "# Written by runner, format 1. Changes here are overwritten.\n"

// staticServer is what decides a server's static pod. The zero value is a blank host.
type staticServer struct {
	// pod is nil without the file.
	pod      *corev1.PodSpec
	hasAdmin bool
	// These are about the bootstrap kubeconfig: that the file is there, and that the pod mounts it.
	hasBootstrap, usesBootstrap bool
}

func (t vipTask) readServer(ctx context.Context, h runner.Reader) (staticServer, error) {
	infos, err := hostfs.Inspect(ctx, h, hostfs.Read(t.traits.VIPManifest), hostfs.Stat(t.traits.AdminKubeconfig), hostfs.Stat(t.traits.BootstrapKubeconfig))
	if err != nil {
		return staticServer{}, err
	}
	server := staticServer{hasAdmin: infos[1].Exists(), hasBootstrap: infos[2].Exists()}
	if !infos[0].Exists() {
		return server, nil
	}
	var pod corev1.Pod
	if !strings.HasPrefix(infos[0].Content, staticPodHeading) || yaml.Unmarshal([]byte(infos[0].Content), &pod) != nil || len(pod.Spec.Containers) == 0 {
		return server, runner.Hint(fmt.Errorf("%s is not one that this release wrote", t.traits.VIPManifest), "set kube_vip to false to keep it, or remove it")
	}
	server.pod = &pod.Spec
	server.usesBootstrap = slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && v.HostPath.Path == t.traits.BootstrapKubeconfig
	})
	return server, nil
}

// bootstraps reports whether the bootstrap may be still to run, or to finish, on this server.
func (s staticServer) bootstraps(isFirst, othersBlank bool) bool {
	return s.usesBootstrap || (s.pod == nil && othersBlank && (s.hasBootstrap || (isFirst && !s.hasAdmin)))
}

// readOthers returns the pod of any other server, and whether all of them are known to be blank.
func (t vipTask) readOthers(ctx context.Context) (pod *corev1.PodSpec, blank bool, err error) {
	var hosts []string
	for _, machine := range t.servers {
		if machine.Host != t.self.Host && machine.Unread == nil {
			hosts = append(hosts, machine.Host)
		}
	}
	servers, failures := cluster.AskHosts(t.h, hosts, func(peer runner.Reader) (staticServer, error) { return t.readServer(ctx, peer) })
	blank = t.allRead()
	for i, server := range servers {
		pod, blank, err = cmp.Or(pod, server.pod), blank && !server.hasAdmin, cmp.Or(err, diag.About(hosts[i], failures[i]))
	}
	return pod, blank, err
}

// planStaticPod is for a distribution that needs the address in order to bootstrap.
func (t vipTask) planStaticPod(ctx context.Context) (runner.Plan, error) {
	own, err := t.readServer(ctx, t.h)
	if err != nil {
		return runner.Plan{}, err
	}
	others, othersBlank, err := t.readOthers(ctx)
	if err != nil || t.Bootstrap && !own.bootstraps(t.self.Host == t.servers[0].Host, othersBlank) {
		return runner.Plan{}, err
	}
	running := cmp.Or(own.pod, others)
	settings, err := t.settings(ctx, running)
	if err != nil {
		return runner.Plan{}, err
	}
	settings.link, err = linkFor(t.self, t.address, t.Interface)
	if err == nil && running == nil && t.allRead() {
		err = t.checkUnused(ctx)
	}
	switch {
	case err != nil:
		return runner.Plan{}, err
	case t.Bootstrap:
		settings.kubeconfig = t.traits.BootstrapKubeconfig
	case own.hasAdmin:
		settings.kubeconfig = t.traits.AdminKubeconfig
	default:
		return runner.Plan{Deferred: runner.Hint(errors.New("the host is not a server yet"), "install it first")}, nil
	}
	pod := settings.pod()
	text, err := yaml.Marshal(manifests.New("v1", manifests.Ref{Kind: "Pod", Namespace: metav1.NamespaceSystem, Name: vipName},
		manifests.Fields{"metadata": manifests.Fields{"labels": pod.Labels, "annotations": pod.Annotations}, "spec": pod.Spec}))
	if err != nil {
		return runner.Plan{}, err
	}
	changes, err := hostfs.Ensure(ctx, t.h, hostfs.TextFile(t.traits.VIPManifest, staticPodHeading+string(text), "0600"))
	if !t.Bootstrap {
		changes = append(changes, t.waits(pod)...)
	}
	return runner.Plan{Changes: changes}, err
}

func (t vipTask) allRead() bool {
	return !slices.ContainsFunc(t.servers, func(m cluster.Machine) bool { return m.Unread != nil })
}
