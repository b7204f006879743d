package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// noRuntime is a test's way to make a reset fail where upstream's waits for its container runtime and pulls images.
const noRuntime = "/run/stand-in-has-no-runtime"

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
	// A blank host gets authorities of its own first, and the snapshot's only once etcd is up.
	if !exists(s.tlsPath("server-ca.crt")) {
		if err := errors.Join(s.foundCluster(token{password: given.password}), s.reconcile()); err != nil {
			return err
		}
	}
	if exists(noRuntime) {
		return errors.New("failed to pull the runtime's image")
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
	s.shared = *shared
	if err := errors.Join(save(dir+"/name", name+"\n"), s.reconcile(), s.saveBootstrapCopy(), save(flag, "")); err != nil {
		return err
	}
	log.Print("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now")
	return nil
}

// readStoredBootstrap runs etcd on loopback for a moment, since its certificates are among what is to be read.
func (s *server) readStoredBootstrap(ctx context.Context, dir, name, password string) (*bootstrap, error) {
	const clients = "http://127.0.0.1:2399"
	etcd := exec.CommandContext(ctx, s.Etcd, "--data-dir="+dir, "--name="+name, "--listen-client-urls="+clients,
		"--advertise-client-urls="+clients, "--listen-peer-urls=http://127.0.0.1:2400")
	if err := etcd.Start(); err != nil {
		return nil, err
	}
	defer func() {
		_ = etcd.Process.Signal(os.Interrupt) // it may have ended already
		_ = etcd.Wait()                       // it ends by that signal
	}()
	stored, err := loadStored(ctx, newClient(clients, "", keyPair{}), password)
	if err == nil && stored == nil {
		err = errors.New("bootstrap data already found and encrypted with different token")
	}
	return stored, err
}
