// Package etcd talks to a server's own etcd member, through its JSON gateway and the server's
// SSH connection, so that the host needs no etcdctl. k3s and RKE2 do not serve the gateway there.
package etcd

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const callTimeout = 30 * time.Second

// ErrNoMember means that the host has no credentials for etcd, as with an external one.
var ErrNoMember = errors.New("the host runs no etcd member")

// Credentials are the paths of PEM files on the server.
type Credentials struct{ CA, Certificate, Key string }

// Kubeadm is the client that kubeadm makes for health checks.
var Kubeadm = Credentials{"/etc/kubernetes/pki/etcd/ca.crt",
	"/etc/kubernetes/pki/etcd/healthcheck-client.crt", "/etc/kubernetes/pki/etcd/healthcheck-client.key"}

// Client is one member. It keeps no connection open.
type Client struct{ http http.Client }

// Connect reads the credentials, which takes root. It does not contact the member yet.
func Connect(ctx context.Context, server runner.Reader, files Credentials) (*Client, error) {
	infos, err := hostfs.Inspect(ctx, server, hostfs.Read(files.CA), hostfs.Read(files.Certificate), hostfs.Read(files.Key))
	if err != nil {
		return nil, err
	}
	if !infos[1].Exists() {
		return nil, ErrNoMember
	}
	identity, err := tls.X509KeyPair([]byte(infos[1].Content), []byte(infos[2].Content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", files.Certificate, err)
	}
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM([]byte(infos[0].Content))
	return &Client{http.Client{Transport: &http.Transport{DialContext: server.Dial, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{RootCAs: authority, Certificates: []tls.Certificate{identity}}}}}, nil
}

// Call posts in to a path such as /v3/cluster/member/list, and decodes the answer into out.
func (c *Client) Call(ctx context.Context, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := c.open(ctx, path, in)
	if err != nil {
		return err
	}
	defer answer.Close()
	return json.NewDecoder(answer).Decode(out)
}

// Healthy makes a read that only a member with quorum can serve.
func (c *Client) Healthy(ctx context.Context) error {
	return c.Call(ctx, "/v3/kv/range", map[string][]byte{"key": []byte("health")}, &struct{}{})
}

func (c *Client) open(ctx context.Context, path string, in any) (io.ReadCloser, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://127.0.0.1:2379"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // the status says enough without it
		return nil, fmt.Errorf("etcd answers %s: %s", response.Status, strings.TrimSpace(string(text)))
	}
	return response.Body, nil
}
