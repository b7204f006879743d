package main

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

// As upstream's, the API servers leave their addresses in etcd, where servers without one find them.
const apiAddressPrefix = "/stand-in/apiaddresses/"

func (s *server) runsEtcd() bool { return !s.on("disable-etcd") }
func (s *server) runsAPI() bool  { return !s.on("disable-apiserver") }

func (s *server) startSteps() ([]func(context.Context) error, error) {
	steps := []func(context.Context) error{s.loadBootstrap, s.writeCredentials, s.recreatePods, s.supervise}
	switch {
	case !s.runsEtcd() && s.text("server", "") == "":
		return nil, errors.New("invalid flag use; --server is required with --disable-etcd")
	case !s.runsAPI() && !s.usesEtcd():
		return nil, errors.New("the stand-in has --disable-apiserver only with embedded etcd")
	case s.runsEtcd():
		steps = append(steps, s.startEtcd, s.syncBootstrap)
	}
	if !s.runsAPI() {
		return append(steps, s.followAPIServers), nil
	}
	return append(steps, s.startControlPlane, s.announceAPI), nil
}

// etcdEndpoints is what the API server stores through. Without its own etcd, it asks the join address at every start.
func (s *server) etcdEndpoints(ctx context.Context) (string, error) {
	if s.runsEtcd() {
		return etcdClients, nil
	}
	var members []member
	err := retry(ctx, "for the addresses of etcd", func() error {
		return s.joined.call(ctx, http.MethodGet, s.route("etcd-members"), nil, &members)
	})
	var urls []string
	for _, m := range members {
		urls = append(urls, m.ClientURLs...)
	}
	slices.Sort(urls)
	return strings.Join(urls, ","), err
}

func (s *server) announceAPI(ctx context.Context) error {
	return retry(ctx, "to announce the API server", func() error {
		_, err := s.noteAPIServer(ctx, s.address)
		return err
	})
}

func (s *server) noteAPIServer(ctx context.Context, address string) (bool, error) {
	if !s.runsEtcd() {
		return true, s.joined.call(ctx, http.MethodPost, s.route("apiserver-add"), address, nil)
	}
	return true, s.etcd.call(ctx, http.MethodPost, "/v3/kv/put", object{"key": []byte(apiAddressPrefix + address), "value": []byte(address)}, nil)
}

func (s *server) serverAddresses(ctx context.Context, _ struct{}) (hosts []string, err error) {
	if !s.runsEtcd() {
		err = s.joined.call(ctx, http.MethodGet, s.route("apiservers"), nil, &hosts)
		return hosts, err
	}
	var found struct{ Kvs []struct{ Value []byte } }
	err = s.etcd.call(ctx, http.MethodPost, "/v3/kv/range", object{"key": []byte(apiAddressPrefix), "range_end": []byte(apiAddressPrefix + "\xff")}, &found)
	for _, entry := range found.Kvs {
		hosts = append(hosts, string(entry.Value))
	}
	return hosts, err
}

// followAPIServers makes a server without an API ready as soon as its etcd is. Its Node comes
// only when an API server has joined, through a balancer on loopback.
func (s *server) followAPIServers(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+s.apiPort())
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	servers := &balancer{file: s.path("agent", "etc", s.Product+"-api-server-agent-load-balancer.json")}
	go servers.serve(listener)
	go func() {
		for ctx.Err() == nil {
			if hosts, err := s.serverAddresses(ctx, struct{}{}); err == nil {
				if err := servers.learn(hosts); err != nil {
					log.Print(err)
				}
			}
			time.Sleep(2 * time.Second)
		}
	}()
	s.ready.Store(true)
	return notifyReady()
}

func (s *server) roleLabels() object {
	labels := object{}
	if s.runsAPI() {
		labels["node-role.kubernetes.io/control-plane"] = "true"
	}
	if s.runsEtcd() && s.usesEtcd() {
		labels["node-role.kubernetes.io/etcd"] = "true"
	}
	return labels
}
