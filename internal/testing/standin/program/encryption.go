package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"
)

func (n *node) encrypts() bool { return !n.isK3s() || n.on("secrets-encryption") }

func (n *node) encryptionPath() string { return n.path("server", "cred", "encryption-config.json") }

type encryptionKey struct {
	Name   string `json:"name"`
	Secret []byte `json:"secret"`
}

func newEncryptionKey(name string) encryptionKey { return encryptionKey{name, []byte(randomHex(16))} }

func encryptionConfig(keys ...encryptionKey) string {
	text, _ := json.Marshal(object{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", // text always encodes
		"resources": []object{{"resources": []string{"secrets"}, "providers": []object{{"aescbc": object{"keys": keys}}, {"identity": object{}}}}}})
	return string(text)
}

// ensureEncryptionKey gives a server that has the flag and no file a random key, of which no other server learns.
func (s *server) ensureEncryptionKey() error {
	if !s.encrypts() || exists(s.encryptionPath()) {
		return nil
	}
	return save(s.encryptionPath(), encryptionConfig(newEncryptionKey("aescbckey")))
}

// secretsEncrypt has the command rotate-keys. Unlike upstream's, it rewrites no Secret, so it keeps the old keys,
// and even this server uses the new one only after a restart.
func secretsEncrypt(p product, args []string) error {
	if len(args) != 1 || args[0] != "rotate-keys" {
		return fmt.Errorf("the stand-in has no command secrets-encrypt %q", args)
	}
	settings, err := loadConfig(p, "server", nil, os.Getenv)
	if err != nil {
		return err
	}
	s := &server{node: &node{product: p, config: settings, dataDir: settings.text("data-dir", "/var/lib/rancher/"+p.Product)}}
	if err := s.readBootstrap(s.path("server", "db", "bootstrap.json"), token{}); err != nil {
		return err
	} else if s.shared.Encryption == "" {
		return errors.New("secrets encryption is not enabled")
	}
	var old struct {
		Resources []struct {
			Providers []struct {
				AESCBC struct{ Keys []encryptionKey }
			}
		}
	}
	if err := json.Unmarshal([]byte(s.shared.Encryption), &old); err != nil {
		return err
	}
	s.shared.Saved = time.Now()
	keys := []encryptionKey{newEncryptionKey("aescbckey-" + s.shared.Saved.UTC().Format("20060102T150405Z"))}
	s.shared.Encryption = encryptionConfig(append(keys, old.Resources[0].Providers[0].AESCBC.Keys...)...)
	identity, err := s.shared.EtcdCA.issue("etcd", "")
	if err != nil {
		return err
	}
	if err := store(context.Background(), newClient(etcdGateway, s.shared.EtcdCA.Cert, identity), s.shared); err != nil {
		return err
	}
	return errors.Join(s.reconcile(), s.saveBootstrapCopy())
}
