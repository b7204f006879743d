package adopt

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
	"example.com/runner/internal/transport"
)

const clusterYML = `ssh_key_path: %s
bastion_host: {address: %s, user: ops}
nodes:
  - {address: %s, user: ops, role: [controlplane, etcd], hostname_override: main}
  - {address: %s, user: ops, role: [worker], hostname_override: work, labels: {zone: a}}
network: {plugin: flannel}
services:
  kube-api:
    service_cluster_ip_range: 10.61.0.0/16
    pod_security_configuration: restricted
    event_rate_limit: {enabled: true}
    extra_args: {request-timeout: 90s}
addons: |
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: banner, namespace: default}
  data: {text: "{{ no template }}"}
`

func TestAnImportedRKEClusterIsBuiltThroughItsBastion(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 3)
	server, agent, bastion := l.Hosts[0], l.Hosts[1], l.Hosts[2]
	for _, h := range l.Hosts[:2] {
		// The test's own connection is established by now.
		h.Run(t, `iptables -A INPUT -p tcp --syn --dport 22 ! -s "$1" -j REJECT`, bastion.Address)
	}
	p := &lab.Project{Dir: l.TempDir(t), Home: l.TempDir(t)}
	// The ssh that reaches the bastion does not look for known_hosts in $HOME.
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		t.Fatal(err)
	}
	wrapper := p.Write(t, "bin/ssh", "#!/bin/sh\nexec "+transport.Quote(ssh, "-o", "UserKnownHostsFile="+l.KnownHostsFile)+` "$@"`)
	if err := os.Chmod(wrapper, 0o755); err != nil {
		t.Fatal(err)
	}
	p.Env = []string{"PATH=" + filepath.Dir(wrapper) + ":" + os.Getenv("PATH")}

	p.Write(t, "cluster.yml", fmt.Sprintf(clusterYML, l.KeyFile, bastion.Address, server.Address, agent.Address))
	p.Run(t, "inventory", "--import", "cluster.yml").WantOK("Every setting was carried over")
	p.Run(t, "init").WantOK()
	p.Write(t, "group_vars/all.yaml", "version: "+standin.RKE2+"\nartifact_source: "+standin.Source(t, l, standin.RKE2)+
		"\nansible_ssh_extra_args: -o UserKnownHostsFile="+l.KnownHostsFile)
	p.Site(t).WantChanged()
	p.Site(t).WantUnchanged()

	for _, c := range [][2]string{
		{"node work --output=jsonpath={.metadata.labels.zone}", "a"},
		{"node main --output=jsonpath={.spec.taints[*].key}", "CriticalAddonsOnly"},
		{"service kubernetes --output=jsonpath={.spec.clusterIP}", "10.61.0.1"},
		{"configmap banner --output=jsonpath={.data.text}", "{{ no template }}"},
	} {
		if got := standin.Kubectl(t, server, strings.Fields("get "+c[0])...); got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
	server.Run(t, `grep -q '"level":"Metadata"' /var/lib/rancher/rke2/server/logs/audit.log`)
}
