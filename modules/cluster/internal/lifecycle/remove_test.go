package lifecycle

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
)

func at(name string, addresses ...string) identity { return identity{name: name, addresses: addresses} }

func TestWhichMemberIsTheRemovedNodes(t *testing.T) {
	stays := []identity{at("cp1", "10.0.0.1"), at("cp2", "10.0.0.2")}
	for name, c := range map[string]struct {
		removal identity
		members string // beside those of cp1 and cp2, as NAME@ADDRESS
		others  []identity
		want    string
	}{
		"by name":                      {at("cp3"), "cp3-0123abcd@10.0.0.3", nil, "cp3-0123abcd"},
		"by address":                   {at("cp3-1f2e3d4c", "10.0.0.3"), "cp3-0123abcd@10.0.0.3", nil, "cp3-0123abcd"},
		"by its Node's word":           {identity{name: "cp3", member: "other"}, "other@10.0.0.9", nil, "other"},
		"one that never started":       {at("cp3", "10.0.0.3"), "@10.0.0.3", nil, "3"},
		"a left-over one by its name":  {at("cp2-ffffffff"), "cp2-ffffffff@10.0.0.2", nil, "cp2-ffffffff"},
		"already removed":              {at("cp3", "10.0.0.3"), "", nil, "none"},
		"its address is another's now": {at("cp3", "10.0.0.3"), "cp4-0123abcd@10.0.0.3", []identity{at("cp4", "10.0.0.3")}, "none"},
		"a name that looks like its":   {at("cp"), "cp-0123abcd@10.0.0.4", []identity{at("cp-0123abcd")}, "none"},
		"one that nobody claims":       {at("cp3"), "old-0123abcd@10.0.0.3", nil, "it may be one of these: old-0123abcd"},
		"two of its name":              {at("cp3"), "cp3-0123abcd@10.0.0.3 cp3-ffffffff@10.0.0.3", nil, "several members"},
	} {
		var members []etcd.Member
		for i, text := range strings.Fields("cp1-00000001@10.0.0.1 cp2-00000002@10.0.0.2 " + c.members) {
			name, address, _ := strings.Cut(text, "@")
			members = append(members, etcd.Member{ID: uint64(i + 1), Name: name, Addresses: []string{address}})
		}
		l := removal{identity: c.removal, otherNodes: stays, otherHosts: c.others}
		switch member, err := l.findMember(members, true); {
		case err != nil && strings.Contains(c.want, " ") && strings.Contains(err.Error(), c.want):
		case err == nil && member == nil && c.want == "none":
		case err == nil && member != nil && member.String() == c.want:
		default:
			t.Errorf("%s: got %v, %v; want %s", name, member, err, c.want)
		}
	}
}

func TestAHostThatMatchesNoNodeIsGoneOnlyIfThatIsKnown(t *testing.T) {
	dead := identity{host: "10.0.0.3", name: "10.0.0.3", addresses: []string{"10.0.0.3"}}
	agent := node{Info: cluster.Info{Installation: cluster.Installation{Role: cluster.Agent}}}
	for name, c := range map[string]struct {
		removal    removal
		node, want string // beside cp1, as NAME@ADDRESS
	}{
		"all Nodes are other hosts'":     {removal{identity: dead}, "", "<nil>"},
		"a Node has its address":         {removal{identity: dead}, "cp3@10.0.0.3", "knows this host's address as cp3"},
		"a Node is no other host's":      {removal{identity: dead}, "cp3@192.168.0.3", "one of these: cp3"},
		"it is blank":                    {removal{identity: dead, reachable: true}, "cp3@192.168.0.3", "<nil>"},
		"it has the name":                {removal{identity: dead, reachable: true, installed: agent, registered: dead.name}, "cp3@192.168.0.3", "<nil>"},
		"it has another name":            {removal{identity: dead, reachable: true, installed: agent, registered: "cp3"}, "cp3@192.168.0.3", "is the Node cp3"},
		"another machine has its name":   {removal{identity: dead, reachable: true, installed: agent, registered: "cp3"}, "10.0.0.3@10.0.0.9", "is the Node cp3"},
		"the inventory has no such host": {removal{identity: at("typo")}, "", "neither the inventory nor the cluster"},
	} {
		nodes := map[string]*corev1.Node{}
		for text := range strings.FieldsSeq("cp1@10.0.0.1 " + c.node) {
			name, address, _ := strings.Cut(text, "@")
			nodes[name] = &corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}}}
			nodes[name].Name = name
		}
		c.removal.otherHosts = []identity{at("10.0.0.1", "10.0.0.1")}
		err := c.removal.takeNodes(nodes)
		if err == nil {
			err = c.removal.checkGone()
		}
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}
