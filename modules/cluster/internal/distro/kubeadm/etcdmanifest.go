package kubeadm

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/cmdline"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	etcdManifest = manifestDir + "/etcd.yaml"
	// defaultEtcdDataDir holds unless etcd.local.dataDir is set.
	defaultEtcdDataDir = "/var/lib/etcd"
)

// parseEtcdManifest follows etcd's --data-dir through the mounts of its pod.
func parseEtcdManifest(manifest string) (cluster.Etcd, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(manifest), &pod); err != nil {
		return cluster.Etcd{}, err
	}
	at := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "etcd" })
	if at < 0 {
		return cluster.Etcd{}, errors.New("it has no container named etcd")
	}
	container := pod.Spec.Containers[at]
	dir := etcdOption(container, "data-dir")
	switch {
	case etcdOption(container, "config-file") != "":
		return cluster.Etcd{}, errors.New("etcd takes its settings from a file of its own")
	case !path.IsAbs(dir) || strings.Contains(dir, "$("):
		return cluster.Etcd{}, fmt.Errorf("--data-dir is %q, which is no plain absolute path", dir)
	}
	found := cluster.Etcd{DataDir: onHost(pod, container, dir), ContainerDataDir: path.Clean(dir), Endpoint: clientURL(container)}
	if found.DataDir == "" {
		return cluster.Etcd{}, fmt.Errorf("no folder of the host is mounted at %s", dir)
	}
	if wal := etcdOption(container, "wal-dir"); path.IsAbs(wal) {
		found.WALDir = onHost(pod, container, wal)
	}
	return found, nil
}

// clientURL prefers a loopback address, which every certificate of etcd's names.
func clientURL(container corev1.Container) string {
	urls := strings.Split(strings.ReplaceAll(etcdOption(container, "listen-client-urls"), "//0.0.0.0:", "//127.0.0.1:"), ",")
	return urls[max(0, slices.IndexFunc(urls, func(url string) bool { return strings.HasPrefix(url, "https://127.") }))]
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

// etcdOption comes from its flag or else its variable.
func etcdOption(container corev1.Container, name string) (value string) {
	value = manifests.Variable([]corev1.Container{container}, "ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
	flags, _ := cmdline.Flags(slices.Concat(container.Command, container.Args), func(string) bool { return false })
	for _, flag := range flags {
		if flag.Name == name {
			value = flag.Value
		}
	}
	return value
}

// etcdFolders are where a server that is set up from its record has etcd's files.
type etcdFolders struct {
	Data string
	// WAL is empty unless --wal-dir takes the log out of Data.
	WAL string
}

// kubeadm mounts dataDir at its own path, so the flags' paths are the host's too.
func (s settings) etcdFolders(etcdArgs controlplane.Flags) etcdFolders {
	local := dig(s.ClusterConfig, "etcd", "local")
	dataDir, _ := local["dataDir"].(string)
	flags := extraArgs(local)
	folders := etcdFolders{Data: path.Clean(cmp.Or(flags.Last("data-dir"), dataDir, defaultEtcdDataDir))}
	if wal := cmp.Or(etcdArgs.Last("wal-dir"), flags.Last("wal-dir")); wal != "" && path.Clean(wal) != folders.Data+"/member/wal" {
		folders.WAL = path.Clean(wal)
	}
	return folders
}

// nextEtcdFolders are where kubeadm would start etcd: it writes the static pod anew, from the record and etcd_args.
func (r record) nextEtcdFolders(h runner.Reader) (etcdFolders, error) {
	spec, err := cluster.SpecOf(h, "etcd_args")
	folders := r.Cluster.etcdFolders(spec.ControlPlane.EtcdArgs)
	return folders, cmp.Or(err, folders.check())
}

func (f etcdFolders) check() error {
	if !path.IsAbs(f.Data) || (f.WAL != "" && (!path.IsAbs(f.WAL) || f.WAL == f.Data)) {
		return fmt.Errorf("etcd's data is in %q and its log in %q, which are not two absolute paths", f.Data, f.WAL)
	}
	return nil
}

func (f etcdFolders) vars() hostfs.Vars { return hostfs.Vars{"etcd_dir": f.Data, "wal_dir": f.WAL} }
