package kube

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

	"example.com/runner/runner"
)

// kubeconfigFile is a kubeconfig on the operator's machine. One that is not there is empty.
type kubeconfigFile struct {
	path   string
	text   []byte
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
	if f.text, err = os.ReadFile(path); err != nil {
		return f, err
	}
	f.mode = info.Mode().Perm()
	// The parser's message may quote a key, and it takes any YAML mapping for an empty kubeconfig.
	f.config, err = clientcmd.Load(f.text)
	if err != nil || len(bytes.TrimSpace(f.text)) > 0 && !bytes.Contains(f.text, []byte("clusters")) {
		return f, runner.Hint(fmt.Errorf("%s exists and is not a kubeconfig", path), "choose another path, or remove the file")
	}
	return f, nil
}

func (f kubeconfigFile) pointsAt(url string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f.config.Clusters)), func(c *clientcmdapi.Cluster) bool { return c.Server == url })
}

// save plans the file with a context, a cluster and a user under one name.
func (f kubeconfigFile) save(name string, target *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo, merge bool) ([]runner.Change, error) {
	config, err := f.with(name, target, user, merge)
	if err != nil {
		return nil, err
	}
	text, err := clientcmd.Write(*config)
	if err != nil {
		return nil, err
	}
	// Compared in one spelling, so that a file which another tool has saved is left alone.
	old, err := clientcmd.Write(*f.config)
	if err != nil || bytes.Equal(text, old) && f.mode == 0o600 {
		return nil, err
	}
	return []runner.Change{{Summary: "save the kubeconfig at " + f.path, Path: f.path,
		Before: outline(f.config, name, f.mode), After: outline(config, name, 0o600),
		Apply: func(context.Context, runner.Writer) error {
			// Other hosts' tasks may be merging into the same file.
			kubeconfigWrites.Lock()
			defer kubeconfigWrites.Unlock()
			now, err := readKubeconfigFile(f.path)
			if err != nil {
				return err
			}
			config, err := now.with(name, target, user, merge)
			if err != nil {
				return err
			}
			text, err := clientcmd.Write(*config)
			if err != nil {
				return err
			}
			return writePrivate(f.path, text)
		}}}, nil
}

var kubeconfigWrites sync.Mutex

func (f kubeconfigFile) with(name string, target *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo, merge bool) (*clientcmdapi.Config, error) {
	config := f.config.DeepCopy()
	if !merge {
		for _, other := range slices.Sorted(maps.Keys(config.Clusters)) {
			// The only entry may be this cluster before it was rebuilt, under an earlier name.
			c := config.Clusters[other]
			rebuilt := len(config.Clusters) == 1 && c.Server == target.Server
			if other != name && !rebuilt && !bytes.Equal(c.CertificateAuthorityData, target.CertificateAuthorityData) {
				return nil, runner.Hint(fmt.Errorf("%s holds another cluster, %q", f.path, other), "set merge (kubeconfig_merge in the inventory) to add this one beside it, or choose another path")
			}
		}
		config = clientcmdapi.NewConfig()
	}
	entry := &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	if earlier := f.config.Contexts[name]; earlier != nil {
		entry.Namespace = earlier.Namespace
	}
	config.Clusters[name], config.AuthInfos[name], config.Contexts[name] = target, user, entry
	if config.CurrentContext == "" {
		config.CurrentContext = name
	}
	return config, nil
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

// writePrivate replaces a file in one step, through a link if it is one. Nobody else can ever read it.
func writePrivate(path string, text []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(text)
	if err := errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
