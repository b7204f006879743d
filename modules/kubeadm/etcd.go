package kubeadm

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const etcdPeerPort = 2380

type etcdMember struct {
	ID       uint64   `json:"ID,string"`
	Name     string   `json:"name"`
	PeerURLs []string `json:"peerURLs"`
}

// checkEtcdMembers refuses a blank server that etcd still counts as a member: it would come back without its data.
func (n *node) checkEtcdMembers(ctx context.Context, h runner.Reader) error {
	source, err := h.Peer(n.origin.source.host)
	if err != nil {
		return err
	}
	members, err := listEtcdMembers(ctx, source)
	if err != nil {
		return aboutPeer(source.Name(), fmt.Errorf("list etcd's members: %w", err))
	}
	for _, member := range members {
		if member.Name == n.self.Name || slices.Contains(member.PeerURLs, n.self.Endpoint().URL(etcdPeerPort)) {
			return runner.Hint(fmt.Errorf("etcd still has the member %s (%x), whose data this host has lost", n.self.Name, member.ID),
				"run etcdctl member remove %x on another server, and kubectl delete node %s", member.ID, n.self.Name)
		}
	}
	return nil
}

// listEtcdMembers asks a server's own etcd, through its JSON gateway. With an external etcd there are none.
func listEtcdMembers(ctx context.Context, server runner.Reader) ([]etcdMember, error) {
	infos, err := hostfs.Inspect(ctx, server, hostfs.Read(pkiDir+"/etcd/ca.crt"),
		hostfs.Read(pkiDir+"/etcd/healthcheck-client.crt"), hostfs.Read(pkiDir+"/etcd/healthcheck-client.key"))
	if err != nil || !infos[1].Exists() {
		return nil, err
	}
	identity, err := tls.X509KeyPair([]byte(infos[1].Content), []byte(infos[2].Content))
	if err != nil {
		return nil, err
	}
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM([]byte(infos[0].Content))
	client := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DialContext: server.Dial, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{RootCAs: authority, Certificates: []tls.Certificate{identity}}}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://127.0.0.1:2379/v3/cluster/member/list", strings.NewReader("{}"))
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var list struct{ Members []etcdMember }
	err = json.NewDecoder(response.Body).Decode(&list)
	return list.Members, err
}
