package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// bootstrap is what all servers of one cluster share.
type bootstrap struct {
	Password                                             string
	ServerCA, ClientCA, ProxyCA, EtcdCA, ServiceAccounts keyPair
	// Encryption is the file with the keys for Secrets, if the cluster was founded with one.
	Encryption string
	// Saved is when these files last changed.
	Saved time.Time
	// Critical is the answering server's configuration, which a joining one must match.
	Critical map[string]string
}

func (n *node) critical() map[string]string {
	values := map[string]string{
		"cluster-cidr":      strings.Join(n.clusterRanges(), ","),
		"service-cidr":      strings.Join(n.serviceRanges(), ","),
		"cluster-dns":       n.text("cluster-dns", ""),
		"cluster-domain":    n.text("cluster-domain", "cluster.local"),
		"flannel-backend":   n.text("flannel-backend", "vxlan"),
		"disable-servicelb": strconv.FormatBool(n.isK3s() && slices.Contains(n.items("disable"), "servicelb")),
	}
	for _, key := range []string{"secrets-encryption", "embedded-registry", "disable-network-policy",
		"disable-cloud-controller", "disable-helm-controller"} {
		values[key] = strconv.FormatBool(n.on(key))
	}
	return values
}

func (n *node) clusterRanges() []string { return n.items("cluster-cidr", "10.42.0.0/16") }
func (n *node) serviceRanges() []string { return n.items("service-cidr", "10.43.0.0/16") }

// loadBootstrap resumes the cluster on disk, else joins the configured server, else founds a cluster.
func (s *server) loadBootstrap(ctx context.Context) error {
	given, err := parseToken(s.text("token", ""))
	if err != nil {
		return err
	}
	if bootstrapToken.MatchString(given.password) {
		return errTokenFormat
	}
	path := s.path("server", "db", "bootstrap.json")
	switch url := s.text("server", ""); {
	case url != "" && !s.hasData():
		err = s.fetchBootstrap(ctx, url, given)
	case exists(path):
		err = s.readBootstrap(path, given)
	default:
		err = s.foundCluster(given)
	}
	if err != nil {
		return err
	}
	s.shared.Critical = s.critical()
	if err := s.reconcile(); err != nil {
		return err
	}
	secure := "K10" + hash(s.shared.ServerCA.Cert) + "::"
	agentToken := secure + "server:" + s.shared.Password
	if password := s.text("agent-token", ""); password != "" {
		agentToken = secure + "node:" + password
	}
	return errors.Join(s.saveBootstrapCopy(), s.ensureEncryptionKey(),
		save(s.path("server", "token"), secure+"server:"+s.shared.Password+"\n"),
		save(s.path("server", "node-token"), secure+"server:"+s.shared.Password+"\n"),
		save(s.path("server", "agent-token"), agentToken+"\n"))
}

func (s *server) readBootstrap(path string, given token) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &s.shared); err != nil {
		return err
	}
	if given.password != "" && given.password != s.shared.Password {
		return errors.New("bootstrap data already found and encrypted with different token")
	}
	return nil
}

func (s *server) foundCluster(given token) error {
	if given.authorityHash != "" {
		return errors.New("token CA hash does not match the Cluster CA certificate hash")
	}
	log.Print("Founding a new cluster")
	if s.shared.Password = given.password; given.password == "" {
		s.shared.Password = randomHex(16)
	}
	// What is on the disk already is kept.
	for name, pair := range s.shared.authorities() {
		cert, certErr := os.ReadFile(s.tlsPath(name + ".crt"))
		key, keyErr := os.ReadFile(s.tlsPath(name + ".key"))
		if *pair = (keyPair{string(cert), string(key)}); certErr == nil && keyErr == nil {
			continue
		}
		var err error
		if *pair, err = newAuthority(s.Product + "-" + strings.ReplaceAll(name, "/", "-")); err != nil {
			return err
		}
	}
	s.shared.Saved = time.Now()
	if err := s.ensureEncryptionKey(); err != nil || !s.encrypts() {
		return err
	}
	keys, err := os.ReadFile(s.encryptionPath())
	s.shared.Encryption = string(keys)
	return err
}

func (s *server) fetchBootstrap(ctx context.Context, url string, given token) error {
	if given.password == "" {
		return errors.New("a token is required to join a cluster")
	}
	var err error
	if s.joined, _, err = supervisorClient(ctx, url, "server", given); err != nil {
		return fmt.Errorf("failed to validate token: %w", err)
	}
	if err := s.joined.call(ctx, http.MethodGet, s.route("server-bootstrap"), nil, &s.shared); err != nil {
		return fmt.Errorf("failed to bootstrap cluster data: %w", err)
	}
	for key, value := range s.critical() {
		if s.shared.Critical[key] != value {
			return fmt.Errorf("critical configuration value mismatch between servers: %s", key)
		}
	}
	return nil
}
