package bridge

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"example.com/runner/internal/testing/lab"
)

// Each is a repository on GitHub, the role's folder in it, and variables that give it work which a lab host can do.
var publicRoles = []struct{ repository, folder, vars string }{
	{"geerlingguy/ansible-role-security", "", "security_sudoers_passwordless: [pw], security_ssh_permit_root_login: prohibit-password"},
	{"geerlingguy/ansible-role-pip", "",
		"pip_install_packages: [{name: pip, extra_args: --break-system-packages --no-index --no-cache-dir}]"},
	{"dev-sec/ansible-collection-hardening", "roles/ssh_hardening", "ssh_permit_root_login: prohibit-password"},
	{"willshersystems/ansible-sshd", "", "sshd_config: {ClientAliveInterval: 77}"},
	{"linux-system-roles/timesync", "", "timesync_ntp_servers: [{hostname: 127.0.0.1, iburst: true}]"},
}

// notCompared is each tool's own scratch space, and what holds times.
var notCompared = []string{"/root/.ansible", "/home/ops/.ansible", "/var/tmp/.runner-modules.*", "/var/lib/runner", "*/__pycache__",
	"/var/cache", "/var/lib/apt", "/var/lib/fail2ban", "/var/lib/chrony", "/etc/.pwd.lock"}

// Keys are random, so only their names, owners and modes are compared.
const describeFiles = `for path; do
	[ -e "$path" ] || [ -L "$path" ] || { echo "$path is gone"; continue; }
	stat -c '%N %A %U:%G' "$path"
	[ -f "$path" ] && [ ! -L "$path" ] || continue
	case $path in
	/etc/ssh/ssh_host_*) ;;
	/etc/*) cat "$path"; echo ;;
	*) sha256sum <"$path" ;;
	esac
done`

// times are in the names of backups, and in what pamd writes.
var times = regexp.MustCompile(`\.\d+\.[\d-]+@[\d:]+~|\d{4}-\d\d-\d\dT[\d:.]+`)

func TestPublicRolesDoTheSameWithEitherTool(t *testing.T) {
	checkouts := os.Getenv("RUNNER_PUBLIC_ROLES")
	if checkouts == "" {
		t.Skip("set RUNNER_PUBLIC_ROLES to a folder of checkouts, each named OWNER+NAME")
	}
	for _, role := range publicRoles {
		t.Run(filepath.Base(role.repository), func(t *testing.T) {
			l := lab.New(t, 2, lab.WithoutPython())
			path := filepath.Join(checkouts, strings.Replace(role.repository, "/", "+", 1), role.folder)
			var results, files [2]string
			for i, host := range l.Hosts {
				// The hosts share this machine's clock.
				host.Write(t, "/etc/systemd/system/chrony.service.d/lab.conf", "[Service]\nCapabilityBoundingSet=~CAP_SYS_TIME\n")
				host.Run(t, "apt-get update -qq; ssh-keygen -A")
				blank, p := host.Fingerprint(t, notCompared...), newProject(t, l.Inventory("ops", host), withAnsible(t))
				p.Write(t, "role.yaml", "- {hosts: all, become: true, vars: {"+role.vars+"}, roles: [public]}\n")
				if err := os.Symlink(path, filepath.Join(p.Dir, "roles", "public")); err != nil {
					t.Fatal(err)
				}
				for range 2 {
					results[i] += p.results(i == 0, "role.yaml", "-i", "inventory.yaml")
				}
				var paths []string
				for _, change := range blank.Changes(t) {
					_, changed, _ := strings.Cut(change, ":")
					paths = append(paths, changed)
				}
				anyHost := strings.NewReplacer(host.Name, "HOST", host.Address, "ADDRESS")
				results[i] = anyHost.Replace(results[i])
				files[i] = times.ReplaceAllString(anyHost.Replace(host.Pipe(t, nil, describeFiles, paths...)), "~")
			}
			if !strings.Contains(results[0], ": changed\n") {
				t.Errorf("the role changed nothing:\n%s", results[0])
			}
			for what, texts := range map[string][2]string{"task results": results, "files": files} {
				if t.Logf("%s: %d lines compared", what, strings.Count(texts[0], "\n")); texts[0] != texts[1] {
					t.Errorf("the %s differ:\n%s", what, udiff.Unified("ansible", "runner", texts[0], texts[1]))
				}
			}
		})
	}
}

// results plays with either tool, and returns a line for each task.
func (p project) results(ansible bool, args ...string) string {
	p.t.Helper()
	var text string
	var err error
	if ansible {
		text, err = lab.AnsibleResults([]byte(p.ansible(args...)))
	} else {
		text, err = lab.RunnerResults([]byte(p.Run(p.t, append([]string{"play", "--output", "json"}, args...)...).WantOK().Output))
	}
	if err != nil {
		p.t.Fatal(err)
	}
	return text
}
