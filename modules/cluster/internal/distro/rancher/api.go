package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// api is one server's own API, asked with the kubectl that the product brings.
type api struct {
	h       runner.Reader
	command []string
	env     map[string]string
}

func (p product) api(h runner.Reader, binary, dataDir string, s settings) api {
	command := []string{binary, "kubectl"}
	if p.packaged {
		command = []string{dataDir + "/bin/kubectl"}
	}
	kubeconfig := cmp.Or(s.text("write-kubeconfig"), p.traits.AdminKubeconfig)
	// Without its cache, kubectl writes nothing on the host.
	return api{h, append(command, "--kubeconfig="+kubeconfig, "--request-timeout=15s", "--cache-dir=/dev/null"), map[string]string{p.variable("DATA_DIR"): dataDir}}
}

func (s peer) api() api {
	return s.host.product.api(s.reader, s.host.binary, s.host.dataDir, s.host.settings)
}

func (a api) get(ctx context.Context, args ...string) (string, error) {
	result, err := a.h.Read(ctx, runner.Command{Args: slices.Concat(a.command, []string{"get"}, args), Env: a.env})
	if err != nil {
		return "", fmt.Errorf("ask the API on %s: %s", a.h.Name(), err.Error())
	}
	if result.Exit != 0 {
		return "", fmt.Errorf("the API on %s: %s", a.h.Name(), kubectlProblem(result.Stderr))
	}
	return result.Stdout, nil
}

// kubectlProblem picks the failed checks out of an answer of /readyz, or else kubectl's last line.
func kubectlProblem(stderr string) string {
	if failed := cluster.FailedChecks(stderr); len(failed) > 0 {
		return strings.Join(failed, ", ") + " failed"
	}
	stderr = strings.TrimSpace(stderr)
	return stderr[strings.LastIndex(stderr, "\n")+1:]
}

// ready includes a read through the server's own etcd member, which only a voting member with quorum can serve.
func (a api) ready(ctx context.Context) error {
	_, err := a.get(ctx, "--raw=/readyz")
	return err
}

// registration is a Node of the cluster.
type registration struct {
	name         string
	version      versions.Version
	controlPlane bool
	addresses    []string
	etcd         bool
}

const nodeColumns = `--output=jsonpath={range .items[*]}{.metadata.name}|{.status.nodeInfo.kubeletVersion}|` +
	`{.metadata.labels.node-role\.kubernetes\.io/control-plane}|{.status.addresses[?(@.type=="InternalIP")].address}|` +
	`{.metadata.labels.node-role\.kubernetes\.io/etcd}{"\n"}{end}`

// nodes lists all Nodes, or the one with the given name.
func (a api) nodes(ctx context.Context, name string) ([]registration, error) {
	args := []string{"nodes", nodeColumns}
	if name != "" {
		args = append(args, "--field-selector=metadata.name="+name)
	}
	text, err := a.get(ctx, args...)
	var nodes []registration
	for line := range strings.Lines(text) {
		if fields := strings.Split(line, "|"); len(fields) == 5 {
			version, _ := versions.Find(fields[1]) // zero until the kubelet has reported
			nodes = append(nodes, registration{fields[0], version, fields[2] != "", strings.Fields(fields[3]), strings.TrimSpace(fields[4]) != ""})
		}
	}
	return nodes, err
}

// nodes asks the first running server that answers.
func (all peers) nodes(ctx context.Context, name string) ([]registration, error) {
	failure := errors.New("no server with an API is running")
	for _, s := range all.withAPI().serving() {
		nodes, err := s.api().nodes(ctx, name)
		if err == nil {
			return nodes, nil
		}
		failure = err
	}
	return nil, failure
}
