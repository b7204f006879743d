package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/internal/yamlfile"
)

func (inv *Inventory) readSource(source string) error {
	info, err := os.Stat(source)
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG)
	switch {
	case absent && strings.Contains(source, ","):
		return inv.readHostList(source)
	case absent:
		return missingSource(source)
	case err != nil:
		return fmt.Errorf("read the inventory: %w", err)
	}
	source = diag.ShortPath(source)
	dir, files := source, 0
	if !info.IsDir() {
		dir = filepath.Dir(source)
	}
	err = eachFile(source, inv.loader.holdsInventory, func(path string) error {
		files++
		if isProgram(path) {
			return inv.readScript(path)
		}
		data, err := yamlfile.ReadText(path)
		if err != nil {
			return fmt.Errorf("read the inventory: %w", err)
		}
		return inv.readFile(path, data)
	})
	if err != nil {
		return err
	}
	if files == 0 {
		return diag.Hint(fmt.Errorf("the folder %s holds no inventory file", source), "put a YAML, JSON or INI inventory in it")
	}
	folder, err := inv.openVarsFolder(dir)
	if err == nil {
		inv.sourceFolders = append(inv.sourceFolders, folder)
	}
	return err
}

func missingSource(source string) error {
	err := fmt.Errorf("the inventory %q does not exist", source)
	entries, _ := os.ReadDir(filepath.Dir(source)) // only for the hint
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	if nearest := diag.Nearest(filepath.Base(source), names); nearest != "" {
		return diag.Hint(err, "did you mean %q?", filepath.Join(filepath.Dir(source), nearest))
	}
	return diag.Hint(err, "give a file, a folder, or host names with a comma, such as -i node1,")
}

// reader adds one source's hosts and groups to an inventory.
type reader struct {
	*Inventory
	file string // absolute
}

func (inv *Inventory) readFile(path string, data []byte) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	r, start := reader{inv, absolute}, diag.Pos{File: path, Line: 1, Column: 1}
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case bytes.HasPrefix(data, []byte("#!/")):
		return diag.Hint(diag.Errorf(start, "the inventory script is not executable"), "run: chmod +x %s", path)
	case vault.IsEncrypted(data):
		return inv.readEncrypted(path, data)
	case extension == ".toml":
		return diag.Hint(diag.Errorf(start, "TOML inventories are not read"), exportHint, path)
	case extension == ".yaml" || extension == ".yml" || extension == ".json" || extension != ".ini" && looksLikeYAML(data):
		return r.readYAML(path, data)
	}
	return r.readINI(path, string(data))
}

const exportHint = "save it as YAML: ansible-inventory -i %s --list --yaml"

var yamlStart = regexp.MustCompile(`^(---|%YAML|\{|[^\s:=\[]+\s*:(\s|$))`)

// looksLikeYAML goes by the first line with content, so that a mistake further down is
// reported in the terms of the format that the author meant.
func looksLikeYAML(data []byte) bool {
	for line := range bytes.Lines(data) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return line[0] != ';' && yamlStart.Match(line)
		}
	}
	return false
}

func (inv *Inventory) readHostList(list string) error {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			if err := (reader{Inventory: inv}).addHosts(entry, inv.groups[ungrouped], &varSet{}, diag.Pos{}); err != nil {
				return fmt.Errorf("host list: %w", err)
			}
		}
	}
	return nil
}

// addHosts puts the hosts of an entry such as "node[1:3]:2222" in g.
func (r reader) addHosts(entry string, g *group, vars *varSet, pos diag.Pos) error {
	names, port, err := expandEntry(entry)
	if err != nil {
		return diag.At(pos, err)
	}
	for _, name := range names {
		known := r.hosts[name] != nil
		if !known && len(r.hosts) >= maxHosts {
			return diag.At(pos, errTooManyHosts)
		}
		h := r.ensureHost(name, r.file)
		if earlier, _ := h.vars.values.Get("ansible_port"); port != 0 && !known {
			h.vars.set("ansible_port", port, pos)
		} else if port != 0 && !value.Equal(earlier, port) {
			r.warn(diag.Errorf(pos, "the port in %s is not used, because %s was named before; set ansible_port", entry, name).Error())
		}
		h.vars.add(vars.settings...)
		r.join(h, g)
	}
	return nil
}
