package artifact

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const sha256Digits = 64

var errUnlisted = errors.New("it has no checksum")

var (
	gnuLine = regexp.MustCompile(`^([[:xdigit:]]+)(?:\s+\*?(.+))?$`)
	bsdLine = regexp.MustCompile(`^[\w-]+ ?\((.+)\) ?= ([[:xdigit:]]+)$`)
)

// FindDigest picks a file's digest, of so many hex digits, from a checksum file. That lists whole
// file names, or holds nothing but one digest.
func FindDigest(checksums, name string, digits int) (string, error) {
	checksums = strings.TrimSpace(checksums)
	var exact, inFolder []string
	for line := range strings.Lines(checksums) {
		var digest, listed string
		line = strings.TrimSpace(line)
		if match := gnuLine.FindStringSubmatch(line); match != nil {
			digest, listed = match[1], match[2]
		} else if match := bsdLine.FindStringSubmatch(line); match != nil {
			digest, listed = match[2], match[1]
		}
		switch digest = strings.ToLower(digest); {
		case !isDigest(digest, digits):
		case listed != "" && strings.TrimPrefix(listed, "./") == name, line == checksums && (listed == "" || listed == "-"):
			exact = append(exact, digest)
		case strings.HasSuffix(listed, "/"+name):
			inFolder = append(inFolder, digest)
		}
	}
	if len(exact) == 0 {
		exact = inFolder
	}
	if len(exact) == 0 {
		return "", fmt.Errorf("%w for %s", errUnlisted, name)
	}
	for _, digest := range exact {
		if digest != exact[0] {
			return "", fmt.Errorf("it has different checksums for %s", name)
		}
	}
	return exact[0], nil
}

func isDigest(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}
