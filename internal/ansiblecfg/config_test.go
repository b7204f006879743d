package ansiblecfg

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// project makes a working folder and a home, each with the ansible.cfg that is given.
func project(t *testing.T, here, atHome string) (dir, home string) {
	dir, home = t.TempDir(), t.TempDir()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ANSIBLE_") {
			t.Setenv(name, "")
		}
	}
	t.Chdir(dir)
	t.Setenv("HOME", home)
	for path, text := range map[string]string{"ansible.cfg": here, filepath.Join(home, ".ansible.cfg"): atHome} {
		if text != "" {
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir, home
}

func load(t *testing.T) Config {
	t.Helper()
	c, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOnlyTheFirstFileIsRead(t *testing.T) {
	dir, home := project(t, "\ufeff[defaults]\r\nforks=1\r\n", "[defaults]\nforks=2\nremote_user=u\n")
	if c := load(t); c.Forks != 1 || c.User != "" {
		t.Errorf("the working folder's: %+v", c)
	}
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	if c := load(t); c.Forks != 2 || len(c.Warnings) != 1 {
		t.Errorf("in a folder that anyone may write: %+v", c)
	}
	t.Setenv("ANSIBLE_CONFIG", dir)
	if c := load(t); c.Forks != 1 || len(c.Warnings) != 0 {
		t.Errorf("named by its folder: %+v", c)
	}
	t.Setenv("ANSIBLE_FORKS", "3")
	if c := load(t); c.Forks != 3 {
		t.Errorf("the environment does not win: %+v", c)
	}
	t.Setenv("ANSIBLE_CONFIG", filepath.Join(home, "absent.cfg"))
	if _, err := Load(); err == nil {
		t.Error("a missing ANSIBLE_CONFIG is passed over")
	}
}

func TestPathsStartAtTheFile(t *testing.T) {
	dir, home := project(t, "", "[defaults]\nroles_path = roles:~/more:$SOMEWHERE/r\ninventory = a, \"b c\"  ; note\nhost_key_checking = False\n")
	t.Setenv("SOMEWHERE", "/srv")
	t.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", "pw")
	c := load(t)
	got := slices.Concat(c.RolesPath, c.Inventory, []string{c.VaultPasswordFile})
	if want := []string{home + "/roles", home + "/more", "/srv/r", home + "/a", home + "/b c", dir + "/pw"}; !slices.Equal(got, want) || !c.AcceptNewHostKeys {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoSettingIsSilentlyWrong(t *testing.T) {
	for line, want := range map[string]string{
		"nocows=1\ncallback_whitelist=x\nfilter_plugins=y\nhash_behaviour=replace\nprivate_role_vars=no\n[galaxy]\nserver=z": "",
		"hash_behaviour = merge":                     `error ansible.cfg:2:1: hash_behaviour: "merge" is not supported`,
		"strategy = mitogen_linear":                  `error ansible.cfg:2:1: strategy: "mitogen_linear" is not supported`,
		"[privilege_escalation]\nbecome_method = su": `error ansible.cfg:3:1: become_method: "su" is not supported`,
		"forks = many":                               `error ansible.cfg:2:1: forks: "many" is not a whole number of 1 or more`,
		"host_key_checking = Flase":                  "error ansible.cfg:2:1: host_key_checking: 'Flase' is not true or false",
		"fact_caching = jsonfile":                    "ansible.cfg:2:1: fact_caching: not followed; facts last for one run",
		"become = True":                              "ansible.cfg:2:1: become is no setting of [defaults], so it has no effect; it belongs under [privilege_escalation]",
		"gather_timeout = 60":                        "ansible.cfg:2:1: Ansible has removed the setting gather_timeout, so it has no effect; give the play the keyword gather_timeout",
		"role_path = r":                              "ansible.cfg:2:1: role_path is no setting of [defaults], so it has no effect; did you mean roles_path?",
	} {
		project(t, "[defaults]\n"+line, "")
		c, err := Load()
		got := strings.Join(c.Warnings, "\n")
		if err != nil {
			got += fmt.Sprint("error ", err)
		}
		if got != want || c.Become {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}
