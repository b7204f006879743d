package units

import (
	"fmt"
	"path"
	"strings"
)

// MountName is the name that systemd requires of the mount unit for an absolute path.
func MountName(where string) string {
	trimmed := strings.Trim(path.Clean(where), "/")
	if trimmed == "" {
		return "-.mount"
	}
	var name strings.Builder
	for i, c := range []byte(trimmed) {
		switch {
		case c == '/':
			name.WriteByte('-')
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z', c >= '0' && c <= '9', c == '_', c == ':', c == '.' && i > 0:
			name.WriteByte(c)
		default:
			fmt.Fprintf(&name, `\x%02x`, c)
		}
	}
	return name.String() + ".mount"
}
