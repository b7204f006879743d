package k3s

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// whileWriting requires of f that no two etcd members are ever down at once, and that every write
// of a client succeeds which tries each server once.
func (c *cluster) whileWriting(t *testing.T, f func()) {
	t.Helper()
	client, done := c.adminClient(t), make(chan struct{})
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer close(done)
	repeat := func(what string, try func(n int) error) {
		watchers.Go(func() {
			var slowest time.Duration
			for n := 0; ; n++ {
				select {
				case <-done:
					t.Logf("%d %s, the slowest in %s", n, what, slowest.Round(time.Millisecond))
					return
				case <-time.After(200 * time.Millisecond):
				}
				began := time.Now()
				if err := try(n); err != nil {
					t.Errorf("%s: %v", what, err)
					return
				}
				slowest = max(slowest, time.Since(began))
			}
		})
	}
	repeat("writes", func(n int) error { return c.writeOnce(t, client, n) })
	repeat("counts of members", func(int) error { return c.atMostOneMemberDown() })
	f()
}

func (c *cluster) adminClient(t *testing.T) *http.Client {
	t.Helper()
	read := func(name string) []byte { return []byte(c.servers[0].Read(t, "/var/lib/rancher/k3s/server/tls/"+name)) }
	identity, err := tls.X509KeyPair(read("client-admin.crt"), read("client-admin.key"))
	if err != nil {
		t.Fatal(err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{identity}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(read("server-ca.crt"))
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: config}}
}

func (c *cluster) writeOnce(t *testing.T, client *http.Client, n int) (failures error) {
	for i := range c.servers {
		server := c.servers[(n+i)%len(c.servers)]
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, "https://"+server.Address+":6443/api/v1/namespaces/default",
			strings.NewReader(fmt.Sprintf(`{"metadata": {"annotations": {"write": "%d"}}}`, n)))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/merge-patch+json")
		response, err := client.Do(request)
		if err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
			err = fmt.Errorf("%s answers %s", server.Name, response.Status)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (c *cluster) atMostOneMemberDown() error {
	var down []string
	for _, h := range c.servers {
		if conn, err := net.Dial("tcp", h.Address+":2380"); err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			down = append(down, h.Name)
		}
	}
	if len(down) > 1 {
		return fmt.Errorf("etcd is down on %v at once", down)
	}
	return nil
}

const ownPlay = `- hosts: %s
  become: true
  gather_facts: false
  tasks:
    - %s
`

func (c *cluster) playTask(t *testing.T, hosts, task string, flags ...string) lab.Outcome {
	t.Helper()
	c.Write(t, "own.yaml", fmt.Sprintf(ownPlay, hosts, task))
	return c.Run(t, append([]string{"play", "own.yaml", "-i", "inventory.yaml"}, flags...)...)
}

func TestWritesGoOnThroughAChangeWithoutSerial(t *testing.T) {
	c := built(t)
	const install = "k3s_install:"
	processes := standin.Processes(t, c.servers...)
	c.Write(t, "group_vars/servers/snapshots.yaml", "server_config: {etcd-snapshot-retention: 7}")
	c.whileWriting(t, func() { c.playTask(t, "servers", install).WantChanged("restart k3s") })
	wantOneAtATime(t, c.servers, processes)
	c.untouched(t, func() { c.playTask(t, "servers", install).WantUnchanged() })
}

func TestAUsersRebootIsRefusedWhileAMemberIsDown(t *testing.T) {
	c := built(t)
	down, up := c.servers[2], c.servers[:2]
	c.playTask(t, down.Name, "service: {name: k3s, state: stopped}").WantChanged()
	processes := standin.Processes(t, up...)
	refused := c.playTask(t, "node1", "reboot:")
	overridden := c.playTask(t, "node1", "reboot:", "--check", "--allow-quorum-loss")
	c.playTask(t, down.Name, "reboot:").WantChanged()

	refused.WantFailed("etcd would lose its quorum without node1", "node3 is down")
	overridden.WantChanged("going on, as quorum loss is allowed")
	wantEqual(t, "the other servers", standin.Processes(t, up...), processes)
	wantEqual(t, "the API of the rebooted server, as soon as the task has ended", standin.Kubectl(t, down, "get", "--raw=/readyz"), "ok")
}
