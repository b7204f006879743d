package registration_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/registration"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

const token = "fleet-token-for-tests"

// fleet is a stand-in for a user's service. Each answer is "STATUS|Retry-After|body"; after the last, it accepts.
type fleet struct {
	url      string
	mu       sync.Mutex
	answers  []string
	received []string
}

func newFleet(t *testing.T, answers ...string) *fleet {
	f := &fleet{answers: answers}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.Method != http.MethodPost || r.Header.Get("Authorization") != "Bearer "+token {
			t.Errorf("%s with %v: %v", r.Method, r.Header, err)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.received = append(f.received, string(body)); len(f.received) > len(f.answers) {
			return
		}
		answer := strings.Split(f.answers[len(f.received)-1]+"||", "|")
		status, _ := strconv.Atoi(answer[0])
		w.Header().Set("Retry-After", answer[1])
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, answer[2])
	}))
	t.Cleanup(server.Close)
	f.url = server.URL + "/secret-path"
	return f
}

func (f *fleet) want(t *testing.T, requests int) (last string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.received) != requests {
		t.Fatalf("%d requests, want %d", len(f.received), requests)
	}
	return f.received[requests-1]
}

func register(server *apiserver.Server, url, more string) string {
	return playtest.Tasks(fmt.Sprintf("- cluster_register: {kubeconfig: %s, url: %q, token: %s, playbook: site.yaml, remaining_tags: [addons, verify], %s}\n"+
		"- debug: {msg: the run goes on}", server.Kubeconfig, url, token, more))
}

func TestRegistersOncePerIdentityAndService(t *testing.T) {
	server, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(registration.Modules()...)...)
	namespace, err := server.CoreV1().Namespaces().Get(t.Context(), "kube-system", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	service, second := newFleet(t, "429|0", "503|0"), newFleet(t)
	log := p.Converge(register(server, service.url, "name: prod")).String()
	if body := service.want(t, 3); !strings.Contains(body, string(namespace.UID)) || !strings.Contains(body, `"name": "prod"`) || !strings.Contains(body, lab.NewerKubernetes) {
		t.Errorf("sent %s", body)
	}
	if strings.Contains(log, token) || strings.Contains(log, "secret-path") {
		t.Errorf("a secret is in\n%s", log)
	}
	p.Converge(register(server, second.url, "name: prod"))
	p.Run(register(server, service.url, "name: prod")).WantUnchanged()
	p.Converge(register(server, service.url, "name: prod, labels: {site: a}"))
	service.want(t, 4)
}

func TestABusyServiceStopsTheRun(t *testing.T) {
	server, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(registration.Modules()...)...)
	service := newFleet(t, "429|0", "503|0", `429|0|{"data": {"code": "RATE_LIMITED"}}`)
	stopped := p.Run(register(server, service.url, "")).WantFailed("still busy after 3 tries", "429 Too Many Requests, with the code RATE_LIMITED",
		"left to do: the registration, addons, verify", "runner play site.yaml -i "+p.Dir+"/inventory.yaml --tags addons,verify")
	if service.want(t, 3); strings.Contains(stopped.String(), "the run goes on") {
		t.Errorf("the run went on:\n%s", stopped)
	}
	p.Run(register(server, service.url, "")).WantChanged("the run goes on")
}

func TestOtherRefusalsWarn(t *testing.T) {
	server, p := apiserver.Get(t), playtest.Local(t, cluster.WithSpec(registration.Modules()...)...)
	for answer, want := range map[string]string{
		`403||{"code": "quota_exceeded"}`:                "403 Forbidden, with the code quota_exceeded;",
		`400||{"code": 400, "error": {"code": "E.Bad"}}`: "400 Bad Request, with the code E.Bad;",
		`401||{"code": "no such token: abc"}`:            "401 Unauthorized;",
		"429":                                            "429 Too Many Requests;",
		"500|0|<html>":                                   "500 Internal Server Error;",
		"302":                                            "302 Found;",
	} {
		service := newFleet(t, answer)
		p.Run(register(server, service.url, "")).WantUnchanged("the cluster is not registered", want, "the run goes on")
		service.want(t, 1)
		p.Run(register(server, service.url, "")).WantChanged()
	}
	p.Run(register(server, "fleet.example.com", "")).WantFailed("must start with https://")
}

func TestHeartbeatOf600Nodes(t *testing.T) {
	server, service := apiserver.Get(t), newFleet(t, "503|0")
	for i := range 600 {
		server.AddNode(t, fmt.Sprintf("node%03d", i), func(n *corev1.Node) {
			switch i {
			case 598:
				n.Status.Conditions[0].Status = corev1.ConditionUnknown
			case 599:
				n.Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
			}
		})
	}
	audit, start := server.Audit(t), time.Now()
	summary, err := registration.Heartbeat{URL: service.url, Token: token + "\n", Kubeconfig: server.Kubeconfig}.Send(t.Context())
	t.Logf("it took %s", time.Since(start))
	if err != nil || !strings.Contains(summary, "599 of 600") {
		t.Fatal(summary, err)
	}
	// One list, in two pages.
	if requests := audit.Requests(t); !slices.Equal(requests, []string{"get namespaces/kube-system", "list nodes", "list nodes"}) {
		t.Errorf("asked for %q", requests)
	}
	var sent struct {
		Format, NodeCount, ReadyNodeCount int
		Nodes                             []struct{ Name string }
	}
	if err := json.Unmarshal([]byte(service.want(t, 2)), &sent); err != nil {
		t.Fatal(err)
	}
	if sent.Format != 1 || sent.NodeCount != 600 || sent.ReadyNodeCount != 599 || len(sent.Nodes) != 500 || sent.Nodes[0].Name != "node599" || sent.Nodes[1].Name != "node598" {
		t.Errorf("sent %+v", sent)
	}
}

func TestAHeartbeatThatIsNotDeliveredFails(t *testing.T) {
	server := apiserver.Get(t)
	for want, beat := range map[string]registration.Heartbeat{
		"403 Forbidden":              {URL: newFleet(t, "403").url, Kubeconfig: server.Kubeconfig},
		"the limit of 3s has passed": {URL: newFleet(t, "429|60").url, Kubeconfig: server.Kubeconfig, Limit: 3 * time.Second},
		"list the nodes: denied":     {URL: newFleet(t).url, Kubeconfig: server.Denied(t, "list", "nodes")},
	} {
		beat.Token = token
		if _, err := beat.Send(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
