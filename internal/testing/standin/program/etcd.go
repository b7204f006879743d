package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
)

// As upstream's, etcd speaks only gRPC on its usual port, and JSON on a local one.
const (
	etcdClients = "https://127.0.0.1:2379"
	etcdGateway = "https://127.0.0.1:2382"
)

type member struct {
	ID         string
	Name       string
	PeerURLs   []string
	ClientURLs []string
	IsLearner  bool
}

// nodeName drops the random suffix that every member's name has.
func (m member) nodeName() string { return m.Name[:max(strings.LastIndex(m.Name, "-"), 0)] }

// usesEtcd is false for a k3s server with neither cluster-init nor server. That one would use
// SQLite; here it keeps a private etcd beside an empty state.db, and lets no server join.
func (s *server) usesEtcd() bool {
	return !s.isK3s() || s.on("cluster-init") || s.text("server", "") != "" || exists(s.path("server", "db", "etcd"))
}

func (s *server) etcdDir() string {
	if s.usesEtcd() {
		return s.path("server", "db", "etcd")
	}
	return s.path("server", "db", "private")
}

func (s *server) hasData() bool { return exists(s.etcdDir() + "/member") }

func (s *server) startEtcd(ctx context.Context) error {
	if private := s.path("server", "db", "private"); !s.usesEtcd() {
		if err := save(s.path("server", "db", "state.db"), ""); err != nil {
			return err
		}
	} else if exists(private) {
		if err := errors.Join(os.Rename(private, s.etcdDir()), os.Remove(s.path("server", "db", "state.db"))); err != nil {
			return err
		}
	}
	name, err := remember(s.etcdDir()+"/name", s.name+"-"+randomHex(4))
	if err != nil {
		return err
	}
	url := func(port string) string { return "https://" + net.JoinHostPort(s.address, port) }
	self := member{Name: name, PeerURLs: []string{url("2380")}}
	initial, state := []string{name + "=" + url("2380")}, "new"
	if s.joined != nil {
		if initial, err = s.joinEtcd(ctx, self); err != nil {
			return err
		}
		state = "existing"
	}
	// Remembered, so that a static pod's command line stays the same.
	first, err := remember(s.etcdDir()+"/initial", "--initial-cluster="+strings.Join(initial, ",")+" --initial-cluster-state="+state)
	if err != nil {
		return err
	}
	args := append(strings.Fields(first), "--name="+name, "--data-dir="+s.etcdDir(), "--log-level=warn", "--unsafe-no-fsync",
		"--heartbeat-interval=500", "--election-timeout=5000",
		"--listen-client-urls="+etcdClients+","+url("2379"), "--listen-client-http-urls="+etcdGateway, "--advertise-client-urls="+url("2379"),
		"--listen-peer-urls="+url("2380"), "--initial-advertise-peer-urls="+url("2380"))
	for _, side := range []string{"--", "--peer-"} {
		args = append(args, side+"client-cert-auth", side+"trusted-ca-file="+s.tlsPath("etcd/server-ca.crt"),
			side+"cert-file="+s.tlsPath("etcd/client.crt"), side+"key-file="+s.tlsPath("etcd/client.key"))
	}
	s.launch(ctx, true, s.Etcd, s.withExtra("etcd-arg", args...))
	if s.joined != nil {
		if err := retry(ctx, "to be promoted from learner", func() error {
			return s.joined.call(ctx, http.MethodPost, s.route("etcd-promote"), self, nil)
		}); err != nil {
			return err
		}
	}
	return retry(ctx, "for etcd", func() error {
		return s.etcd.call(ctx, http.MethodPost, "/v3/kv/range", object{"key": []byte("health")}, nil)
	})
}

// joinEtcd returns etcd's initial cluster.
func (s *server) joinEtcd(ctx context.Context, self member) ([]string, error) {
	var members []member
	var refused error
	err := retry(ctx, "to join etcd", func() error {
		err := s.joined.call(ctx, http.MethodPost, s.route("etcd-add"), self, &members)
		if hasStatus(err, http.StatusConflict) {
			refused = fmt.Errorf("etcd cluster join failed: %w", err)
			return nil
		}
		return err
	})
	var initial []string
	for _, m := range members {
		if slices.Equal(m.PeerURLs, self.PeerURLs) {
			m.Name = self.Name
		}
		initial = append(initial, m.Name+"="+m.PeerURLs[0])
	}
	return initial, errors.Join(err, refused)
}

func (s *server) members(ctx context.Context) ([]member, error) {
	var list struct{ Members []member }
	if !s.runsEtcd() {
		err := s.joined.call(ctx, http.MethodGet, s.route("etcd-members"), nil, &list.Members)
		return list.Members, err
	}
	err := s.etcd.call(ctx, http.MethodPost, "/v3/cluster/member/list", object{}, &list)
	return list.Members, err
}

func (s *server) addMember(ctx context.Context, joining member) ([]member, error) {
	if !s.usesEtcd() || !s.runsEtcd() {
		return nil, statusError{http.StatusConflict, "etcd disabled"}
	}
	members, err := s.members(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		switch sameURL := slices.Equal(m.PeerURLs, joining.PeerURLs); {
		case sameURL && (m.Name == "" || m.Name == joining.Name):
			return members, nil
		case sameURL || m.nodeName() == joining.nodeName():
			return nil, statusError{http.StatusConflict, "duplicate node name found, please use a unique name for this node"}
		}
	}
	var added struct{ Members []member }
	if err := s.etcd.call(ctx, http.MethodPost, "/v3/cluster/member/add", object{"peerURLs": joining.PeerURLs, "isLearner": true}, &added); err != nil {
		return nil, errors.New(err.Error()) // without etcd's status, which is not ours to pass on
	}
	return added.Members, nil
}

func (s *server) promoteMember(ctx context.Context, joining member) (bool, error) {
	members, err := s.members(ctx)
	if err != nil {
		return false, err
	}
	at := slices.IndexFunc(members, func(m member) bool { return m.Name == joining.Name })
	if at < 0 {
		return false, errors.New("the member has not started")
	}
	if members[at].IsLearner {
		err = s.etcd.call(ctx, http.MethodPost, "/v3/cluster/member/promote", object{"ID": members[at].ID}, nil)
	}
	return err == nil, err
}

// forgetDeletedNodes removes a deleted Node's etcd member and its password.
func (s *server) forgetDeletedNodes(ctx context.Context) {
	watch(ctx, s.api, "/api/v1/nodes?watch=1", func(event string, deleted struct{ Metadata metadata }) error {
		if event != "DELETED" {
			return nil
		}
		name := deleted.Metadata.Name
		err := retry(ctx, "to delete the password of "+name, func() error {
			if err := s.api.call(ctx, http.MethodDelete, secretsPath+"/"+s.passwordSecret(name), nil, nil); !hasStatus(err, http.StatusNotFound) {
				return err
			}
			return nil
		})
		if !s.runsEtcd() {
			return err
		}
		// Every server tries, and all but one time out. By their next try the host may have joined
		// again, so the member is chosen once.
		var stale []member
		err = errors.Join(err, retry(ctx, "to list the members", func() (err error) {
			stale, err = s.members(ctx)
			return err
		}))
		at := slices.IndexFunc(stale, func(m member) bool { return m.nodeName() == name })
		if err != nil || at < 0 {
			return err
		}
		log.Printf("Removing etcd member %s", stale[at].Name)
		return retry(ctx, "to remove the member of "+name, func() error {
			members, err := s.members(ctx)
			if err != nil || !slices.ContainsFunc(members, func(m member) bool { return m.ID == stale[at].ID }) {
				return err
			}
			return s.etcd.call(ctx, http.MethodPost, "/v3/cluster/member/remove", object{"ID": stale[at].ID}, nil)
		})
	})
}
