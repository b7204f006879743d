package importer

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/inventory"
)

const staysOnHosts = "the hosts keep it, but a node that you add will not get it"

// k3sAnsibleOnly says why the variables of k3s-ansible that we have nothing for are left out.
var k3sAnsibleOnly = map[string]string{
	"extra_service_envs":         staysOnHosts + "; put it in that node's /etc/default/k3s or k3s-agent",
	"extra_install_envs":         "the install script is not run; what it wrote on the hosts stays",
	"extra_manifests":            "k3s goes on applying the copies on the servers; to manage them from here, make an addon of them",
	"airgap_dir":                 "artifact_source takes its place, with another layout",
	"k3s_server_location":        "the hosts keep their link to it; set data_dir only on nodes that you add",
	"systemd_dir":                "the units stay where they are",
	"kubeconfig":                 "the credentials are saved in kubeconfig_file, which is ./kubeconfig by default",
	"user_kubectl":               "no user's home folder is written to",
	"manage_firewall":            "the hosts keep their rules; set firewall to have them managed",
	"ansible_python_interpreter": "no Python is used",
}

func (c *cluster) readK3sAnsible(source, playbookDir string, loader inventory.Loader) error {
	inv, err := loader.Load(source)
	if err == nil && playbookDir != "" {
		if _, err = os.ReadDir(playbookDir); err == nil {
			err = inv.AddVarsFolder(playbookDir)
		}
	}
	if err != nil {
		return err
	}
	all := &variables{inv, c, map[string]bool{}}
	serverGroup, agentGroup, isOld := all.roleGroups()
	servers := inv.Hosts(serverGroup)
	if len(servers) == 0 {
		return diag.Hint(fmt.Errorf("%s has neither hosts in a group %s, as an inventory of k3s-ansible does, nor a list of nodes, as RKE's cluster.yml does", source, serverGroup),
			"name one of those")
	}
	c.vars.Update(value.NewDict("distribution", "k3s", "cni", "builtin", "prepare_swap_off", false))
	c.notes = slices.Clone(inv.Warnings())
	var members []string
	for _, name := range slices.Concat(servers, inv.Hosts(agentGroup)) {
		if !slices.Contains(members, name) {
			members = append(members, name)
			c.hosts = append(c.hosts, hostVariables{all, name}.readHost(slices.Contains(servers, name), isOld))
		}
	}
	c.dropEndpoint(cmp.Or(hostVariables{all, servers[0]}.text("ansible_host"), servers[0]))
	all.readOtherGroups(members, serverGroup, agentGroup, "k3s_cluster")
	all.omitUnread(members)
	c.note("Run runner plan first: it names each setting in which a node differs from this inventory, and any change of version.")
	c.note("k3s names a node after its host name. If that is not its name here, set node_name to it: only site.yaml and upgrade.yaml find it by themselves.")
	if isOld && len(c.inRole(false)) > 0 {
		c.note("This older k3s-ansible runs agents from k3s-node.service. Rename that unit to k3s-agent.service, or site.yaml refuses them.")
	}
	return nil
}

// dropEndpoint leaves out the usual api_endpoint, the first server's own address. We need none then, and
// would restart the other servers if their certificates lack it.
func (c *cluster) dropEndpoint(firstServer string) {
	for _, h := range c.hosts {
		if endpoint, _ := h.vars.Get("api_endpoint"); endpoint == firstServer {
			h.vars.Delete("api_endpoint")
			c.note("api_endpoint was the first server's own address, and is left out: new nodes join through any running server.")
		}
	}
}

// roleGroups are master and node in the layout that k3s-ansible had until 2023.
func (v *variables) roleGroups() (servers, agents string, isOld bool) {
	for _, name := range v.Hosts("all") {
		h := hostVariables{v, name}
		servers, agents = cmp.Or(servers, h.text("server_group")), cmp.Or(agents, h.text("agent_group"))
	}
	if servers == "" && len(v.Hosts("server")) == 0 && len(v.Hosts("master")) > 0 {
		return "master", "node", true
	}
	return cmp.Or(servers, "server"), cmp.Or(agents, "agent"), false
}

func (h hostVariables) readHost(isServer, isOld bool) *host {
	own := &host{h.host, isServer, &value.Dict{}}
	carry := func(from, to string) {
		v := h.portable(from)
		if number, isNumber := v.(int); isNumber && from == "token" {
			v = value.Text(number)
		}
		if v != nil && v != "" {
			own.vars.Set(to, v)
		}
	}
	for _, name := range h.Names() {
		if strings.HasPrefix(name, "ansible_") && k3sAnsibleOnly[name] == "" {
			carry(name, name)
		}
	}
	carry("k3s_version", "version")
	carry("token", "cluster_token")
	carry("cluster_context", "kubeconfig_context")
	endpoint := h.text("api_endpoint")
	if isOld {
		endpoint = cmp.Or(endpoint, h.text("master_ip"))
	}
	if port := h.text("api_port"); endpoint != "" && port != "" && port != "6443" {
		endpoint = net.JoinHostPort(strings.Trim(endpoint, "[]"), port)
	}
	if endpoint != "" {
		own.vars.Set("api_endpoint", endpoint)
	}
	if registries := h.mapping("registries_config_yaml"); registries.Len() > 0 {
		own.vars.Set("registries", registries)
	}
	if isOld && isServer {
		if dir := h.text("k3s_server_location"); dir != "" {
			own.vars.Set("data_dir", dir)
		}
	}
	// The setting datastore-endpoint says the same.
	h.read["use_external_database"] = true
	h.placeSettings(own)
	return own
}

// mapping reads a variable that holds the text of a YAML file.
func (h hostVariables) mapping(name string) *value.Dict {
	v := h.evaluated(name)
	var err error
	if text, isText := v.(string); isText {
		v, err = yamlfile.ParseData(name, []byte(text))
	}
	mapping, isMapping := v.(*value.Dict)
	if err != nil || v != nil && !isMapping {
		h.omit(name, name, "it is not a YAML mapping")
	}
	return mapping
}

func (v *variables) readOtherGroups(members []string, replaced ...string) {
	for _, name := range v.Groups() {
		hosts := slices.DeleteFunc(slices.Clone(v.Hosts(name)), func(host string) bool { return !slices.Contains(members, host) })
		switch {
		case name == "all" || name == "ungrouped" || slices.Contains(replaced, name):
		case name == "servers" || name == "agents":
			v.c.omit(diag.Pos{File: v.c.source}, "the group "+name, "that name now gives a host its role")
		case len(hosts) == 0:
			v.c.omit(diag.Pos{File: v.c.source}, "the group "+name, "it has no server or agent")
		default:
			v.c.groups = append(v.c.groups, group{name, hosts})
		}
	}
	for _, name := range v.Hosts("all") {
		if !slices.Contains(members, name) {
			v.c.omit(diag.Pos{File: v.c.source}, "the host "+name, "it is neither a server nor an agent")
		}
	}
}

// omitUnread lists each setting that has had no part in the result.
func (v *variables) omitUnread(members []string) {
	applies := map[diag.Pos]bool{}
	for _, name := range members {
		for _, setting := range v.Settings(name) {
			applies[setting.Pos] = true
		}
	}
	for _, setting := range v.AllSettings() {
		switch {
		case setting.Value == nil || setting.Value == "":
		case !applies[setting.Pos]:
			v.c.omit(setting.Pos, setting.Name, "it is set for no server or agent")
		case !v.read[setting.Name]:
			v.c.omit(setting.Pos, setting.Name, cmp.Or(k3sAnsibleOnly[setting.Name], "it is no setting of k3s-ansible for these hosts; copy it if playbooks of your own read it"))
		}
	}
}
