package rollout

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 17
      containers:
        - name: web
          image: lab.invalid/busybox:1
          command: [sh, -c, "mkdir /www; hostname >/www/index.html; exec httpd -f -h /www"]
          readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, timeoutSeconds: 10}
          lifecycle: {preStop: {sleep: {seconds: 15}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, nodePort: 30080}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
`

// traffic is what a client saw.
type traffic struct {
	requests int
	failures []string
	pods     map[string]bool
}

// call makes one request on a new connection, and returns the name of the pod that answered.
func call(url string) (string, error) {
	client := http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !strings.HasPrefix(string(body), "web-")) {
		err = fmt.Errorf("%s: %q", response.Status, body)
	}
	return string(body), err
}

// keepCalling starts once the Service answers. It never repeats a request.
func keepCalling(t *testing.T, url string) (stop func() traffic) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		if _, err := call(url); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	stopping, result := make(chan struct{}), make(chan traffic, 1)
	go func() {
		seen := traffic{pods: map[string]bool{}}
		for {
			select {
			case <-stopping:
				result <- seen
				return
			case <-t.Context().Done():
				return
			case <-time.After(100 * time.Millisecond):
			}
			seen.requests++
			if pod, err := call(url); err != nil {
				seen.failures = append(seen.failures, time.Now().Format(time.TimeOnly)+" "+err.Error())
			} else {
				seen.pods[pod] = true
			}
		}
	}()
	return func() traffic { close(stopping); return <-result }
}

// wantNoLoss calls the Service web through the first server during work, which must replace both of its pods.
func (c *cluster) wantNoLoss(t *testing.T, work func()) {
	t.Helper()
	stop := keepCalling(t, "http://"+c.Hosts[0].Address+":30080/")
	work()
	seen := stop()
	t.Logf("%d requests, %d failed, answered by %d pods", seen.requests, len(seen.failures), len(seen.pods))
	if len(seen.failures) > 0 || seen.requests < 100 || len(seen.pods) < 4 {
		t.Errorf("want no failure while both pods are replaced, got:\n%s", strings.Join(seen.failures, "\n"))
	}
}
