package yamlfile

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The number forms of YAML 1.1. yaml.v3 follows 1.2, where 1e3 and 0o7 are numbers and 1:30 is not.
var (
	integerForm = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$`)
	floatForm   = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	base60Form  = regexp.MustCompile(`^[-+]?([1-9][0-9_]*(:[0-5]?[0-9])+|[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$`)
)

// PlainScalar gives unquoted text its YAML 1.1 type. A date stays text.
func PlainScalar(text string) (any, error) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true, nil
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false, nil
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1), nil
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1), nil
	case ".nan", ".NaN", ".NAN":
		return math.NaN(), nil
	}
	if !strings.ContainsRune("0123456789+-.", rune(text[0])) {
		return text, nil
	}
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case integerForm.MatchString(text):
		n, err := strconv.ParseInt(digits, 0, 64)
		if err != nil {
			return nil, fmt.Errorf("%s does not fit in 64 bits; quote it to keep it as text", text)
		}
		return int(n), nil
	case floatForm.MatchString(text):
		f, _ := strconv.ParseFloat(digits, 64) // too large gives infinity, as in Python
		return f, nil
	case base60Form.MatchString(text):
		return base60(digits), nil
	}
	return text, nil
}

func base60(digits string) any {
	total := 0.0
	for part := range strings.SplitSeq(strings.TrimLeft(digits, "+-"), ":") {
		f, _ := strconv.ParseFloat(part, 64) // the form was matched
		total = total*60 + f
	}
	if digits[0] == '-' {
		total = -total
	}
	if strings.Contains(digits, ".") || math.Abs(total) > 1<<53 {
		return total
	}
	return int(total)
}
