package etcd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/cmdline"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	// KubeadmManifest is the static pod of a kubeadm server's member.
	KubeadmManifest = "/etc/kubernetes/manifests/etcd.yaml"
	// KubeadmDefaultDataDir is where kubeadm puts the data unless etcd.local.dataDir is set.
	KubeadmDefaultDataDir = "/var/lib/etcd"
)

// DataDir is the folder that holds a member's "member" folder.
type DataDir struct {
	// Host is its path on the server, and Container its path for etcd itself.
	Host, Container string
	// WAL is the folder on the server to which --wal-dir moves the log, if there is one.
	WAL string
}

// ReadKubeadmDataDir asks the static pod's manifest, which takes root. Without one, the error is ErrNoMember.
func ReadKubeadmDataDir(ctx context.Context, server runner.Reader) (DataDir, error) {
	manifest, err := hostfs.Read(KubeadmManifest).Ask(ctx, server)
	if err != nil {
		return DataDir{}, err
	} else if !manifest.Exists() {
		return DataDir{}, ErrNoMember
	}
	dir, err := ParseDataDir(manifest.Content)
	if err != nil {
		return dir, runner.Hint(fmt.Errorf("cannot tell from %s where etcd keeps its data: %w", KubeadmManifest, err), "correct that file")
	}
	return dir, nil
}

// ParseDataDir follows etcd's --data-dir through the mounts of its pod.
func ParseDataDir(manifest string) (DataDir, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(manifest), &pod); err != nil {
		return DataDir{}, err
	}
	at := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "etcd" })
	if at < 0 {
		return DataDir{}, errors.New("it has no container named etcd")
	}
	container := pod.Spec.Containers[at]
	dir := option(container, "data-dir")
	switch {
	case option(container, "config-file") != "":
		return DataDir{}, errors.New("etcd takes its settings from a file of its own")
	case !path.IsAbs(dir) || strings.Contains(dir, "$("):
		return DataDir{}, fmt.Errorf("--data-dir is %q, which is no plain absolute path", dir)
	}
	found := DataDir{Host: onHost(pod, container, dir), Container: path.Clean(dir)}
	if found.Host == "" {
		return DataDir{}, fmt.Errorf("no folder of the host is mounted at %s", dir)
	}
	if wal := option(container, "wal-dir"); path.IsAbs(wal) {
		found.WAL = onHost(pod, container, wal)
	}
	return found, nil
}

// onHost is empty for a folder that is not the host's.
func onHost(pod corev1.Pod, container corev1.Container, dir string) string {
	var holder corev1.VolumeMount
	var below string
	for _, mount := range container.VolumeMounts {
		rest, holds := strings.CutPrefix(path.Clean(dir)+"/", strings.TrimSuffix(path.Clean(mount.MountPath), "/")+"/")
		if holds && (holder.Name == "" || len(rest) < len(below)) {
			holder, below = mount, rest
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Name == holder.Name && volume.HostPath != nil && path.IsAbs(volume.HostPath.Path) && holder.SubPathExpr == "" {
			return path.Join(volume.HostPath.Path, holder.SubPath, below)
		}
	}
	return ""
}

// option is one of etcd's, from its flag or else its variable.
func option(container corev1.Container, name string) (value string) {
	for _, variable := range container.Env {
		if variable.Name == "ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")) {
			value = variable.Value
		}
	}
	flags, _ := cmdline.Flags(slices.Concat(container.Command, container.Args), func(string) bool { return false })
	for _, flag := range flags {
		if flag.Name == name {
			value = flag.Value
		}
	}
	return value
}
