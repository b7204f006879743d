package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// As upstream's, the datastore holds the cluster's keys, and gives them only for the token.
func bootstrapKey(password string) []byte { return []byte("/bootstrap/" + hash(password)[:12]) }

func (s *server) storeBootstrap(ctx context.Context) error {
	data, err := json.Marshal(s.shared)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(s.path("server", "db", "reset-flag")); err != nil {
		return err
	}
	return retry(ctx, "to save the bootstrap data", func() error {
		return s.etcd.call(ctx, http.MethodPost, "/v3/kv/put", object{"key": bootstrapKey(s.shared.Password), "value": data}, nil)
	})
}

// resetCluster is "server --cluster-reset", which the stand-in has only with a snapshot.
func resetCluster(ctx context.Context, n *node) error {
	s, snapshot, flag := &server{node: n}, n.text("cluster-reset-restore-path", ""), n.path("server", "db", "reset-flag")
	saved, _ := os.ReadFile(n.path("server", "token")) // a new host has none
	given, err := parseToken(n.text("token", strings.TrimSpace(string(saved))))
	switch {
	case err != nil:
		return err
	case n.text("server", "") != "":
		return errors.New("cannot perform cluster-reset while server URL is set - remove server from configuration before resetting")
	case given.password == "":
		return errors.New("the token file does not exist, please pass --token to complete the restoration")
	case exists(flag):
		return errors.New("cluster-reset was successfully performed, please remove the cluster-reset flag and start normally")
	case n.on("etcd-s3") || !exists(snapshot):
		return fmt.Errorf("etcd: snapshot path does not exist: %s", snapshot)
	}
	if listener, err := net.Listen("tcp", net.JoinHostPort(n.address, "2380")); err != nil {
		return fmt.Errorf("etcd is still running: %w", err)
	} else if err := listener.Close(); err != nil {
		return err
	}
	dir, name := n.path("server", "db", "etcd"), n.name+"-"+randomHex(4)
	if exists(dir) {
		if err := os.Rename(dir, fmt.Sprintf("%s-old-%d", dir, time.Now().Unix())); err != nil {
			return err
		}
	}
	peer := "https://" + net.JoinHostPort(n.address, "2380")
	restore := exec.CommandContext(ctx, s.Etcd+"utl", "snapshot", "restore", snapshot, "--data-dir="+dir, "--name="+name,
		"--initial-cluster="+name+"="+peer, "--initial-advertise-peer-urls="+peer)
	if output, err := restore.CombinedOutput(); err != nil {
		return fmt.Errorf("restore the snapshot: %w: %s", err, output)
	}
	shared, err := s.readStoredBootstrap(ctx, dir, name, given.password)
	if err != nil {
		return err
	}
	if err := errors.Join(save(dir+"/name", name+"\n"), save(n.path("server", "db", "bootstrap.json"), shared), save(flag, "")); err != nil {
		return err
	}
	log.Print("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now")
	return nil
}

// readStoredBootstrap runs etcd on loopback for a moment, since its certificates are among what is to be read.
func (s *server) readStoredBootstrap(ctx context.Context, dir, name, password string) (string, error) {
	const clients = "http://127.0.0.1:2399"
	etcd := exec.CommandContext(ctx, s.Etcd, "--data-dir="+dir, "--name="+name, "--listen-client-urls="+clients,
		"--advertise-client-urls="+clients, "--listen-peer-urls=http://127.0.0.1:2400")
	if err := etcd.Start(); err != nil {
		return "", err
	}
	defer func() {
		_ = etcd.Process.Signal(os.Interrupt) // it may have ended already
		_ = etcd.Wait()                       // it ends by that signal
	}()
	var found struct{ Kvs []struct{ Value []byte } }
	if err := retry(ctx, "for the restored etcd", func() error {
		return newClient(clients, "", keyPair{}).call(ctx, http.MethodPost, "/v3/kv/range", object{"key": bootstrapKey(password)}, &found)
	}); err != nil {
		return "", err
	}
	if len(found.Kvs) == 0 {
		return "", errors.New("bootstrap data already found and encrypted with different token")
	}
	return string(found.Kvs[0].Value), nil
}
