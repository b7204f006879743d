package kubeadm

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/runner"
)

func (a installArgs) Gather(ctx context.Context, h runner.Reader, l *needs.List) (err error) {
	n := &node{args: a}
	if n.version, err = l.Release(ctx, h, a.Versions, distributionName, a.Version); err != nil {
		return err
	}
	if n.table, err = l.Table(ctx, h, a.Versions); err != nil {
		return err
	}
	for _, architecture := range l.Own {
		for _, oldLibc := range []bool{false, true} {
			for _, r := range n.releases(platform{architecture, oldLibc}) {
				// The preflight refuses a host that needs the static containerd where a mirror had none.
				l.AddFile(needs.File{File: r.file, Optional: oldLibc})
			}
		}
	}
	l.Lacks("the packages for ip, iptables and flock, and before Kubernetes 1.32 for conntrack, on hosts without them")
	if a.ContainerdSource == fromPackage {
		l.Lacks("the package containerd, since containerd_source is package")
	}
	// Agents take their images' names from the cluster, which is to say from a server.
	if !n.isServer() {
		return nil
	}
	return n.gatherImages(ctx, h, l)
}

func (n *node) gatherImages(ctx context.Context, h runner.Reader, l *needs.List) error {
	settings := n.imageSettings()
	names, err := l.ImageList("kubeadm "+compactJSON(settings), func() ([]string, error) { return n.listImages(ctx, h, l, settings) })
	if err != nil {
		return err
	}
	given, err := readArchives(ctx, h, n.args.Images)
	for _, name := range names {
		component, _, _ := strings.Cut(path.Base(name), ":")
		if component == "etcd" {
			gatherEtcdutl(l, name)
		}
		switch full, _ := needs.RuntimeName(name); { // AddImage reports a malformed one
		case holdsImage(given, full):
		case slices.Contains([]string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}, component):
			l.AddImage(name, l.Own, true)
		default:
			l.AddImage(name, l.All, false)
		}
	}
	return err
}

// imageSettings are the fields of the ClusterConfiguration that decide on images, and none that could be secret.
func (n *node) imageSettings() object {
	given := manifests.FieldsOf(n.args.ClusterConfig)
	pick := func(from any, keys ...string) object {
		picked, _ := from.(object)
		picked = maps.Clone(picked)
		maps.DeleteFunc(picked, func(key string, _ any) bool { return !slices.Contains(keys, key) })
		return picked
	}
	settings := merge(pick(given, "imageRepository"), object{"kubernetesVersion": n.version.String()})
	if dns := pick(given["dns"], "imageRepository", "imageTag", "disabled"); len(dns) > 0 {
		settings["dns"] = dns
	}
	if etcd := pick(dig(given, "etcd", "local"), "imageRepository", "imageTag"); len(etcd) > 0 {
		settings["etcd"] = object{"local": etcd}
	}
	if !n.args.KubeProxy {
		settings["proxy"] = object{"disabled": true}
	}
	return settings
}

// listImages runs the release's own kubeadm on the operator's machine, since the tags of etcd,
// CoreDNS and pause are compiled into it.
func (n *node) listImages(ctx context.Context, h runner.Reader, l *needs.List, settings object) ([]string, error) {
	if runtime.GOOS != "linux" {
		return nil, runner.Hint(fmt.Errorf("only kubeadm can list its images, and it does not run on %s", runtime.GOOS), "make this bundle on Linux")
	}
	verified, err := l.Source.LocalCopy(ctx, h, kubernetesRelease("kubeadm", n.version, runtime.GOARCH).file)
	if err != nil {
		return nil, err
	}
	// The made-up node keeps kubeadm from looking at this machine's name and routes.
	config, err := render(merge(settings, object{"apiVersion": kubeadmAPI, "kind": "ClusterConfiguration"}),
		object{"apiVersion": kubeadmAPI, "kind": "InitConfiguration", "localAPIEndpoint": object{"advertiseAddress": "192.0.2.1"},
			"nodeRegistration": object{"name": "bundle", "criSocket": criSocket}})
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "runner-kubeadm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "kubeadm")
	content, err := os.ReadFile(verified)
	if err == nil {
		err = os.WriteFile(binary, content, 0o700)
	}
	if err != nil {
		return nil, err
	}
	var problem bytes.Buffer
	command := exec.CommandContext(ctx, binary, "config", "images", "list", "--config", "/dev/stdin")
	command.Stdin, command.Stderr = strings.NewReader(config), &problem
	listing, err := command.Output()
	if err != nil || !pauseImagePattern.Match(listing) {
		return nil, runner.Hint(fmt.Errorf("kubeadm %s lists no images: %s", n.version, strings.TrimSpace(fmt.Sprintln(withoutTraceAdvice(problem.String()), err))),
			"check kubeadm_cluster_config, and that programs can run from TMPDIR")
	}
	return strings.Fields(string(listing)), nil
}
