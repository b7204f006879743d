package rollout

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

const witness = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: witness-%[1]s}
spec:
  selector: {matchLabels: {witness: %[1]s}}
  template:
    metadata: {labels: {witness: %[1]s}}
    spec:
      nodeSelector: {kubernetes.io/hostname: %[1]s}
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      terminationGracePeriodSeconds: 1
      containers: [{name: witness, image: "lab.invalid/busybox:1", command: [sleep, "86400"]}]
`

// addWitnesses gives each node a pod that only a drain would replace.
func (c *cluster) addWitnesses(t *testing.T) {
	t.Helper()
	manifest := ""
	for _, h := range c.Hosts {
		manifest += fmt.Sprintf(witness, h.Name)
	}
	c.apply(t, manifest)
	c.kubectl(t, "wait", "deployments", "--all", "--for=condition=Available", "--timeout=5m")
}

// traces prints a line for each time that systemd started a service, and for each control plane that kubeadm has set up.
const traces = `journalctl --quiet --output=cat --output-fields=UNIT MESSAGE_ID=39f53479d3a045ac8e11786248231fbf |
	sed -nE 's/^(k3s.*|rke2.*|kubelet|containerd)\.service$/restart \1/p' | cat -n | awk '{print $2, $3 "=" $1}'
[ ! -f /etc/kubernetes/manifests/kube-apiserver.yaml ] || echo "restart control-plane=$(grep -o 'image: .*' /etc/kubernetes/manifests/kube-apiserver.yaml)"`

// history is what hosts and cluster say has happened to them, as "HOST: DISRUPTION=MARK".
func (c *cluster) history(t *testing.T) []string {
	t.Helper()
	all := strings.Split(c.kubectl(t, "get", "pods", "-l", "witness", "-o",
		`jsonpath={range .items[*]}{.metadata.labels.witness}: drain={.metadata.uid}{"\n"}{end}`), "\n")
	for _, h := range c.Hosts {
		for line := range strings.SplitSeq(h.Run(t, traces), "\n") {
			all = append(all, h.Name+": "+line)
		}
	}
	return all
}

// wantAsPlanned runs a playbook. What "runner plan" foresees, what then happens, and want must all be the same.
func (c *cluster) wantAsPlanned(t *testing.T, want []string, playbook string, flags ...string) {
	t.Helper()
	var plan struct {
		Hosts []struct {
			Host        string
			Disruptions []string
		}
	}
	before := c.history(t)
	output := c.Run(t, append([]string{"plan", playbook, "-i", "inventory.yaml", "--output", "json"}, flags...)...).WantOK().Output
	if err := json.Unmarshal([]byte(output), &plan); err != nil {
		t.Fatalf("%v in %s", err, output)
	}
	var planned, happened []string
	for _, host := range plan.Hosts {
		for _, disruption := range host.Disruptions {
			planned = append(planned, host.Host+": "+disruption)
		}
	}
	wantEqual(t, "the plan", strings.Join(planned, "\n"), strings.Join(want, "\n"))

	output = c.play(t, playbook, flags...).WantChanged().Output
	if t.Log(output); strings.Contains(output, "is no host or group") {
		t.Error("a group that the playbook makes as needed is taken for a mistake")
	}
	for _, trace := range c.history(t) {
		if disruption, _, _ := strings.Cut(trace, "="); !slices.Contains(before, trace) {
			happened = append(happened, disruption)
		}
	}
	slices.Sort(planned)
	slices.Sort(happened)
	wantEqual(t, "what happened", strings.Join(happened, "\n"), strings.Join(planned, "\n"))
}

// wantRebooted runs reboot.yaml, which must reboot just these hosts, and drain just those, in turn.
func (c *cluster) wantRebooted(t *testing.T, hosts []*lab.Host, drained []string, flags ...string) {
	t.Helper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	boots := map[*lab.Host]string{}
	for _, h := range c.Hosts {
		boots[h] = h.Run(t, bootID)
	}
	before, stopWatching := c.history(t), c.watchCordons(t)
	t.Log(c.play(t, "reboot.yaml", flags...).WantChanged().Output)
	if got := stopWatching(); !slices.Equal(got, drained) {
		t.Errorf("cordoned at once: %q, want %q in turn", got, drained)
	}
	after := c.history(t)
	for h, boot := range boots {
		if got := h.Eventually(t, patience, bootID) != boot; got != slices.Contains(hosts, h) {
			t.Errorf("%s: rebooted is %t", h.Name, got)
		}
		// The old witness is looked for, since a rebooted server's controllers may not have made the new one yet.
		got := slices.ContainsFunc(before, func(trace string) bool {
			return strings.HasPrefix(trace, h.Name+": drain=") && !slices.Contains(after, trace)
		})
		if got != slices.Contains(drained, h.Name) {
			t.Errorf("%s: drained is %t", h.Name, got)
		}
	}
}

// watchCordons returns a function that stops watching, and gives each set of nodes that was cordoned at once.
func (c *cluster) watchCordons(t *testing.T) func() []string {
	stop, result := make(chan struct{}), make(chan []string, 1)
	go func() {
		var seen, cordoned []string
		defer func() { result <- seen }()
		for {
			watch := c.kubectlCommand(t, "get", "nodes", "--watch", "-o", `jsonpath={.metadata.name} {.spec.unschedulable}{"\n"}`)
			output, err := watch.StdoutPipe()
			if err != nil || watch.Start() != nil {
				return // the caller misses the cordons that it expects
			}
			go func() { <-stop; _ = watch.Process.Kill() }()
			for lines := bufio.NewScanner(output); lines.Scan(); {
				name, state, _ := strings.Cut(lines.Text(), " ")
				if cordoned = slices.DeleteFunc(cordoned, func(other string) bool { return other == name }); state == "true" {
					cordoned = append(cordoned, name)
					slices.Sort(cordoned)
					seen = slices.Compact(append(seen, strings.Join(cordoned, "+")))
				}
			}
			_ = watch.Wait() // it ends whenever the API restarts
			cordoned = nil
			select {
			case <-stop:
				return
			case <-time.After(time.Second):
			}
		}
	}()
	return func() []string { close(stop); return <-result }
}
