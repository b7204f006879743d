package web

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner/playtest"
)

var payload = strings.Repeat("payload\x00", 50000)

func site(downloads *atomic.Int32) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/tool", func(w http.ResponseWriter, r *http.Request) {
		downloads.Add(1)
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(payload))
	})
	mux.HandleFunc("/sums", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%s  tool-arm64\n%s  tool\n", hostfs.SHA1.Sum("other"), hostfs.SHA1.Sum(payload))
	})
	mux.HandleFunc("/named", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="../../offered"`)
		fmt.Fprint(w, "named")
	})
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "part")
	})
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/private", func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "open-sesame" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	mux.Handle("/moved", http.RedirectHandler("/echo", http.StatusFound))
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "s1"})
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.Header().Set("Skipped", "yes")
		_ = json.NewEncoder(w).Encode(map[string]string{"seen": strings.Join(strings.Fields(r.Method+" "+r.Header.Get("Content-Type")+" "+string(body)), " "), "host": r.Host})
	})
	return mux
}

// serve starts a site, and returns a function that makes a task with URL standing for its address.
func serve(t *testing.T) (p *playtest.Project, task func(string) string, downloads *atomic.Int32) {
	downloads = new(atomic.Int32)
	server := httptest.NewServer(site(downloads))
	t.Cleanup(server.Close)
	return playtest.Local(t, Modules()...), func(text string) string {
		return playtest.Tasks("- " + strings.ReplaceAll(text, "URL", server.URL))
	}, downloads
}

func TestGetURLConverges(t *testing.T) {
	p, task, downloads := serve(t)
	pinned := task("get_url: {url: URL/tool, dest: pinned, mode: '0700', checksum: 'sha256:" + hostfs.SHA256.Sum(payload) + "'}")
	if got := p.Converge(pinned); downloads.Load() != 1 || p.Read("pinned") != payload || got.Value("mode") != "0700" || got.Value("status_code") != 200 {
		t.Errorf("%d downloads; registered %v", downloads.Load(), got.Value())
	}
	p.Write("pinned", "spoilt")
	p.Converge(pinned)
	p.Converge(task("get_url: {url: URL/tool, dest: listed, checksum: 'sha1:URL/sums'}"))
	p.Converge(task("get_url: {url: URL/private, dest: private, url_username: me, url_password: open-sesame}"))
	p.Converge(task("get_url: {url: URL/named, dest: .}"))
	p.Write("newer", "edited")
	p.Run(task("get_url: {url: URL/tool, dest: newer}")).WantUnchanged()
	forced := p.Converge(task("get_url: {url: URL/tool, dest: newer, force: true, backup: true}"))
	if p.Read("offered") != "named" || p.Read("newer") != payload || p.Read(forced.Value("backup_file").(string)) != "edited" {
		t.Error("a file has the wrong content")
	}
	p.Check(task("get_url: {url: URL/tool, dest: later/tool}")).WantOK("deferred")
}

func TestSuccessShowsNoCredentials(t *testing.T) {
	p, task, _ := serve(t)
	tasks := task("get_url: {url: 'URL/tool?key=hunter2', dest: tool}\n- uri: {url: 'URL/echo?key=hunter2'}")
	tasks = strings.ReplaceAll(tasks, "://", "://hunter3@")
	if log := p.Check(tasks).WantChanged().String() + p.Run(tasks).WantChanged("/tool").String(); strings.Contains(log, "hunter") {
		t.Errorf("credentials are in:\n%s", log)
	}
}

func TestAFailedDownloadWritesNothing(t *testing.T) {
	p, task, _ := serve(t)
	for arguments, cause := range map[string]string{
		"url: URL/nothing":                        "404",
		"url: URL/cut":                            "cut short",
		"url: URL/silent, timeout: 0.2":           "nothing arrived",
		"url: URL/private":                        "401",
		"url: URL/named, checksum: sha1:URL/sums": "no checksum for named",
		"url: URL/tool, checksum: 'sha256:abc'":   "no sha256 digest",
		"url: 'ftp://mirror.invalid/x'":           "http://",
		"url: URL/tool, checksum: 'md5:" + hostfs.MD5.Sum("other") + "'": "does not match",
	} {
		p.Run(task("get_url: {dest: file, " + arguments + "}")).WantFailed(cause)
	}
	if left, _ := os.ReadDir(p.Dir); len(left) != 2 {
		t.Errorf("left %v", left)
	}
}

func TestURI(t *testing.T) {
	p, task, downloads := serve(t)
	p.Write("files/body", "from a file")
	for arguments, want := range map[string]string{
		"url: URL/moved": "GET",
		"url: URL/echo, method: post, body_format: json, body: {b: [1], a: x}":                `POST application/json {"b":[1],"a":"x"}`,
		"url: URL/echo, method: PUT, body_format: form-urlencoded, body: {a: [1, 2], b: x y}": "PUT application/x-www-form-urlencoded a=1&a=2&b=x+y",
		"url: URL/echo, method: POST, src: body, headers: {content-type: text/x}":             "POST text/x from a file",
	} {
		got := p.Run(task("uri: {" + arguments + "}")).WantUnchanged()
		if got.Value("json", "seen") != want || got.Value("cookies", "session") != "s1" || got.Value("skipped") != nil || got.Value("content") != nil {
			t.Errorf("%s registered %v", arguments, got.Value())
		}
	}
	form := p.Run(task("uri: {url: URL/echo, method: POST, body_format: form-multipart, body: {up: {filename: body}}}")).WantOK()
	if seen := form.Value("json", "seen").(string); !strings.Contains(seen, "filename=body; name=up") || !strings.Contains(seen, "from a file") {
		t.Errorf("the form was %s", seen)
	}
	p.Run(task("uri: {url: URL/moved, method: POST, status_code: '201,302'}")).WantOK()
	if failed := p.Run(task("uri: {url: URL/nothing}")).WantFailed("404 and not [200]"); failed.Value("status") != 404 || failed.Changed() != 0 {
		t.Errorf("registered %v", failed.Value())
	}
	p.Run(task("uri: {url: URL/silent, timeout: 0.2, status_code: [-1]}")).WantOK()
	p.Check(task("uri: {url: URL/tool}")).WantOK("skipped")
	p.Run(task("uri: {url: URL/tool, creates: site.yaml}\n- uri: {url: URL/tool, removes: nothing}")).WantUnchanged()
	if downloads.Load() != 0 {
		t.Error("a skipped task made its request")
	}
	p.Run(task("uri: {url: URL/tool, dest: saved}")).WantChanged()
	if p.Run(task("uri: {url: URL/tool, dest: saved}")).WantUnchanged(); p.Read("saved") != payload {
		t.Error("the answer was not saved")
	}
}

func TestProxyAndSocket(t *testing.T) {
	p, task, _ := serve(t)
	proxied := p.Run(task("uri: {url: 'http://mirror.invalid/echo'}\n  environment: {http_proxy: URL, no_proxy: other.invalid}")).WantOK()
	if got := proxied.Value("json", "host"); got != "mirror.invalid" {
		t.Errorf("the proxy saw %v", got)
	}
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() { _ = http.Serve(listener, site(nil)) }()
	p.Run(task("uri: {url: 'http://daemon.invalid/echo', unix_socket: " + socket + "}")).WantOK()
}

func TestCertificates(t *testing.T) {
	server := httptest.NewUnstartedServer(site(nil))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	p := playtest.Local(t, Modules()...)
	p.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	p.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	request := func(more string) playtest.Outcome {
		return p.Run(playtest.Tasks("- uri: {url: " + server.URL + "/echo, " + more))
	}
	const client = "client_cert: cert.pem, client_key: key.pem"
	request(client+"}").WantFailed("unknown authority", "ca_path")
	request("ca_path: cert.pem}").WantFailed("GET")
	request(client + ", ca_path: cert.pem}").WantOK()
	request(client + ", validate_certs: false}").WantOK()
	request(client + "}\n  environment: {SSL_CERT_FILE: cert.pem}").WantOK()
}
