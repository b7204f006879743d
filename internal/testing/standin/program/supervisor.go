package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
)

const secretsPath = "/api/v1/namespaces/kube-system/secrets"

// application is a node asking for its kubelet's credentials.
type application struct{ Name, Password string }

// grant is the answer, with the settings that agents take from their server.
type grant struct {
	Identity   keyPair
	BuiltinCNI bool
}

func (s *server) supervise(ctx context.Context) error {
	routes := http.NewServeMux()
	routes.HandleFunc("/ping", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "pong") })
	routes.HandleFunc("/cacerts", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, s.shared.ServerCA.Cert) })
	forServers := []string{s.shared.Password}
	forAgents := []string{s.shared.Password, s.text("agent-token", s.shared.Password)}
	routes.Handle(s.route("server-bootstrap"), endpoint(s, forServers, func(context.Context, struct{}) (bootstrap, error) { return s.shared, nil }))
	routes.Handle(s.route("etcd-add"), endpoint(s, forServers, s.addMember))
	routes.Handle(s.route("etcd-promote"), endpoint(s, forServers, s.promoteMember))
	routes.Handle(s.route("readyz"), endpoint(s, forAgents, func(context.Context, struct{}) (string, error) { return "ok", nil }))
	routes.Handle(s.route("kubelet"), endpoint(s, forAgents, s.admit))
	routes.Handle(s.route("apiservers"), endpoint(s, forAgents, s.serverAddresses))
	routes.Handle(s.route("apiserver-add"), endpoint(s, forServers, s.noteAPIServer))
	routes.Handle(s.route("etcd-members"), endpoint(s, forServers, func(ctx context.Context, _ struct{}) ([]member, error) { return s.members(ctx) }))
	if s.isK3s() && s.runsAPI() {
		routes.Handle("/", s.apiProxy())
	} else if s.isK3s() {
		routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "apiserver disabled", http.StatusServiceUnavailable)
		})
	}
	certificate, err := s.serving.certificate()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", ":"+s.pick("6443", "9345"))
	if err != nil {
		return err
	}
	supervisor := &http.Server{Handler: routes, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{
		Certificates: []tls.Certificate{certificate}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: pool(s.shared.ClientCA.Cert)}}
	context.AfterFunc(ctx, func() { supervisor.Close() })
	go func() {
		if err := supervisor.ServeTLS(listener, "", ""); ctx.Err() == nil {
			s.fail(err)
		}
	}()
	return nil
}

func endpoint[In, Out any](s *server, passwords []string, answer func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != passwords[0] && given != passwords[len(passwords)-1] {
			http.Error(w, "not authorized", http.StatusUnauthorized)
			return
		}
		if !s.ready.Load() {
			http.Error(w, "runtime core not ready", http.StatusServiceUnavailable)
			return
		}
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out, err := answer(r.Context(), in)
		if status, ok := errors.AsType[statusError](err); ok {
			http.Error(w, status.body, status.code)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else if err := json.NewEncoder(w).Encode(out); err != nil {
			log.Print(err)
		}
	}
}

// apiProxy serves the API on the supervisor's port, vouching for each client certificate.
func (s *server) apiProxy() http.Handler {
	target := &url.URL{Scheme: "https", Host: "127.0.0.1:" + s.apiPort()}
	proxy := func(identity keyPair) *httputil.ReverseProxy {
		return &httputil.ReverseProxy{
			Transport: newClient("", s.shared.ServerCA.Cert, identity).transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
			Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
				http.Error(w, "apiserver not ready", http.StatusServiceUnavailable)
			}}
	}
	vouching, plain := proxy(s.proxy), proxy(keyPair{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.VerifiedChains) == 0 {
			plain.ServeHTTP(w, r)
			return
		}
		user := r.TLS.VerifiedChains[0][0].Subject
		r.Header.Set("X-Remote-User", user.CommonName)
		r.Header["X-Remote-Group"] = user.Organization
		vouching.ServeHTTP(w, r)
	})
}

func (s *server) passwordSecret(node string) string { return node + ".node-password." + s.Product }

// admit checks a node's password against the one it first came with.
func (s *server) admit(ctx context.Context, applicant application) (grant, error) {
	name := s.passwordSecret(applicant.Name)
	var secret struct{ Data struct{ Hash []byte } }
	err := s.api.call(ctx, http.MethodGet, secretsPath+"/"+name, nil, &secret)
	if hasStatus(err, http.StatusNotFound) {
		err = s.api.call(ctx, http.MethodPost, secretsPath,
			object{"metadata": object{"name": name}, "stringData": object{"hash": hashPassword(applicant.Password, randomHex(8))}}, &secret)
	}
	if err != nil {
		return grant{}, err
	}
	if !passwordFits(applicant.Password, string(secret.Data.Hash)) {
		return grant{}, statusError{http.StatusForbidden, "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match server node-passwd entry"}
	}
	identity, err := s.shared.ClientCA.issue("system:node:"+applicant.Name, "system:nodes")
	return grant{identity, s.text(s.pick("flannel-backend", "cni"), "") != "none"}, err
}
