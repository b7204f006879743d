package inventory

import (
	"slices"
	"strings"

	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/vault"
	"example.com/runner/internal/yamlfile"
)

// Loader reads inventories that Load alone cannot.
type Loader struct {
	// Vault decrypts files and values.
	Vault *vault.Keyring
	// These say which files of a folder are no inventories. Extensions replace the usual ones.
	IgnoreExtensions, IgnorePatterns []string
}

// Load reads files, folders and "host1,host2," lists, with the group_vars and host_vars beside
// them. With no source there is only the implicit localhost.
func Load(sources ...string) (*Inventory, error) { return Loader{}.Load(sources...) }

func (l Loader) check() error {
	for _, pattern := range l.IgnorePatterns {
		if _, err := pyregex.Compile(pattern, 0); err != nil {
			return err
		}
	}
	return nil
}

var (
	notInventoryNames      = []string{groupVars, hostVars, "vars_plugins"}
	notInventoryExtensions = []string{".bak", ".cfg", ".md", ".orig", ".pyc", ".pyo", ".retry", ".rpm", ".rst", ".swp", ".txt"}
)

func (l Loader) holdsInventory(name string) bool {
	extensions := l.IgnoreExtensions
	if extensions == nil {
		extensions = notInventoryExtensions
	}
	return !slices.Contains(notInventoryNames, name) &&
		!slices.ContainsFunc(extensions, func(extension string) bool { return strings.HasSuffix(name, extension) }) &&
		!slices.ContainsFunc(l.IgnorePatterns, func(pattern string) bool {
			re, _ := pyregex.Compile(pattern, 0) // check has passed it
			match, _ := re.Search(name)          // a file's name is too short to time out on
			return match != nil
		})
}

func (inv *Inventory) yaml() yamlfile.Reader {
	return yamlfile.Reader{Warn: inv.warn, Vault: inv.loader.Vault}
}

// readEncrypted reads an inventory that is a vault as a whole, and masks the variables that it sets.
func (inv *Inventory) readEncrypted(path string, data []byte) error {
	plaintext, err := inv.yaml().Decrypt(path, data)
	if err != nil {
		return err
	}
	if err := inv.readFile(path, plaintext); err != nil {
		return vault.Discreet(err, path)
	}
	for _, h := range inv.hostOrder {
		inv.conceal(&h.vars, path)
	}
	for _, g := range inv.groups {
		inv.conceal(&g.vars, path)
	}
	return nil
}

func (inv *Inventory) conceal(vars *varSet, file string) {
	for _, setting := range vars.settings {
		if setting.Pos.File == file {
			inv.loader.Vault.Conceal(setting.Value)
		}
	}
}
