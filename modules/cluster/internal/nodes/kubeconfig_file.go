package nodes

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/runner/internal/atomicfile"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// kubeconfigFile is a kubeconfig on the operator's machine. One that is not there is empty.
type kubeconfigFile struct {
	path   string
	mode   fs.FileMode
	config *clientcmdapi.Config
}

func readKubeconfigFile(path string) (kubeconfigFile, error) {
	f := kubeconfigFile{path: path, config: clientcmdapi.NewConfig()}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return f, err
	}
	if !info.Mode().IsRegular() {
		return f, runner.Hint(fmt.Errorf("%s is not a file", path), "give the kubeconfig's own name as the path")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return f, err
	}
	f.mode = info.Mode().Perm()
	// The parser's message may quote a key, and it takes any YAML mapping for an empty kubeconfig.
	f.config, err = clientcmd.Load(text)
	if err != nil || len(bytes.TrimSpace(text)) > 0 && !bytes.Contains(text, []byte("clusters")) {
		return f, runner.Hint(fmt.Errorf("%s exists and is not a kubeconfig", path), "choose another path, or remove the file")
	}
	return f, nil
}

func (f kubeconfigFile) pointsAt(address string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f.config.Clusters)), func(c *clientcmdapi.Cluster) bool { return c.Server == address })
}

// save plans the file with a context, a cluster and a user under one name.
func (f kubeconfigFile) save(e entry) ([]runner.Change, error) {
	config, text, err := f.with(e)
	if err != nil {
		return nil, err
	}
	// Compared in one spelling, so that a file which another tool has saved is left alone.
	old, err := clientcmd.Write(*f.config)
	if err != nil || bytes.Equal(text, old) && f.mode == 0o600 {
		return nil, err
	}
	return []runner.Change{{Summary: "save the kubeconfig at " + f.path, Path: f.path,
		Before: outline(f.config, e.name, f.mode), After: outline(config, e.name, 0o600),
		Apply: func(context.Context, runner.Writer) error {
			// Other hosts' tasks may be merging into the same file.
			kubeconfigWrites.Lock()
			defer kubeconfigWrites.Unlock()
			now, err := readKubeconfigFile(f.path)
			if err != nil {
				return err
			}
			_, text, err := now.with(e)
			if err != nil {
				return err
			}
			if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
				return err
			}
			return atomicfile.WritePrivate(f.path, text)
		}}}, nil
}

var kubeconfigWrites sync.Mutex

// entry is a context, a cluster and a user under one name.
type entry struct {
	name  string
	merge bool
	// cluster and user are nil until the cluster exists.
	cluster *clientcmdapi.Cluster
	user    *clientcmdapi.AuthInfo
	// isAt reports whether the cluster serves its API at a host and port.
	isAt func(hostPort string) bool
}

// isOwn is true also for a cluster that ran at the same address before it was rebuilt.
func (e entry) isOwn(c *clientcmdapi.Cluster) bool {
	if e.cluster != nil && (c.Server == e.cluster.Server || bytes.Equal(c.CertificateAuthorityData, e.cluster.CertificateAuthorityData)) {
		return true
	}
	const httpsPort = 443
	endpoint, err := cluster.ParseEndpoint(c.Server)
	return err == nil && e.isAt(endpoint.HostPort(httpsPort))
}

// checkRoom refuses to replace any part of the way into another cluster.
func (f kubeconfigFile) checkRoom(e entry) error {
	for _, other := range slices.Sorted(maps.Keys(f.config.Clusters)) {
		takesName := other == e.name
		for name, c := range f.config.Contexts {
			takesName = takesName || c.Cluster == other && (name == e.name || c.AuthInfo == e.name)
		}
		if e.merge && !takesName || e.isOwn(f.config.Clusters[other]) {
			continue
		}
		remedy := "set merge (kubeconfig_merge in the inventory) to add this one beside it, or choose another path"
		if takesName {
			remedy = "choose another path (kubeconfig_file in the inventory), or another context (kubeconfig_context) and merge; " +
				"if that cluster is gone, remove it from the file"
		}
		return runner.Hint(fmt.Errorf("%s holds another cluster, %q at %s", f.path, other, f.config.Clusters[other].Server), "%s", remedy)
	}
	return nil
}

// with is the file once it has the entry, and its text.
func (f kubeconfigFile) with(e entry) (*clientcmdapi.Config, []byte, error) {
	if err := f.checkRoom(e); err != nil {
		return nil, nil, err
	}
	config := f.config.DeepCopy()
	// Without merge, a file that has nothing but an earlier name of ours gets the new one. What somebody added stays.
	if earlier := config.CurrentContext; !e.merge && len(config.Contexts) == 1 && len(config.AuthInfos) == 1 && len(config.Clusters) == 1 &&
		config.Clusters[earlier] != nil && config.AuthInfos[earlier] != nil {
		config = clientcmdapi.NewConfig()
	}
	own := &clientcmdapi.Context{Cluster: e.name, AuthInfo: e.name}
	if earlier := f.config.Contexts[e.name]; earlier != nil {
		own.Namespace = earlier.Namespace
	}
	config.Clusters[e.name], config.AuthInfos[e.name], config.Contexts[e.name] = e.cluster, e.user, own
	if config.CurrentContext == "" || !e.merge {
		config.CurrentContext = e.name
	}
	text, err := clientcmd.Write(*config)
	return config, text, err
}

// outline is all that a diff shows of a kubeconfig.
func outline(config *clientcmdapi.Config, name string, mode fs.FileMode) string {
	target, user := config.Clusters[name], config.AuthInfos[name]
	if target == nil || user == nil {
		return ""
	}
	return fmt.Sprintf("mode: %04o\ncontext: %s\nserver: %s\ncertificate authority: sha256 %.6x\nclient certificate: sha256 %.6x\n",
		mode, name, target.Server, sha256.Sum256(target.CertificateAuthorityData), sha256.Sum256(user.ClientCertificateData))
}
