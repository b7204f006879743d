package rancher

import (
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/filedump"
	"example.com/runner/modules/internal/units"
)

func facts(pairs ...string) machine {
	all := filedump.Files{}
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0]] = append(all[pair[0]], units.File{Content: pair[1]})
	}
	return parseMachine(all)
}

const mounts = `/dev/a / ext4 rw 0 0
/dev/b /var ext4 rw,noexec 0 0
/dev/c /var/lib/rancher btrfs rw,noexec 0 0
/dev/c /var/lib/rancher btrfs rw,noatime 0 0
/dev/d /mnt/my\040disk ext4 rw,noexec 0 0
`

func TestANoexecDataDirectory(t *testing.T) {
	for data, want := range map[string]string{"/var/lib/k3s": "/var", "/var": "/var", "/var/lib/rancher/k3s": "", "/various": "", "/mnt/my disk/k3s": "/mnt/my disk"} {
		if got := facts("mounts", mounts, "data", data).noexecMount; got != want {
			t.Errorf("%s is under the noexec mount %q, want %q", data, got, want)
		}
	}
}

func TestHostsThatCannotBeThisNode(t *testing.T) {
	check := func(o *host, role cluster.Role, m machine) error { return checkHost(k3s, role, o, m, o.dataDir) }
	blank, kubeadm := hostWith(t, "n", nil), hostWith(t, "n", nil)
	kubeadm.found = cluster.Installations{{Distribution: "kubeadm", Role: cluster.Agent}}
	wantRefusal(t, check(blank, cluster.Agent, facts()), "")
	wantRefusal(t, check(blank, cluster.Agent, facts("cloud-setup", "yes")), "nm-cloud-setup")
	wantRefusal(t, check(blank, cluster.Agent, facts("mounts", mounts, "data", "/var/lib")), "is on /var, which is mounted noexec")
	wantRefusal(t, check(kubeadm, cluster.Agent, facts()), "already a kubeadm agent")
	wantRefusal(t, check(holding(hostWith(t, "n", nil), "ca"), cluster.Agent, facts()), "is a k3s server, and cannot become an agent")
}

func TestPrefix(t *testing.T) {
	readOnly, mounted := facts("local-unusable", "yes"), facts("mounts", "/dev/e /usr/local ext4 rw 0 0")
	got := []string{k3s.prefix(&host{}, facts()), k3s.prefix(&host{}, readOnly), k3s.prefix(&host{}, mounted),
		rke2.prefix(&host{}, readOnly), rke2.prefix(&host{}, mounted), rke2.prefix(&host{binary: "/usr/local/bin/rke2"}, mounted)}
	if want := []string{"/usr/local", "/opt", "/usr/local", "/opt/rke2", "/opt/rke2", "/usr/local"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSELinuxFixtures(t *testing.T) {
	rocky := []string{"selinux", "1", "os-family", "rocky rhel centos fedora", "os-major", "8"}
	labelled := append([]string{"policy", "", "label", "system_u:object_r:container_runtime_exec_t:s0"}, rocky...)
	for _, c := range []struct {
		name               string
		product            product
		facts              []string
		newBinary, offline bool
		file, policy       string
		relabel            bool
		warning, refusal   string
	}{
		{name: "no SELinux", product: k3s, newBinary: true},
		{name: "a blank Rocky 8", product: k3s, facts: rocky, newBinary: true, policy: "k3s-selinux", relabel: true, file: "baseurl=https://rpm.rancher.io/k3s/stable/common/centos/8/noarch\n"},
		{name: "RKE2 on Fedora", product: rke2, facts: []string{"selinux", "0", "os-family", "fedora", "os-major", "42"}, policy: "rke2-selinux", relabel: true, file: "/rke2/stable/common/centos/9/"},
		{name: "offline, from the host's own repositories", product: k3s, facts: rocky, offline: true, policy: "k3s-selinux", relabel: true},
		{name: "all in place", product: k3s, facts: labelled},
		{name: "a new binary is labelled again", product: k3s, facts: labelled, newBinary: true, relabel: true},
		{name: "enforcing elsewhere", product: k3s, facts: []string{"selinux", "1", "os-family", "opensuse suse"}, refusal: "the policy k3s-selinux is missing"},
		{name: "permissive elsewhere", product: k3s, facts: []string{"selinux", "0", "os-family", "debian"}, warning: "permissive"},
		{name: "fapolicyd", product: rke2, facts: []string{"fapolicyd", "yes"}, file: "allow perm=any all : dir=/var/lib/rancher/\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := decideSecurity(c.product, facts(c.facts...), c.newBinary, !c.offline)
			wantRefusal(t, err, c.refusal)
			written := ""
			for _, file := range got.files {
				written += file.Content
			}
			holds := func(text, want string) bool { return strings.Contains(text, want) && (text == "") == (want == "") }
			if got.policy != c.policy || got.relabel != c.relabel || !holds(written, c.file) || !holds(got.warning, c.warning) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestWhichContainerdTemplatesAreRemoved(t *testing.T) {
	const stub = "imports = [\"/etc/containerd/conf.d/*.toml\"]\nversion = 2\n"
	for content, want := range map[string]bool{
		stub: true, "# by a tool\nversion=2\n\nimports = [\n  \"a\",\n]\n": true,
		"version = 2\n": false, "imports = []\nversion = 3\n": false, "": false, stub + "root = \"/data\"\n": false,
		stub + "[plugins]\n": false, "{{ template \"base\" . }}\n" + stub: false, stub + "# {{ template \"base\" . }}\n": false,
	} {
		if got := isStubTemplate(content); got != want {
			t.Errorf("%q: got %t", content, got)
		}
	}
}

func TestRestartReasons(t *testing.T) {
	const listing = "binary 100 aa /usr/local/bin/k3s\nconfig 300 bb /etc/my config.yaml\nregistries 100 cc /r.yaml\n"
	record := units.StartRecordHeading + "run1\n" + listing + "version k3s version v1.33.4+k3s2 (abc)\n"
	started := units.ParseStartRecord(record, "run1")
	if (&host{started: started}).startedVersion().String() != "v1.33.4+k3s2" || restartReasons(started.Inputs, units.ParseInputs(strings.ReplaceAll(listing, "100", "999"))) != nil {
		t.Errorf("files that were only touched are no reason; the record is %+v", started)
	}
	got := restartReasons(started.Inputs, units.ParseInputs("binary 1 aa /usr/local/bin/k3s\nconfig 1 b2 /etc/my config.yaml\nenvironment 1 dd /etc/default/k3s\n"))
	if want := []string{"the environment file /etc/default/k3s is new", "the config /etc/my config.yaml changed", "the registries file /r.yaml is removed"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if units.ParseStartRecord(record, "run2").Inputs != nil || units.ParseStartRecord(strings.Replace(record, " 1 ", " 2 ", 1), "run1").Inputs != nil {
		t.Error("a record of another start, or in another format, counts")
	}
	if got := restartReasons(presumeStart(started.Inputs, 200), started.Inputs); !slices.Equal(got, []string{"the config /etc/my config.yaml changed"}) {
		t.Errorf("without a record, got %q", got)
	}
}

func TestRegistriesFile(t *testing.T) {
	on := true
	render := func(a args) string { text, _ := yamlfile.Marshal(yamlNode(a.wantedRegistries())); return text }
	if got := render(args{RancherSpec: cluster.RancherSpec{EmbeddedRegistry: &on}}); got != "\"mirrors\":\n  \"*\": {}\n" {
		t.Errorf("the embedded mirror alone gives:\n%s", got)
	}
	text := render(args{RancherSpec: cluster.RancherSpec{EmbeddedRegistry: &on, Registries: value.NewDict("mirrors", value.NewDict("docker.io", nil),
		"configs", value.NewDict("r.example", value.NewDict("auth", value.NewDict("username", "u", "password", "no"), "tls", value.NewDict("insecure_skip_verify", true))))}})
	for _, want := range []string{`"docker.io": {}`, `"password": "no"`, `"insecure_skip_verify": true`} {
		if !strings.Contains(text, want) || strings.Contains(text, "*") {
			t.Errorf("want %s, and no wildcard, in:\n%s", want, text)
		}
	}
	if _, shown, secrets := registriesView(text); strings.Contains(shown, "password") || !slices.Equal(secrets, []string{"no"}) {
		t.Errorf("the secrets are %q, and the diff would show:\n%s", secrets, shown)
	}
}

func TestTheInstallerMustNotDropSettings(t *testing.T) {
	plain := "[Service]\nExecStart=/usr/local/bin/k3s server\n"
	wantRefusal(t, checkInstallerKeeps(hostWith(t, "n", map[string]string{unitFile: plain, "/etc/default/k3s": "K3S_TOKEN=a"})), "")
	wantRefusal(t, checkInstallerKeeps(hostWith(t, "n", map[string]string{unitFile: plain, unitFile + ".env": "K3S_TOKEN=a"})), "losing K3S_TOKEN")
	wantRefusal(t, checkInstallerKeeps(hostWith(t, "n", map[string]string{unitFile: vendorUnit})), "losing --cluster-cidr, --cluster-init, --disable")
}
