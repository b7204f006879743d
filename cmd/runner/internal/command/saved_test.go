package command

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"example.com/runner/internal/vault"
)

var cleanProject = map[string]string{
	"ansible.cfg":                "[defaults]\ninventory = hosts\nvault_password_file = password\n",
	"password":                   "sésame\n",
	"hosts/a.ini":                "[web]\nwé ansible_connection=local\n[web:vars]\nfrom_ini=é\n[spare]\n",
	"hosts/b.yaml":               "all:\n  vars:\n    from_yaml: é\n  hosts:\n  children:\n",
	"hosts/empty.yaml":           "",
	"limit":                      "wé\n",
	"extra.json":                 "{\n\t\"from_json\": \"\\u00e9\"\n}\n",
	"group_vars/all.yaml":        "lines: |\n  é\n  two\n",
	"host_vars/wé.yaml":          "# nothing yet\n",
	"roles/r/defaults/main.yaml": "---\n",
	"roles/r/handlers/main.yaml": "",
	"roles/r/meta/main.yaml":     "dependencies:\n",
	"roles/r/vars/main.yaml":     "from_role: é\n",
	"roles/r/tasks/main.yaml":    "- debug:\n    msg: >-\n      {{ [from_ini, from_yaml, from_json, from_role, lines, sealed | length] | to_json }}\n",
	"site.yaml":                  "- hosts: web\n  gather_facts: false\n  vars:\n  roles: [r]\n  tasks:\n  handlers:\n",
}

func asUTF16(order binary.AppendByteOrder) func(string) string {
	return func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	sealed, err := vault.Encrypt([]byte("sealed: twelve chars\n"), vault.Secret{ID: vault.DefaultID, Password: "sésame"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	same := func(text string) string { return text }
	for name, form := range map[string]struct {
		save      func(string) string
		extension string
	}{
		"clean":             {same, ".yaml"},
		"yml":               {same, ".yml"},
		"BOM":               {func(text string) string { return "\ufeff" + text }, ".yaml"},
		"CRLF":              {strings.NewReplacer("\n", "\r\n").Replace, ".yaml"},
		"UTF-16 LE":         {asUTF16(binary.LittleEndian), ".yaml"},
		"UTF-16 BE":         {asUTF16(binary.BigEndian), ".yaml"},
		"blank lines after": {func(text string) string { return text + "\n\n" }, ".yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "Café [new] files")
			write := func(name, text string) {
				path := filepath.Join(dir, strings.Replace(name, ".yaml", form.extension, 1))
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(form.save(text)), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			for name, text := range cleanProject {
				write(name, text)
			}
			write("group_vars/web.yaml", string(sealed))
			for want, args := range map[string][]string{
				`["\u00e9", "\u00e9", "\u00e9", "\u00e9", "\u00e9\ntwo\n", 12]`: {"play", "site" + form.extension, "-e", "@extra.json", "-l", "@limit"},
				"1 playbook, 1 role, 1 inventory: no problems found":            {"lint", "-e", "@extra.json"},
				"lines on wé\n  is \"é\\ntwo\\n\"":                              {"inventory", "--explain", "lines"},
			} {
				command := exec.Command("runner", args...)
				command.Dir, command.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
				if out, err := command.CombinedOutput(); err != nil || !bytes.Contains(out, []byte(want)) {
					t.Errorf("%s: %v\n%s", args[0], err, out)
				}
			}
		})
	}
}
