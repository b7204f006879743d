package fleet

import (
	"strings"
	"testing"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
)

func TestServerRoles(t *testing.T) {
	for _, c := range []struct {
		distribution, roles string
		want                []string
	}{
		{"kubeadm", "all all all all all", nil},
		{"kubeadm", "all etcd all", []string{"refuse: server_role is set for s2, but every kubeadm server runs both etcd and the API"}},
		{"k3s", "etcd control-plane control-plane", nil},
		{"rke2", "etcd etcd all", nil},
		{"k3s", "etcd all control-plane", []string{"warn: 2 servers with etcd survive no more failures than 1"}},
		{"k3s", "etcd etcd etcd", []string{"refuse: no server runs the API"}},
		{"k3s", "control-plane control-plane control-plane", []string{"refuse: no server runs etcd"}},
		{"k3s", "control-plane etcd control-plane", []string{"refuse: s1 is the first server, but runs no etcd"}},
		{"k3s", "all all all etcd", []string{"refuse: server_role is set for a1, outside the group servers"}},
	} {
		t.Run(c.distribution+" "+c.roles, func(t *testing.T) {
			all := sound()
			all.set(func(n *node) { n.Distribution = cluster.DistributionName(c.distribution) })
			for i, role := range strings.Fields(c.roles) {
				all[i].ServerRole = cluster.ServerRole(role)
			}
			f, _ := judge(all, time.Minute)
			wantFindings(t, f, c.want)
		})
	}
}
