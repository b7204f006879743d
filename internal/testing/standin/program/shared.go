package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

// As upstream's, the datastore holds the files that servers share, and gives them only for the token.
func bootstrapKey(password string) []byte { return []byte("/bootstrap/" + hash(password)[:12]) }

func (b *bootstrap) authorities() map[string]*keyPair {
	return map[string]*keyPair{"server-ca": &b.ServerCA, "client-ca": &b.ClientCA, "request-header-ca": &b.ProxyCA,
		"etcd/server-ca": &b.EtcdCA, "service": &b.ServiceAccounts}
}

// sharedFiles are the datastore's, by path. Without the flag, a server knows of no file with encryption keys.
func (s *server) sharedFiles() map[string]string {
	files := map[string]string{}
	for name, pair := range s.shared.authorities() {
		files[s.tlsPath(name+".crt")], files[s.tlsPath(name+".key")] = pair.Cert, pair.Key
	}
	if s.encrypts() && s.shared.Encryption != "" {
		files[s.encryptionPath()] = s.shared.Encryption
	}
	return files
}

// reconcile puts the datastore's files on the disk. Only a reset overwrites one that differs and is newer.
func (s *server) reconcile() error {
	var newer, outdated []string
	files := s.sharedFiles()
	for path, content := range files {
		held, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if string(held) == content {
			continue
		}
		outdated = append(outdated, path)
		if info, err := os.Stat(path); err == nil && info.ModTime().Sub(s.shared.Saved) >= 3*time.Second {
			newer = append(newer, path)
		}
	}
	if slices.Sort(newer); len(newer) > 0 && !s.on("cluster-reset") {
		return fmt.Errorf("%s newer than datastore and could cause a cluster outage", strings.Join(newer, ", "))
	}
	for _, path := range outdated {
		// The file gets the datastore's time, so that only a change made on this server counts as newer.
		if err := errors.Join(save(path, files[path]), os.Chtimes(path, s.shared.Saved, s.shared.Saved)); err != nil {
			return err
		}
	}
	return nil
}

// syncBootstrap follows the datastore once etcd runs. Only a founder's files are saved there: a later start overwrites nothing.
func (s *server) syncBootstrap(ctx context.Context) error {
	if err := os.RemoveAll(s.path("server", "db", "reset-flag")); err != nil {
		return err
	}
	stored, err := loadStored(ctx, s.etcd, s.shared.Password)
	if err != nil {
		return err
	} else if stored == nil {
		return store(ctx, s.etcd, s.shared)
	}
	s.shared.Encryption, s.shared.Saved = stored.Encryption, stored.Saved
	return errors.Join(s.reconcile(), s.saveBootstrapCopy())
}

// saveBootstrapCopy spares a start the temporary etcd that upstream reads its datastore through.
func (s *server) saveBootstrapCopy() error {
	data, err := json.Marshal(s.shared)
	return errors.Join(err, save(s.path("server", "db", "bootstrap.json"), string(data)))
}

// loadStored is nil if the datastore has nothing for the password.
func loadStored(ctx context.Context, etcd *client, password string) (*bootstrap, error) {
	var found struct{ Kvs []struct{ Value []byte } }
	err := retry(ctx, "for the bootstrap data", func() error {
		return etcd.call(ctx, http.MethodPost, "/v3/kv/range", object{"key": bootstrapKey(password)}, &found)
	})
	if err != nil || len(found.Kvs) == 0 {
		return nil, err
	}
	stored := &bootstrap{}
	return stored, json.Unmarshal(found.Kvs[0].Value, stored)
}

func store(ctx context.Context, etcd *client, shared bootstrap) error {
	data, err := json.Marshal(shared)
	if err != nil {
		return err
	}
	return retry(ctx, "to save the bootstrap data", func() error {
		return etcd.call(ctx, http.MethodPost, "/v3/kv/put", object{"key": bootstrapKey(shared.Password), "value": data}, nil)
	})
}
