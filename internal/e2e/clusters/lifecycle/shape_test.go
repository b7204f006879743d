package lifecycle_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/simulated"
	"example.com/runner/internal/testing/standin"
)

// shape is a kind of cluster. Cilium needs upstream's chart, and gives way to the built-in network without it.
type shape struct {
	name, distribution, release string
	// kubernetes is kubeadm's version, if not the older one.
	kubernetes string
	// spares are in no inventory at first.
	servers, agents, spares int
	kubeVIP, cilium         bool
	// vars are more variables, as a YAML block mapping.
	vars string
}

func (s shape) boot(t *testing.T) *cluster {
	l := lab.New(t, s.servers+s.agents+s.spares)
	c := &cluster{Lab: l, distribution: s.distribution, servers: l.Hosts[:s.servers],
		kubectlPath: filepath.Join(lab.Kubernetes(t, lab.OlderKubernetes).Dir, "kubectl")}
	if c.isKubeadm() {
		c.vars = lab.KubeadmVars(t, cmp.Or(s.kubernetes, lab.OlderKubernetes))
	} else {
		c.vars = standin.Vars(standin.Source(t, l, s.release), s.release)
	}
	c.Project, c.spares = l.Init(t, ""), l.Hosts[s.servers+s.agents:]
	c.useHosts(t, "lab", s.servers, l.Hosts[:s.servers+s.agents]...)
	more := s.vars
	if !s.cilium {
		more += "cni: builtin\n"
	}
	if s.kubeVIP {
		vip := strings.TrimSuffix(l.Address, "1") + "200"
		more += "api_vip: " + vip + "\n"
		if c.isKubeadm() {
			more += fmt.Sprintf("kubeadm_images: ['{{ lab_images }}', %q]\nkube_vip_image: %q\n", simulated.VIPImage(t, l, lab.OlderKubernetes), simulated.VIPImageName)
		} else {
			simulated.Repeat(t, 3*time.Second, c.floatAddress(vip))
		}
	}
	c.Write(t, "group_vars/all.yaml", more)
	return c
}

// useHosts writes the inventory of a cluster whose first hosts are its servers.
func (c *cluster) useHosts(t *testing.T, name string, servers int, hosts ...*lab.Host) {
	c.nodes, c.servers = hosts, hosts[:servers]
	c.Write(t, "inventory.yaml", c.ClusterInventoryOf(hosts[:servers], hosts[servers:], c.vars+"cluster_name: "+name+"\n"))
}

// floatAddress stands in for kube-vip on RKE2: if no server has the address, the first on which its pod counts as running takes it.
func (c *cluster) floatAddress(vip string) func(context.Context) error {
	anyServer := func(script string) bool {
		for _, server := range c.servers {
			if result, err := server.Exec(nil, script, vip); err == nil && result.Exit == 0 {
				return true
			}
		}
		return false
	}
	return func(context.Context) error {
		if anyServer(`ip -o address | grep -qF " $1/32 " || exit; pgrep -x kube-apiserver || ! ip address delete "$1/32" dev eth0`) {
			return nil
		}
		if !anyServer(`pgrep -x kube-apiserver
			/var/lib/rancher/rke2/bin/kubectl --kubeconfig=/etc/rancher/rke2/rke2.yaml --cache-dir=/run/kubectl --request-timeout=5s get pods --namespace=kube-system --output=name \
				--selector=app.kubernetes.io/name=kube-vip --field-selector="spec.nodeName=$(uname -n),status.phase=Running" | grep .
			ip address add "$1/32" dev eth0`) {
			return errors.New("no server runs kube-vip")
		}
		var err error
		for _, h := range c.Hosts { // in place of an announcement
			_, flushErr := h.Exec(nil, `ip neighbour flush to "$1"`, vip)
			err = errors.Join(err, flushErr)
		}
		return err
	}
}
