package quorum_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/host"
	"example.com/runner/runner/playtest"
)

var hosts = lab.Share(3)

func TestMain(m *testing.M) { lab.Main(m) }

// shape is how a distribution lays a server out. Each list is a CA, a certificate and a key.
type shape struct {
	unit, dataDir, kubeconfig string
	etcd, api                 []string
	others                    map[string]string
}

func rancherShape(unit, dataDir string, others map[string]string) shape {
	in := dataDir + "/server/"
	return shape{unit, in + "db/etcd", in + "cred/admin.kubeconfig",
		[]string{in + "tls/etcd/server-ca.crt", in + "tls/etcd/client.crt", in + "tls/etcd/client.key"},
		[]string{in + "tls/server-ca.crt", in + "tls/client-admin.crt", in + "tls/client-admin.key"}, others}
}

const pki = "/etc/kubernetes/pki/"

var (
	k3s     = rancherShape("k3s", "/var/lib/rancher/k3s", nil)
	rke2    = rancherShape("rke2-server", "/var/lib/rancher/moved", map[string]string{"/etc/rancher/rke2/config.yaml.d/disk.yml": "data-dir: /var/lib/rancher/moved\n"})
	kubeadm = shape{"kubelet", "/var/lib/etcd", "/etc/kubernetes/scheduler.conf",
		[]string{pki + "etcd/ca.crt", pki + "etcd/healthcheck-client.crt", pki + "etcd/healthcheck-client.key"},
		[]string{pki + "ca.crt", pki + "apiserver-kubelet-client.crt", pki + "apiserver-kubelet-client.key"},
		map[string]string{"/etc/kubernetes/manifests/etcd.yaml": "", "/etc/kubernetes/manifests/kube-apiserver.yaml": ""}}
)

// testCluster is real etcd under a distribution's unit name and paths. The API is a stand-in that
// answers /readyz and nothing else.
type testCluster struct {
	*playtest.Project
	lab     *lab.Lab
	members []*lab.Host
	unit    string
	client  *http.Client
	// unready holds the addresses of the hosts whose API is not ready.
	unready sync.Map
}

// As on k3s and RKE2, port 2379 serves gRPC alone. The pause widens the window in which
// two careless restarts would overlap.
const unitFile = `[Service]
Environment=ETCD_DATA_DIR=%[4]s
ExecStartPre=sh -c 'if [ -e /var/log/turns ]; then sleep 1; fi; date +"%%%%s.%%%%N up" >>/var/log/turns'
ExecStart=%[1]s --name=%[2]s-0a1b2c3d --log-level=error --unsafe-no-fsync --initial-cluster=%[5]s \
 --listen-peer-urls=http://%[3]s:2380 --initial-advertise-peer-urls=http://%[3]s:2380 --listen-client-http-urls=https://%[3]s:2382 \
 --listen-client-urls=https://127.0.0.1:2379,https://%[3]s:2379 --advertise-client-urls=https://%[3]s:2379 \
 --client-cert-auth --trusted-ca-file=%[6]s --cert-file=%[7]s --key-file=%[8]s
ExecStopPost=sh -c 'date +"%%%%s.%%%%N down" >>/var/log/turns'
[Install]
WantedBy=multi-user.target
`

const kubeconfigFile = `apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local}}]
clusters: [{name: local, cluster: {server: %q}}]
`

// newCluster's inventory has no groups, since membership must come from the hosts.
func newCluster(t *testing.T, s shape, size int) *testCluster {
	l := hosts.Get(t)
	c := &testCluster{lab: l, members: l.Hosts[:size], unit: s.unit}
	c.Project = c.newProject(t, l.Inventory("ops"))
	certificate, key, config := selfSigned(t, l)
	c.client = &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{TLSClientConfig: config.Clone(), DisableKeepAlives: true}}
	files := map[string]string{s.kubeconfig: fmt.Sprintf(kubeconfigFile, c.serveAPI(t, config))}
	for i, content := range []string{certificate, certificate, key} {
		files[s.etcd[i]], files[s.api[i]] = content, content
	}
	for name, content := range s.others {
		files[name] = content
	}
	var initial []string
	for _, h := range c.members {
		initial = append(initial, fmt.Sprintf("%s-0a1b2c3d=http://%s:2380", h.Name, h.Address))
	}
	etcd := path.Join("/srv/lab", filepath.Base(filepath.Dir(filepath.Dir(lab.Kubernetes(t, lab.OlderKubernetes).Etcd))), "bin/etcd")
	for _, h := range c.members {
		t.Cleanup(func() {
			h.Run(t, `systemctl kill -s KILL "$1" || true; systemctl disable --now "$1"; iptables -F; rm -rf /etc/systemd/system/"$1".service* /etc/rancher /etc/kubernetes /var/lib/rancher /var/lib/etcd /var/log/turns
				systemctl daemon-reload; systemctl reset-failed`, s.unit)
		})
		files["/etc/systemd/system/"+s.unit+".service"] = fmt.Sprintf(unitFile, etcd, h.Name, h.Address, s.dataDir, strings.Join(initial, ","), s.etcd[0], s.etcd[1], s.etcd[2])
		arguments := []string{s.unit}
		for name, content := range files {
			arguments = append(arguments, name, content)
		}
		h.Run(t, `unit=$1; shift
			while [ $# -gt 0 ]; do mkdir -p "${1%/*}"; printf %s "$2" >"$1"; case $1 in *.key) chmod 600 "$1" ;; esac; shift 2; done
			systemctl daemon-reload; systemctl enable --now "$unit"`, arguments...)
	}
	for _, h := range c.members {
		c.mustWrite(t, h)
	}
	return c
}

func (c *testCluster) newProject(t *testing.T, inventory string) *playtest.Project {
	p := playtest.New(t, inventory, host.Modules()...)
	p.Options.Guard = quorum.New(false)
	return p
}

func (c *testCluster) serveAPI(t *testing.T, config *tls.Config) string {
	listener, err := net.Listen("tcp", c.lab.Address+":0")
	if err != nil {
		t.Fatal(err)
	}
	api := &httptest.Server{Listener: listener, TLS: config, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		if _, unready := c.unready.Load(from); unready || r.URL.Path != "/readyz" {
			http.Error(w, "[+]ping ok\n[-]informer-sync failed: reason withheld", http.StatusInternalServerError)
		}
	})}}
	api.StartTLS()
	t.Cleanup(api.Close)
	return api.URL
}

// selfSigned makes one certificate that serves as CA, server and client.
func selfSigned(t *testing.T, l *lab.Lab) (certificate, key string, config *tls.Config) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "etcd"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, DNSNames: []string{"kubernetes"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	for _, h := range l.Hosts {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(h.Address))
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(err)
	encoded, err := x509.MarshalECPrivateKey(private)
	must(err)
	certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(certificate))
	return certificate, string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded})), &tls.Config{RootCAs: pool, ClientCAs: pool,
		ClientAuth: tls.RequireAndVerifyClientCert, Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: private}}}
}

// write stores a key as a client would: through any of the hosts, trying until its deadline.
func (c *testCluster) write(timeout time.Duration, through ...*lab.Host) (err error) {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		for _, h := range through {
			var response *http.Response
			if response, err = c.client.Post("https://"+h.Address+":2382/v3/kv/put", "application/json", strings.NewReader(`{"key": "a2V5"}`)); err != nil {
				continue
			}
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
			err = fmt.Errorf("%s: %s", h.Name, body)
		}
	}
	return err
}

func (c *testCluster) mustWrite(t *testing.T, through ...*lab.Host) {
	t.Helper()
	if err := c.write(time.Minute, through...); err != nil {
		t.Fatalf("etcd takes no write: %v", err)
	}
}

// stops counts how often each member has gone down, and requires that no two ever were at once.
func (c *testCluster) stops(t *testing.T, of ...*lab.Host) (counts []int) {
	t.Helper()
	var turns []string
	for _, h := range of {
		log := strings.Split(h.Run(t, "cat /var/log/turns"), "\n")[1:]
		turns, counts = append(turns, log...), append(counts, (len(log)+1)/2)
	}
	slices.Sort(turns)
	for i, turn := range turns {
		if !strings.HasSuffix(turn, []string{"down", "up"}[i%2]) {
			t.Fatalf("two members were down at once:\n%s", strings.Join(turns, "\n"))
		}
	}
	return counts
}

func (c *testCluster) wantStops(t *testing.T, want ...int) {
	t.Helper()
	if got := c.stops(t, c.members[:len(want)]...); !slices.Equal(got, want) {
		t.Errorf("the members went down %v times, want %v", got, want)
	}
}

func play(hosts string, tasks ...string) string {
	return fmt.Sprintf("- hosts: %s\n  become: true\n  gather_facts: false\n  tasks:\n    - %s\n", hosts, strings.Join(tasks, "\n    - "))
}

func (c *testCluster) task(state string) string {
	return fmt.Sprintf("systemd: {name: %s, state: %s, no_block: true}", c.unit, state)
}
