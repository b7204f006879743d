// Package examples runs the inventories of inventory/examples on lab hosts, with the real program.
package examples

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/simulated"
)

type example struct {
	*lab.Lab
	*lab.Project
	vip string
}

type group struct {
	Vars     map[string]any            `json:"vars,omitempty"`
	Hosts    map[string]map[string]any `json:"hosts,omitempty"`
	Children map[string]*group         `json:"children,omitempty"`
}

var documentationNetwork = regexp.MustCompile(`192\.0\.2\.|198\.51\.100\.|203\.0\.113\.`)

// newExample moves an example into the lab's network and onto its hosts, of which the first are
// servers. labVars only fill in what the example leaves open, apart from the login.
func newExample(t *testing.T, l *lab.Lab, name string, servers int, labVars string) example {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(lab.Root(), "inventory", "examples", name))
	var inventory map[string]*group
	var vars, login map[string]any
	moved := documentationNetwork.ReplaceAll(text, []byte(strings.TrimSuffix(l.Address, "1")))
	if err := errors.Join(err, yaml.Unmarshal(moved, &inventory), yaml.Unmarshal([]byte(labVars), &vars), yaml.Unmarshal([]byte(l.ConnectionVars("ops")), &login)); err != nil {
		t.Fatal(err)
	}
	all := inventory["all"]
	maps.Copy(vars, all.Vars)
	maps.Copy(vars, login)
	all.Vars = vars
	for name, hosts := range map[string][]*lab.Host{"servers": l.Hosts[:servers], "agents": l.Hosts[servers:]} {
		listed := all.Children[name].Hosts
		names := slices.Sorted(maps.Keys(listed))
		all.Children[name].Hosts = map[string]map[string]any{}
		for i, h := range hosts {
			own := maps.Clone(listed[names[i%len(names)]])
			own["ansible_host"], all.Children[name].Hosts[h.Name] = h.Address, own
		}
	}
	if text, err = yaml.Marshal(inventory); err != nil {
		t.Fatal(err)
	}
	return example{l, l.Init(t, string(text)), vars["api_vip"].(string)}
}

// publish copies files of RUNNER_UPSTREAM_DATA into an artifact source.
func publish(t *testing.T, source string, names ...string) {
	t.Helper()
	for _, name := range names {
		text, _ := simulated.Upstream(t, name)
		file := filepath.Join(source, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func newLab(t *testing.T, hosts int, options ...lab.Option) *lab.Lab {
	t.Helper()
	lab.Full(t)
	if os.Getenv("RUNNER_UPSTREAM_DATA") == "" {
		t.Skip("RUNNER_UPSTREAM_DATA does not name a folder with upstream's charts")
	}
	return lab.New(t, hosts, options...)
}

// simulate holds the VIP on the first server, and runs one more controller, as soon as that server has an API.
func (e example) simulate(t *testing.T, kubeconfig string, controller func(context.Context, kubernetes.Interface, dynamic.Interface) error) {
	var config *rest.Config
	simulated.Repeat(t, 2*time.Second, func(ctx context.Context) error {
		if config == nil {
			file, err := e.Hosts[0].Exec(nil, `cat "$1"`, kubeconfig)
			if err != nil {
				return err
			}
			if config, err = clientcmd.RESTConfigFromKubeConfig([]byte(file.Stdout)); err != nil {
				return err
			}
			config.Host, config.QPS = "https://"+e.Hosts[0].Address+":6443", -1
		}
		typed := kubernetes.NewForConfigOrDie(config)
		return errors.Join(simulated.HoldVIP(ctx, typed, e.Hosts[0]), controller(ctx, typed, dynamic.NewForConfigOrDie(config)))
	})
}

// kubectl runs on this machine with the saved kubeconfig, which must go through the VIP.
func (e example) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	file := filepath.Join(e.Dir, "kubeconfig")
	if text, err := os.ReadFile(file); err != nil || !strings.Contains(string(text), "https://"+e.vip+":6443") {
		t.Fatalf("the kubeconfig does not point at the VIP: %v", err)
	}
	command := exec.CommandContext(t.Context(), filepath.Join(lab.Kubernetes(t, lab.OlderKubernetes).Dir, "kubectl"), append(args, "--kubeconfig", file)...)
	command.Env = []string{"HOME=" + e.Home}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Errorf("kubectl %q: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func want(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

const readiness = `--output=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`
