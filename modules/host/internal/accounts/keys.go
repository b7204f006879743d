package accounts

import (
	"regexp"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostfs"
)

// publicKey is a line of authorized_keys. Its data alone says which key it is.
type publicKey struct{ options, kind, data, comment string }

var keyLine = regexp.MustCompile(`^(?:((?:[^\s"#]|"(?:\\"|[^"])*")(?:[^\s"]|"(?:\\"|[^"])*")*)\s+)??((?:sk-|webauthn-sk-)?(?:ssh|ecdsa|rsa)-\S+)\s+([A-Za-z0-9+/]+=*)(?:\s+(.*))?$`)

func parseKey(line string) (publicKey, bool) {
	match := keyLine.FindStringSubmatch(strings.TrimSpace(line))
	if match == nil {
		return publicKey{}, false
	}
	return publicKey{match[1], match[2], match[3], match[4]}, true
}

func (k publicKey) String() string {
	return strings.TrimLeft(strings.Join([]string{k.options, k.kind, k.data, k.comment}, " "), " ")
}

// editKeys lays the file out as Ansible does: a key that is new or altered goes last.
func editKeys(text string, keys []publicKey, present, exclusive bool) string {
	var edited string
	written := map[string]bool{}
	for line := range strings.Lines(text) {
		have, isKey := parseKey(line)
		switch i := slices.IndexFunc(keys, func(k publicKey) bool { return k.data == have.data }); {
		case !isKey || i < 0:
			if !exclusive || !present {
				edited += line
			}
		case present && have == keys[i] && !written[have.data]:
			edited, written[have.data] = edited+line, true
		}
	}
	for _, key := range keys {
		if present && !written[key.data] {
			edited, written[key.data] = hostfs.AppendLine(edited, key.String()), true
		}
	}
	return edited
}
