package importer

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport"
	"example.com/runner/internal/value"
)

func (c *cluster) readNodes(top field) error {
	jump := readBastion(top)
	var problems []error
	for _, node := range top.at("nodes").items() {
		h, err := c.readNode(node)
		if err == nil && slices.ContainsFunc(c.hosts, func(other *host) bool { return other.name == h.name }) {
			err = diag.Hint(diag.Errorf(node.pos, "two nodes have the name %s", h.name), "give each a hostname_override of its own")
		}
		if err != nil {
			problems = append(problems, err)
			continue
		}
		setText(h.vars, "ansible_ssh_private_key_file", cmp.Or(node.at("ssh_key_path").text(), top.at("ssh_key_path").text()))
		arguments := slices.Clone(jump)
		if certificate := cmp.Or(node.at("ssh_cert_path").text(), top.at("ssh_cert_path").text()); certificate != "" {
			arguments = append(arguments, "-o", "CertificateFile="+certificate)
		}
		if len(arguments) > 0 {
			h.vars.Set("ansible_ssh_common_args", transport.Quote(arguments...))
		}
		c.hosts = append(c.hosts, h)
	}
	// The first server founds the cluster, and needs etcd for that.
	order := func(h *host) int {
		role, _ := h.vars.Get("server_role")
		return slices.Index([]any{nil, "etcd", "control-plane"}, role)
	}
	slices.SortStableFunc(c.hosts, func(a, b *host) int { return order(a) - order(b) })
	for i, role := range []string{"controlplane", "etcd"} {
		if len(problems) == 0 && !slices.ContainsFunc(c.inRole(true), func(h *host) bool { return order(h) != i+1 }) {
			problems = append(problems, diag.Hint(diag.Errorf(top.at("nodes").pos, "no node has the role %s", role),
				"give one that role; an external etcd is not imported"))
		}
	}
	return errors.Join(problems...)
}

const (
	saveKey         = "save the key in a file, and name that as "
	saveCertificate = "save the certificate beside the key, as KEY-cert.pub"
)

var (
	rkeRoles = []string{"controlplane", "etcd", "worker"}
	hostName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)
)

func (c *cluster) readNode(node field) (*host, error) {
	address, roles := node.at("address").text(), node.at("role").texts()
	if address == "" || len(roles) == 0 {
		return nil, diag.Hint(diag.Errorf(node.pos, "a node needs an address and a list of roles"), "write it like {address: 192.0.2.11, role: [worker]}")
	}
	for _, role := range roles {
		if !slices.Contains(rkeRoles, value.Text(role)) {
			return nil, diag.Suggest(diag.Errorf(node.at("role").pos, "unknown role %q", role), value.Text(role), rkeRoles)
		}
	}
	has := func(role string) bool { return slices.Contains(roles, any(role)) }
	h := &host{strings.ToLower(cmp.Or(node.at("hostname_override").text(), address)), has("controlplane") || has("etcd"), value.NewDict("ansible_host", address)}
	if !hostName.MatchString(h.name) {
		return nil, diag.Hint(diag.Errorf(node.pos, "%q cannot be the name of a node", h.name), "set hostname_override to letters, digits, '-' and '.'")
	}
	if text := node.at("port").text(); text != "" {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return nil, diag.Errorf(node.at("port").pos, "%q is not a port", text)
		}
		h.vars.Set("ansible_port", int(port))
	}
	setText(h.vars, "ansible_user", node.at("user").text())
	if internal := node.at("internal_address"); internal.text() != "" {
		if _, err := netip.ParseAddr(internal.Text); err == nil {
			h.vars.Set("node_ip", internal.Text)
		} else {
			internal.omit("node_ip takes an address, not a name")
		}
	}
	switch {
	case has("etcd") && !has("controlplane"):
		h.vars.Set("server_role", "etcd")
	case has("controlplane") && !has("etcd"):
		h.vars.Set("server_role", "control-plane")
	}
	if has("worker") {
		inner(h.vars, "node_labels").Set("node-role.kubernetes.io/worker", "true")
	} else {
		addTo(h.vars, "node_taints", "CriticalAddonsOnly=true:NoExecute")
		c.note("Servers without the role worker get the taint CriticalAddonsOnly=true:NoExecute in place of RKE's. Pods that must run there need to tolerate it.")
	}
	for _, label := range node.at("labels").entries() {
		inner(h.vars, "node_labels").Set(label.key, label.text())
	}
	for _, taint := range node.at("taints").items() {
		if key := taint.at("key").text(); key != "" {
			addTo(h.vars, "node_taints", strings.TrimSuffix(key+"="+taint.at("value").text(), "=")+":"+taint.at("effect").text())
		}
	}
	node.at("ssh_key").omit(saveKey + "ansible_ssh_private_key_file")
	node.at("ssh_cert").omit(saveCertificate)
	node.at("docker_socket").omit("RKE2 does not use Docker")
	node.at("ssh_agent_auth").is(true) // an agent's keys are always offered
	return h, nil
}

// readBastion returns the arguments for ssh that lead through it.
func readBastion(top field) []string {
	bastion := top.at("bastion_host")
	top.at("ssh_agent_auth").is(true)
	bastion.at("ssh_agent_auth").is(true)
	address := bastion.at("address").text()
	if address == "" {
		return nil
	}
	bastion.at("ssh_key").omit(saveKey + "the bastion's IdentityFile")
	bastion.at("ssh_cert").omit(saveCertificate)
	port, user := cmp.Or(bastion.at("port").text(), "22"), bastion.at("user").text()
	var options []string
	for _, names := range [][2]string{{"ssh_key_path", "-i"}, {"ssh_cert_path", "-oCertificateFile="}} {
		if file := cmp.Or(bastion.at(names[0]).text(), top.at(names[0]).text()); file != "" {
			options = append(options, names[1]+file)
		}
	}
	if len(options) == 0 {
		return []string{"-J", strings.TrimPrefix(user+"@", "@") + net.JoinHostPort(address, port)}
	}
	// -J cannot name a key.
	if user != "" {
		options = append(options, "-l", user)
	}
	top.c.note("OpenSSH's ssh reaches the bastion, once for each node. With its key in an agent or in ~/.ssh/config, -J needs no ssh and one connection.")
	command := transport.Quote(append(options, "-p", port, "--", address)...)
	return []string{"-o", "ProxyCommand=ssh -W '[%h]:%p' " + strings.ReplaceAll(command, "%", "%%")}
}
