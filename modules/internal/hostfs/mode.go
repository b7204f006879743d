package hostfs

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// Mode is permissions as chmod takes them: "0644" or "u=rw,go=r". Empty leaves them alone.
type Mode string

// Preserve stands for the mode of a source file. A module replaces it before planning.
const Preserve Mode = "preserve"

// Octal is the mode with exactly these bits.
func Octal(perm uint32) Mode { return Mode(fmt.Sprintf("%04o", perm)) }

// DecodeArg takes text, or a number that YAML has already read as the bits.
func (m *Mode) DecodeArg(v any) error {
	switch v := v.(type) {
	case int:
		if v < 0 || v > 0o7777 {
			return runner.Hint(fmt.Errorf("the number %d is not a mode", v), `quote it, as in "0644"`)
		}
		*m = Octal(uint32(v))
		return nil
	case string:
		if *m = Mode(v); *m == Preserve {
			return nil
		}
		_, err := m.Apply(0, false, 0)
		return err
	}
	return runner.Hint(fmt.Errorf("%s is not a mode", value.Repr(v)), modeHint)
}

const modeHint = `write it as "0644" or as "u=rw,go=r"`

var (
	modeClause = regexp.MustCompile(`^([ugoa]*)((?:[-+=][rwxXstugo]*)+)$`)
	modeAction = regexp.MustCompile(`[-+=][^-+=]*`)
	classBits  = map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': 0o7777}
)

// Apply returns the bits that the mode gives a path that has perm now.
func (m Mode) Apply(perm uint32, directory bool, umask uint32) (uint32, error) {
	if m == "" {
		return perm, nil
	}
	if bits, err := strconv.ParseUint(strings.TrimPrefix(string(m), "0o"), 8, 12); err == nil {
		return uint32(bits), nil
	}
	for clause := range strings.SplitSeq(string(m), ",") {
		parts := modeClause.FindStringSubmatch(clause)
		if parts == nil {
			return 0, runner.Hint(fmt.Errorf("%q is not a mode", string(m)), modeHint)
		}
		var classes, masked uint32
		for _, class := range parts[1] {
			classes |= classBits[class]
		}
		if classes == 0 {
			classes, masked = classBits['a'], umask
		}
		for _, action := range modeAction.FindAllString(parts[2], -1) {
			bits := letterBits(action[1:], perm, directory) & classes &^ masked
			switch action[0] {
			case '+':
				perm |= bits
			case '-':
				perm &^= bits
			case '=':
				perm = perm&^classes | bits
			}
		}
	}
	return perm, nil
}

// letterBits is what letters such as "rw" mean, for every class of user at once.
func letterBits(letters string, perm uint32, directory bool) uint32 {
	meaning := map[rune]uint32{
		'r': 0o444, 'w': 0o222, 'x': 0o111, 's': 0o6000, 't': 0o1000,
		'u': (perm >> 6 & 7) * 0o111, 'g': (perm >> 3 & 7) * 0o111, 'o': (perm & 7) * 0o111,
	}
	if directory || perm&0o111 != 0 {
		meaning['X'] = 0o111
	}
	var bits uint32
	for _, letter := range letters {
		bits |= meaning[letter]
	}
	return bits
}
