package main

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"gopkg.in/yaml.v3"
)

// node is what servers and agents have in common.
type node struct {
	product
	config
	name, address, dataDir, password string
	// fail ends the program, which systemd then restarts.
	fail func(error)
}

func newNode(p product, settings config, fail func(error)) (*node, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	n := &node{product: p, config: settings, fail: fail,
		name:    strings.ToLower(settings.text("node-name", hostname)),
		address: settings.items("node-ip", "")[0],
		dataDir: settings.text("data-dir", "/var/lib/rancher/"+p.Product)}
	if n.address == "" {
		// Connecting a UDP socket sends nothing; it only asks the kernel for a route.
		conn, err := net.Dial("udp", "192.0.2.1:9")
		if err != nil {
			return nil, fmt.Errorf("no default routes found: %w", err)
		}
		n.address = conn.LocalAddr().(*net.UDPAddr).IP.String()
		conn.Close()
	}
	if err := errors.Join(n.unpack(), n.loadRegistries(), n.preloadImages()); err != nil {
		return nil, err
	}
	n.password, err = remember("/etc/rancher/node/password", randomHex(16))
	return n, err
}

func (n *node) path(parts ...string) string {
	return filepath.Join(append([]string{n.dataDir}, parts...)...)
}

// unpack needs a data directory that programs can run from.
func (n *node) unpack() error {
	if err := os.MkdirAll(n.path("bin"), 0o755); err != nil {
		return err
	}
	var mount syscall.Statfs_t
	if err := syscall.Statfs(n.dataDir, &mount); err != nil {
		return err
	}
	if mount.Flags&syscall.MS_NOEXEC != 0 {
		return fmt.Errorf("exec %s: permission denied", n.path("data"))
	}
	if n.isK3s() {
		return nil
	}
	kubectl := n.path("bin", "kubectl")
	if err := os.Remove(kubectl); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(filepath.Join(n.KubernetesBin, "kubectl"), kubectl)
}

// loadRegistries reads registries.yaml at start only, and leaves a folder for each mirror.
func (n *node) loadRegistries() error {
	hosts := n.path("agent", "etc", "containerd", "certs.d")
	if err := os.RemoveAll(hosts); err != nil {
		return err
	}
	data, err := os.ReadFile(n.text("private-registry", n.configDir()+"/registries.yaml"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var registries struct {
		Mirrors map[string]struct{ Endpoint []string }
	}
	if err := yaml.Unmarshal(data, &registries); err != nil {
		return fmt.Errorf("registries.yaml: %w", err)
	}
	for name, mirror := range registries.Mirrors {
		var text strings.Builder
		for _, endpoint := range mirror.Endpoint {
			fmt.Fprintf(&text, "[host.%q]\n", endpoint)
		}
		if err := save(filepath.Join(hosts, strings.ReplaceAll(name, "*", "_default"), "hosts.toml"), text.String()); err != nil {
			return err
		}
	}
	return nil
}

func save(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// remember returns what path holds, after saving first there if it is missing.
func remember(path, first string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return first, save(path, first+"\n")
	}
	return strings.TrimSpace(string(data)), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func randomHex(bytes int) string {
	data := make([]byte, bytes)
	rand.Read(data)
	return hex.EncodeToString(data)
}
