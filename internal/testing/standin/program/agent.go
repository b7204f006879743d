package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

func runAgent(ctx context.Context, n *node) error {
	server, err := url.Parse(n.text("server", ""))
	if err != nil || server.Scheme != "https" {
		return errors.New("--server is required, and must be an https:// URL")
	}
	if n.text("token", "") == "" {
		return errors.New("--token is required")
	}
	given, err := parseToken(n.text("token", ""))
	if err != nil {
		return err
	}
	servers := &balancer{file: n.path("agent", "etc", n.Product+"-agent-load-balancer.json"), configured: server.Hostname()}
	if saved, err := os.ReadFile(servers.file); err == nil {
		if err := json.Unmarshal(saved, &servers.learned); err != nil {
			return err
		}
	}
	var granted grant
	var authority string
	var supervisor *client
	if err := retry(ctx, "to retrieve agent configuration; server is not ready", func() error {
		var failures []error
		for _, host := range servers.hosts() {
			var err error
			supervisor, authority, err = supervisorClient(ctx, "https://"+net.JoinHostPort(host, server.Port()), "node", given)
			if err == nil {
				err = supervisor.call(ctx, http.MethodPost, n.route("kubelet"), application{n.name, n.password}, &granted)
			}
			if err == nil {
				return nil
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	}); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+n.pick("6444", "6443"))
	if err != nil {
		return err
	}
	defer listener.Close()
	go servers.serve(listener)
	if _, err := startKubelet(ctx, n, "https://"+listener.Addr().String(), authority, granted); err != nil {
		return err
	}
	if err := notifyReady(); err != nil {
		return err
	}
	for {
		var hosts []string
		if supervisor.call(ctx, http.MethodGet, n.route("apiservers"), nil, &hosts) == nil {
			if err := servers.learn(hosts); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(20 * time.Second):
		}
	}
}

// balancer is an agent's way to the API: any server that it has heard of.
type balancer struct {
	file, configured string
	mu               sync.Mutex
	learned          []string
}

func (b *balancer) hosts() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return append(strings.Fields(b.configured), b.learned...)
}

func (b *balancer) learn(hosts []string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Equal(hosts, b.learned) {
		return nil
	}
	b.learned = hosts
	data, err := json.Marshal(hosts)
	return errors.Join(err, save(b.file, string(data)))
}

func (b *balancer) serve(listener net.Listener) {
	for {
		local, err := listener.Accept()
		if err != nil {
			return
		}
		go b.forward(local)
	}
}

func (b *balancer) forward(local net.Conn) {
	defer local.Close()
	for _, host := range b.hosts() {
		remote, err := net.DialTimeout("tcp", net.JoinHostPort(host, "6443"), 2*time.Second)
		if err != nil {
			continue
		}
		go func() {
			_, _ = io.Copy(remote, local) // either end closing ends both
			remote.Close()
		}()
		_, _ = io.Copy(local, remote)
		return
	}
}
