package rules

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// watchedProject has one server, which hangs up on every connection. contacted reports whether there was one.
func watchedProject(t *testing.T, variables string) (p *lab.Project, contacted func() bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	var seen atomic.Bool
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			seen.Store(true)
			conn.Close()
		}
	}()
	p = &lab.Project{Dir: t.TempDir(), Home: t.TempDir()}
	p.Write(t, "env/hosts.yaml", fmt.Sprintf(`servers:
  hosts: {cp1: {ansible_host: 127.0.0.1, ansible_port: %d, ansible_password: unused-password}}
  vars:
    distribution: k3s
    %s
`, listener.Addr().(*net.TCPAddr).Port, variables))
	return p, seen.Load
}

type files map[string]string

const (
	misspelt = "kublet_config: {maxPods: 200}"
	install  = "- hosts: servers\n  gather_facts: false\n  tasks:\n    - command: 'true'\n    - k3s_install:\n"
)

func TestAMisspeltVariableIsRefusedBeforeAnyHostIsContacted(t *testing.T) {
	for name, c := range map[string]struct {
		inventory, extra, at string
		files                files
	}{
		"the inventory":                  {inventory: misspelt, at: "env/hosts.yaml:5:5"},
		"a quoted name":                  {inventory: `"kublet_config": {}`, at: "env/hosts.yaml:5:5"},
		"the inventory's group_vars":     {files: files{"env/group_vars/servers.yaml": "\n" + misspelt}, at: "env/group_vars/servers.yaml:2:1"},
		"the playbook's group_vars":      {files: files{"group_vars/all/main.yml": misspelt}, at: "group_vars/all/main.yml:1:1"},
		"host_vars":                      {files: files{"env/host_vars/cp1": misspelt}, at: "env/host_vars/cp1:1:1"},
		"a word after -e":                {extra: "kublet_config=1", at: "--extra-vars"},
		"JSON after -e":                  {extra: `{"kublet_config": {}}`, at: "--extra-vars"},
		"a file after -e":                {extra: "@more.yaml", files: files{"more.yaml": "a: 1\n" + misspelt}, at: "more.yaml:2:1"},
		"a play's vars":                  {files: files{"play.yaml": install + "  vars:\n    " + misspelt}, at: "play.yaml:7:5"},
		"a play's vars_files":            {files: files{"play.yaml": install + "  vars_files: [more.yaml]", "more.yaml": misspelt}, at: "more.yaml:1:1"},
		"a comment that names it":        {inventory: misspelt, files: files{"other.yaml": "# kublet_config is new\n[]"}, at: "env/hosts.yaml:5:5"},
		"a module behind a dynamic name": {inventory: misspelt, files: files{"play.yaml": "- {hosts: servers, roles: [node]}"}, at: "env/hosts.yaml:5:5"},
	} {
		t.Run(name, func(t *testing.T) {
			p, contacted := watchedProject(t, c.inventory)
			p.Write(t, "play.yaml", install)
			for path, text := range c.files {
				p.Write(t, path, text)
			}
			want := "error: " + c.at + ": nothing reads the variable \"kublet_config\"\nhint: did you mean \"kubelet_config\"?"
			for _, command := range []string{"play", "plan", "lint"} {
				got := p.Run(t, command, "play.yaml", "-i", "env/hosts.yaml", "-e", cmp.Or(c.extra, "a=1"))
				if got.Exit != 4 || !strings.Contains(got.Output, want) || strings.Count(got.Output, "nothing reads") != 1 || contacted() {
					t.Errorf("%s exits with %d, and has contacted the host: %v\n%s", command, got.Exit, contacted(), got.Output)
				}
			}
		})
	}
}

func TestTheEditorsSchemaHasEveryVariable(t *testing.T) {
	schema := output(t, lab.Runner(t), "schema", "inventory")
	rows := regexp.MustCompile("(?m)^\\| `(\\w+)` ").FindAllStringSubmatch(output(t, lab.Runner(t), "doc", "--variables"), -1)
	if len(rows) == 0 {
		t.Fatal("the reference lists no variables")
	}
	for _, row := range rows {
		if !strings.Contains(schema, `"`+row[1]+`":{`) {
			t.Errorf("the schema lacks %s", row[1])
		}
	}
}

func TestTheDocumentedDefaultOfADrainSaysThatItLosesData(t *testing.T) {
	const want = "| `drain_delete_emptydir_data` | true or false | true in the shipped playbooks"
	if !strings.Contains(output(t, lab.Runner(t), "doc", "--variables"), want) {
		t.Errorf("the reference lacks %q", want)
	}
}

// Judged by the engine before a host is contacted, so a module that lacked an argument would stop the run there.
func TestTheClusterModulesNeedNoArguments(t *testing.T) {
	p, contacted := watchedProject(t, "api_vip: 192.0.2.10\n    metallb_pools: [192.0.2.32/28]\n    register_url: http://127.0.0.1/")
	play := install
	for module := range strings.FieldsSeq(`fleet_check port_check residue_check node_prepare btrfs_storage gpu_prepare rke2_install
		kubeadm_install kube_vip cilium_install calico_install gateway_api_crds metallb_install addons addons_check kubeconfig
		node_labels node_taints node_wait node_drain node_uncordon server_wait certificate_info certificate_renew etcd_snapshot`) {
		play += "    - " + module + ":\n"
	}
	if got := p.Run(t, "play", p.Write(t, "play.yaml", play), "-i", "env/hosts.yaml"); !contacted() {
		t.Errorf("the run did not get as far as the host:\n%s", got.Output)
	}
}

func TestTheUsersOwnVariablesAreNotRefused(t *testing.T) {
	for name, c := range map[string]struct {
		inventory string
		files     files
	}{
		"a distant name":       {"backup_bucket: b", nil},
		"other short words":    {"cpu: 4\n    node_id: 7\n    mode: fast\n    cdn: x", nil},
		"another variable":     {misspelt + "\n    kubelet_config: '{{ kublet_config }}'", nil},
		"a task":               {misspelt, files{"play.yaml": install + "    - debug: {var: kublet_config}"}},
		"a condition":          {misspelt, files{"play.yaml": install + "      when: kublet_config is defined"}},
		"hostvars":             {misspelt, files{"other.yaml": `- {hosts: all, tasks: [debug: {msg: "{{ hostvars.cp1['kublet_config'] }}"}]}`}},
		"a template":           {misspelt, files{"play.yaml": install + "    - template: {src: a.conf, dest: /a}", "a.conf": "{{ kublet_config }}"}},
		"another role":         {misspelt, files{"roles/mine/templates/a": "{% if kublet_config %}{% endif %}"}},
		"a hook":               {misspelt, files{"hooks/before_drain.yaml": "- debug: {var: kublet_config}"}},
		"the inventory's hook": {misspelt, files{"env/hooks/before_drain.yaml": "- debug: {var: kublet_config}"}},
		"no cluster module":    {misspelt, files{"play.yaml": "- {hosts: servers, tasks: [command: 'true']}"}},
	} {
		t.Run(name, func(t *testing.T) {
			p, contacted := watchedProject(t, c.inventory)
			p.Write(t, "play.yaml", install)
			for path, text := range c.files {
				p.Write(t, path, text)
			}
			if got := p.Run(t, "play", "play.yaml", "-i", "env/hosts.yaml"); strings.Contains(got.Output, "nothing reads") || !contacted() {
				t.Errorf("the run did not get as far as the host:\n%s", got.Output)
			}
		})
	}
}

func TestAHookBesideAnInventoryOutsideTheProjectMayReadAVariable(t *testing.T) {
	p, contacted := watchedProject(t, misspelt)
	p.Write(t, "env/hooks/before_drain.yaml", "- debug: {var: kublet_config}")
	p.Write(t, "project/play.yaml", "- {hosts: servers, roles: [node]}")
	if got := p.Run(t, "play", "project/play.yaml", "-i", "env/hosts.yaml"); !contacted() {
		t.Errorf("the run did not get as far as the host:\n%s", got.Output)
	}
}
