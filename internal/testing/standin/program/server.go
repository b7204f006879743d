package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

type server struct {
	*node
	shared bootstrap
	// joined is the supervisor that a new member joins through, and nil otherwise.
	joined         *client
	api, etcd      *client
	serving, proxy keyPair
	ready          atomic.Bool
	children       sync.WaitGroup
}

func (p product) route(name string) string { return "/v1-" + p.Product + "/" + name }

// apiPort is where the API server itself listens. k3s puts its supervisor in front of it.
func (p product) apiPort() string { return p.pick("6444", "6443") }

func runServer(ctx context.Context, n *node) error {
	s := &server{node: n}
	ctx, stop := context.WithCancel(ctx)
	defer s.children.Wait()
	defer stop()
	if cni := s.items("cni", "canal"); !slices.Contains([]string{"canal", "calico", "cilium", "flannel", "none"}, cni[len(cni)-1]) {
		return fmt.Errorf("invalid value provided for --cni flag: %s", cni)
	}
	steps, err := s.startSteps()
	if err != nil {
		return err
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	go s.forgetDeletedNodes(ctx)
	var granted grant
	if err := retry(ctx, "to register this node", func() (err error) {
		granted, err = s.admit(ctx, application{s.name, s.password})
		return err
	}); err != nil {
		return err
	}
	k, err := startKubelet(ctx, n, s.api.base, s.shared.ServerCA.Cert, granted)
	if err != nil {
		return err
	}
	if err := retry(ctx, "to label this node", func() error {
		return s.api.call(ctx, http.MethodPatch, k.nodePath(), object{"metadata": object{"labels": s.roleLabels()}}, nil)
	}); err != nil {
		return err
	}
	if err := notifyReady(); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (s *server) tlsPath(name string) string { return s.path("server", "tls", name) }

func (s *server) writeCredentials(context.Context) error {
	services, err := netip.ParsePrefix(s.serviceRanges()[0])
	if err != nil {
		return fmt.Errorf("invalid service-cidr: %w", err)
	}
	names := append(s.items("tls-san"), "127.0.0.1", "::1", "localhost", s.name, s.address, services.Addr().Next().String(),
		"kubernetes", "kubernetes.default", "kubernetes.default.svc")
	var admin, etcd keyPair
	var errs [4]error
	s.serving, errs[0] = s.shared.ServerCA.keepOrIssue(s.tlsPath("serving-kube-apiserver"), s.Product, "", names...)
	s.proxy, errs[1] = s.shared.ProxyCA.issue("system:auth-proxy", "")
	admin, errs[2] = s.shared.ClientCA.keepOrIssue(s.tlsPath("client-admin"), "system:admin", "system:masters")
	etcd, errs[3] = s.shared.EtcdCA.keepOrIssue(s.tlsPath("etcd/client"), "etcd", "", "127.0.0.1", "localhost", s.address)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	for name, pair := range map[string]keyPair{"serving-kube-apiserver": s.serving, "client-admin": admin, "etcd/client": etcd} {
		if err := pair.save(s.tlsPath(name)); err != nil {
			return err
		}
	}
	s.api = newClient("https://127.0.0.1:"+s.apiPort(), s.shared.ServerCA.Cert, admin)
	s.etcd = newClient(etcdGateway, s.shared.EtcdCA.Cert, etcd)
	mode, err := strconv.ParseUint(s.text("write-kubeconfig-mode", "0600"), 8, 32)
	if err != nil {
		return fmt.Errorf("invalid write-kubeconfig-mode: %w", err)
	}
	public := "https://127.0.0.1:6443"
	if !s.runsAPI() {
		public = s.api.base
	}
	return errors.Join(
		save(s.path("server", "cred", "admin.kubeconfig"), kubeconfig(s.api.base, s.shared.ServerCA.Cert, admin)),
		save(s.kubeconfig(), kubeconfig(public, s.shared.ServerCA.Cert, admin)),
		os.Chmod(s.kubeconfig(), os.FileMode(mode)))
}

func kubeconfig(url, authority string, user keyPair) string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return fmt.Sprintf(`apiVersion: v1
kind: Config
clusters:
- name: default
  cluster:
    certificate-authority-data: %s
    server: %s
contexts:
- name: default
  context:
    cluster: default
    user: default
current-context: default
users:
- name: default
  user:
    client-certificate-data: %s
    client-key-data: %s
`, encode(authority), url, encode(user.Cert), encode(user.Key))
}

func (s *server) kubernetes(program string) string { return filepath.Join(s.KubernetesBin, program) }
