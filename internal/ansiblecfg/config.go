// Package ansiblecfg reads ansible.cfg and the ANSIBLE_* environment variables.
package ansiblecfg

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/ini"
	"example.com/runner/internal/yamlfile"
)

// Config is the settings that runner follows. The zero value sets nothing.
type Config struct {
	// File is the absolute path of what was read, if anything was.
	File     string
	Warnings []string

	Inventory, IgnoreExtensions, IgnorePatterns []string
	RolesPath, CollectionsPath                  []string

	// Where modules and plugins that are not built in are, and the hosts' Python for them.
	Library, ModuleUtils, FilterPlugins, TestPlugins, LookupPlugins []string
	Python                                                          string

	Forks, Verbosity, TaskTimeout              int
	Tags, SkipTags                             []string
	Strategy, Gathering, Managed               string
	Diff, ForceHandlers, AnyErrorsFatal, NoLog bool
	PrivateRoleVars, ShowCustomStats           bool
	NoPolling                                  bool // async tasks are not waited for unless they say so

	Connection, User, PrivateKey, PasswordFile string
	Port, Timeout                              int
	SSHArgs, SSHCommonArgs, SSHExtraArgs       string
	AskPass, AcceptNewHostKeys                 bool

	Become, AskBecomePass          bool
	BecomeUser, BecomePasswordFile string

	VaultPasswordFile, VaultID, VaultEncryptID, VaultSalt, Editor string
	VaultIDs                                                      []string
	AskVaultPass, MatchVaultIDs                                   bool
}

// Load reads the first configuration file that exists, and lets the environment override it.
func Load() (Config, error) {
	var c Config
	var file ini.File
	path, err := c.find()
	if err == nil && path != "" {
		file, err = c.read(path)
	}
	if err != nil {
		return c, err
	}
	home := expand(cmp.Or(os.Getenv("ANSIBLE_HOME"), "~/.ansible"))
	if entry, set := file.Get("defaults", "home"); set && os.Getenv("ANSIBLE_HOME") == "" {
		home = given{text: entry.Value, dir: filepath.Dir(c.File)}.path()
	}
	c.RolesPath = []string{filepath.Join(home, "roles"), "/usr/share/ansible/roles", "/etc/ansible/roles"}
	c.CollectionsPath = []string{filepath.Join(home, "collections"), "/usr/share/ansible/collections"}
	for folder, into := range map[string]*[]string{"modules": &c.Library, "module_utils": &c.ModuleUtils,
		"filter": &c.FilterPlugins, "test": &c.TestPlugins, "lookup": &c.LookupPlugins} {
		*into = []string{filepath.Join(home, "plugins", folder), "/usr/share/ansible/plugins/" + folder}
	}
	if _, err := os.Stat(systemInventory); err == nil {
		c.Inventory = []string{systemInventory}
	}

	var problems []error
	settings := c.settings()
	for _, s := range settings {
		if g, set := c.given(s, file); set {
			problems = append(problems, c.apply(s, g))
		}
	}
	c.warnOfUnknown(file, settings)
	return c, errors.Join(problems...)
}

const systemInventory = "/etc/ansible/hosts"

func (c *Config) find() (string, error) {
	candidates := []string{"ansible.cfg", expand("~/.ansible.cfg"), "/etc/ansible/ansible.cfg"}
	if named := expand(os.Getenv("ANSIBLE_CONFIG")); named != "" {
		if info, err := os.Stat(named); err == nil && info.IsDir() {
			named = filepath.Join(named, "ansible.cfg")
		}
		// Going on with another file could mean another inventory.
		if _, err := os.Stat(named); err != nil {
			return "", diag.Hint(fmt.Errorf("ANSIBLE_CONFIG: %w", err), "name a file that exists, or unset it")
		}
		return named, nil
	}
	for i, path := range candidates {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || i > 0 && errors.Is(err, fs.ErrPermission) {
			continue
		}
		if info, err := os.Stat("."); i == 0 && err == nil && info.Mode()&0o002 != 0 {
			c.Warnings = append(c.Warnings, "ansible.cfg is not read, because anyone may write to this folder; to trust it, set ANSIBLE_CONFIG=ansible.cfg")
			continue
		}
		return path, nil
	}
	return "", nil
}

func (c *Config) read(path string) (ini.File, error) {
	text, err := yamlfile.ReadText(path)
	if err == nil {
		c.File, err = filepath.Abs(path)
	}
	if err != nil {
		return ini.File{}, err
	}
	return ini.Parse(path, string(text), ini.Options{InlineComments: true})
}

// given finds a setting's value. The environment wins, and of several names the last.
func (c *Config) given(s setting, file ini.File) (given, bool) {
	for _, name := range slices.Backward(strings.Fields(s.variables)) {
		if text := os.Getenv("ANSIBLE_" + name); text != "" {
			return given{name: "ANSIBLE_" + name, text: text}, true
		}
	}
	for _, key := range slices.Backward(s.places()) {
		if entry, set := file.Get(key.section, key.name); set && entry.Value != "" {
			return given{name: entry.Key, text: unquote(entry.Value), dir: filepath.Dir(c.File), pos: entry.Pos}, true
		}
	}
	return given{}, false
}

func (c *Config) apply(s setting, g given) error {
	err := s.read(g)
	if err == nil {
		return nil
	}
	_, tolerable := errors.AsType[notFollowed](err)
	if err = diag.At(g.pos, fmt.Errorf("%s: %w", g.name, err)); tolerable {
		c.Warnings, err = append(c.Warnings, err.Error()), nil
	}
	return err
}

// warnOfUnknown points out keys that do nothing in Ansible either, which their author may not know.
func (c *Config) warnOfUnknown(file ini.File, settings []setting) {
	known := map[key]bool{}
	sectionOf := map[string]string{}
	for _, s := range append(settings, setting{keys: harmless}) {
		for _, k := range s.places() {
			known[k], sectionOf[k.name] = true, cmp.Or(sectionOf[k.name], k.section)
		}
	}
	for _, entry := range file.Entries {
		if known[key{entry.Section, entry.Key}] || entry.Section == ini.Shared || harmlessFamily.MatchString(entry.Section+"."+entry.Key) {
			continue
		}
		warning := fmt.Sprintf("%s: %s is no setting of [%s], so it has no effect", entry.Pos, entry.Key, entry.Section)
		if remedy := removed[entry.Key]; remedy != "" {
			warning = fmt.Sprintf("%s: Ansible has removed the setting %s, so it has no effect; %s", entry.Pos, entry.Key, remedy)
		} else if section := sectionOf[entry.Key]; section != "" {
			warning += fmt.Sprintf("; it belongs under [%s]", section)
		} else if nearest := diag.Nearest(entry.Key, keyNames(settings)); nearest != "" {
			warning += fmt.Sprintf("; did you mean %s?", nearest)
		}
		c.Warnings = append(c.Warnings, warning)
	}
}

func keyNames(settings []setting) (names []string) {
	for _, s := range settings {
		for _, k := range s.places() {
			names = append(names, k.name)
		}
	}
	return names
}
