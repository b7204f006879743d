package template

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
)

var numberFilters = table{
	"int(default?, base?)": intFilter,
	"float(default?)": func(c *call) any {
		if f, ok := readFloat(c.input); ok {
			return f
		}
		return c.argOr("default", 0.0)
	},
	"abs": func(c *call) any {
		if toFloat(c.input) < 0 {
			return signed("-", c.input)
		}
		return signed("+", c.input)
	},
	"round(precision?, method?)": roundFilter,
	"pow(y)":                     func(c *call) any { return finite(math.Pow(toFloat(c.input), toFloat(c.arg("y")))) },
	"root(base?)":                func(c *call) any { return finite(math.Pow(number(c.input), 1/number(c.argOr("base", 2)))) },
	"log(base?)": func(c *call) any {
		if equal(c.arg("base"), 10) {
			return finite(math.Log10(toFloat(c.input)))
		}
		return finite(math.Log(toFloat(c.input)) / math.Log(toFloat(c.argOr("base", math.E))))
	},
	"filesizeformat(binary?)":                fileSize,
	"human_readable(isbits?, unit?)":         humanReadable,
	"human_to_bytes(default_unit?, isbits?)": humanToBytes,
}

func finite(f float64) float64 {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		fail("there is no answer for this number")
	}
	return f
}

// readFloat is Python's float(v).
func readFloat(v any) (float64, bool) {
	s, isText := v.(string)
	if !isText {
		return asFloat(v)
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(s), "_", ""), 64)
	return f, !strings.ContainsAny(s, "xX") && (err == nil || errors.Is(err, strconv.ErrRange))
}

// number takes a number, also one written as text.
func number(v any) float64 {
	if f, ok := readFloat(v); ok {
		return f
	}
	return toFloat(v)
}

func intFilter(c *call) any {
	if n, ok := asInt(c.input); ok {
		return n
	}
	if s, ok := c.input.(string); ok {
		base := c.intOr("base", 10)
		digits := strings.ToLower(strings.ReplaceAll(strings.TrimSpace(s), "_", ""))
		if prefix, ok := map[int]string{2: "0b", 8: "0o", 16: "0x"}[base]; ok && strings.HasPrefix(strings.TrimLeft(digits, "+-"), prefix) {
			base = 0
		}
		if n, err := strconv.ParseInt(digits, base, 0); err == nil {
			return int(n)
		} else if errors.Is(err, strconv.ErrRange) {
			panic(errOverflow)
		}
	}
	if f, ok := readFloat(c.input); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return truncate(f)
	}
	return c.argOr("default", 0)
}

func roundFilter(c *call) any {
	f, precision := toFloat(c.input), min(max(c.intOr("precision", 0), -300), 300)
	scale := math.Pow10(precision)
	n, isInt := asInt(c.input)
	switch method := c.choice("method", "common", "ceil", "floor"); {
	case method == "ceil":
		return math.Ceil(f*scale) / scale
	case method == "floor":
		return math.Floor(f*scale) / scale
	case isInt && precision >= 0:
		return n
	case precision >= 0: // through text, which rounds the exact value as Python does
		return number(strconv.FormatFloat(f, 'f', precision, 64))
	}
	unit := math.Pow10(-precision)
	if f = math.RoundToEven(f/unit) * unit; isInt {
		return truncate(f)
	}
	return f
}

const sizePrefixes = "BKMGTPEZY"

func fileSize(c *call) any {
	amount, base, suffix := number(c.input), 1000.0, "B"
	if c.flag("binary") {
		base, suffix = 1024, "iB"
	}
	if amount == 1 {
		return "1 Byte"
	} else if amount < base {
		return fmt.Sprintf("%d Bytes", truncate(amount))
	}
	power := 0
	for ; amount >= base && power < len(sizePrefixes)-1; power++ {
		amount /= base
	}
	return fmt.Sprintf("%.1f %s", amount, strings.Replace(sizePrefixes[power:power+1]+suffix, "KB", "kB", 1))
}

func humanReadable(c *call) any {
	amount, unit, power := toFloat(c.input), c.stringOr("unit", ""), len(sizePrefixes)-1
	for power > 0 && unit != sizePrefixes[power:power+1] && (unit != "" || amount < math.Ldexp(1, 10*power)) {
		power--
	}
	name := "Bytes"
	if c.flag("isbits") {
		name = "bits"
	}
	if power > 0 {
		name = sizePrefixes[power:power+1] + name[:1]
	}
	return fmt.Sprintf("%.2f %s", math.Ldexp(amount, -10*power), name)
}

var sizeSyntax = regexp.MustCompile(`^(\d*\.?\d+)\s*([A-Za-z]*)\s*$`)

func humanToBytes(c *call) any {
	m := sizeSyntax.FindStringSubmatch(text(value.Bare(c.input)))
	if m == nil {
		fail("expected a size such as 10M or 1.5 GB")
	}
	unit, letter, word := m[2], "B", "byte"
	if unit == "" {
		unit = c.stringOr("default_unit", "")
	}
	if c.flag("isbits") {
		letter, word = "b", "bit"
	}
	power := 0
	if unit != "" {
		power = strings.Index(sizePrefixes, strings.ToUpper(unit[:1]))
	}
	if power < 0 || len(unit) > 1 && unit[1:] != letter && !strings.HasSuffix(strings.TrimSuffix(strings.ToLower(unit), "s"), word) {
		fail("unknown unit '%s'; write K, K%[2]s, M, M%[2]s and so on", unit, letter)
	}
	return truncate(math.RoundToEven(math.Ldexp(number(m[1]), 10*power)))
}
