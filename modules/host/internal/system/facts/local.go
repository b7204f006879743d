package facts

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"example.com/runner/internal/factname"
	"example.com/runner/internal/ini"
	"example.com/runner/internal/textfile"
	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// local has a command of its own, so that nothing in a user's file can pass for another fact.
var local = collector{names: "local", minimal: true, collect: func(_ reading, facts *runner.Dict) {
	facts.Set(factname.Local, &runner.Dict{})
}}

// Each file gives its name, an exit status and its text, each ended by a NUL, which $( ) drops from the text.
const localScript = `for _file in "$1"/*.fact; do
	[ -e "$_file" ] || [ -L "$_file" ] || continue
	if [ -f "$_file" ] && [ -x "$_file" ]; then _text=$("$_file"); else _text=$(cat -- "$_file"); fi
	printf '%s\000%s\000%s\000' "$_file" $? "$_text"
	printf '\000' >&2
done`

func readLocal(folder string) runner.Command {
	script := localScript
	if hostfs.Expands(folder) {
		script = hostfs.ExpandFunction + `expand "$1"; set -- "$_expanded"` + "\n" + script
	}
	return runner.Command{Script: script, Args: []string{folder}}
}

// parseLocal gives a file that cannot be used a message for its value, as Ansible does.
func parseLocal(result runner.Result, warn func(format string, args ...any)) *runner.Dict {
	facts, complaints := &runner.Dict{}, result.Stderr
	for fields := strings.Split(result.Stdout, "\x00"); len(fields) > 3; fields = fields[3:] {
		file, status, text := fields[0], fields[1], textfile.Decode([]byte(fields[2]))
		var complaint string
		complaint, complaints, _ = strings.Cut(complaints, "\x00")
		fact, err := value.ParseJSON(text)
		if status != "0" {
			err = fmt.Errorf("the local fact %s gave exit status %s: %s", file, status, strings.TrimSpace(complaint))
		} else if err != nil {
			fact, err = parseINI(file, string(text))
		}
		if err != nil {
			warn("%v", err)
			fact = err.Error()
		}
		facts.Set(strings.TrimSuffix(path.Base(file), ".fact"), fact)
	}
	return facts
}

var reference = regexp.MustCompile(`%%|%\([^)]+\)s`)

func parseINI(name, text string) (*runner.Dict, error) {
	file, err := ini.Parse(name, text, ini.Options{})
	if err != nil {
		return nil, fmt.Errorf("a local fact is neither JSON nor INI: %w", err)
	}
	entries := map[string][]ini.Entry{}
	for _, entry := range file.Entries {
		entries[entry.Section] = append(entries[entry.Section], entry)
	}
	sections := &runner.Dict{}
	for _, section := range file.Sections {
		if section == ini.Shared {
			continue
		}
		written, keys := map[string]string{"%": "%"}, &runner.Dict{}
		for _, entry := range append(entries[section], entries[ini.Shared]...) {
			if _, own := keys.Get(entry.Key); !own {
				written["("+entry.Key+")s"] = entry.Value
				keys.Set(entry.Key, entry.Value)
			}
		}
		for _, key := range keys.Keys() {
			keys.Set(key, reference.ReplaceAllStringFunc(written["("+key+")s"], func(match string) string {
				if text, known := written[strings.ToLower(match[1:])]; known {
					return text
				}
				return match
			}))
		}
		sections.Set(section, keys)
	}
	return sections, nil
}
