package template

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

var (
	errDivisionByZero = errors.New("division by zero")
	errOverflow       = errors.New("the number does not fit in 64 bits")
)

func signed(sign string, v any) any {
	if f, ok := value.Bare(v).(float64); ok && sign == "-" {
		return -f
	}
	toFloat(v)
	return arithmetic(sign, 0, v)
}

func arithmetic(operator string, a, b any) any {
	a, b = defined(a), defined(b)
	if operator == "~" {
		return text(a) + text(b)
	}
	i, aIsInt := asInt(a)
	j, bIsInt := asInt(b)
	if aIsInt && bIsInt && operator != "/" && (operator != "**" || j >= 0) {
		return intArithmetic(operator, i, j)
	}
	x, aIsNumber := asFloat(a)
	if y, bIsNumber := asFloat(b); aIsNumber && bIsNumber {
		return floatArithmetic(operator, x, y)
	}
	if aIsInt && operator == "*" {
		a, b, j, bIsInt = b, a, i, true
	}
	if result, ok := otherArithmetic(operator, a, b, j, bIsInt); ok {
		return result
	}
	panic(mismatch(fmt.Errorf("unsupported operand types for %s: '%s' and '%s'", operator, typeName(a), typeName(b)), a, b))
}

func mismatch(err error, a, b any) error {
	if types := typeName(a) + " " + typeName(b); types == "str int" || types == "int str" {
		return diag.Hint(err, `turn text into a number with "| int"; join text with ~`)
	}
	return err
}

func otherArithmetic(operator string, a, b any, times int, repeats bool) (any, bool) {
	repeats = repeats && operator == "*"
	switch a := a.(type) {
	case string:
		switch other, ok := b.(string); {
		case repeats:
			return repeatText(a, times), true
		case ok && operator == "+":
			return a + other, true
		}
	case *list:
		if other, ok := b.(*list); ok && operator == "+" {
			return &list{raw: slices.Concat(a.all(), other.all()), tuple: a.tuple}, true
		} else if repeats {
			times = min(max(times, 0), maxItems+1)
			checkItems(times * a.len())
			return &list{raw: slices.Repeat(a.all(), times), tuple: a.tuple}, true
		}
	case time.Time:
		if other, ok := b.(time.Time); ok && operator == "-" {
			return a.Sub(other), true
		} else if span, ok := b.(time.Duration); ok && (operator == "+" || operator == "-") {
			return a.Add(time.Duration(intArithmetic(operator, 0, int(span)))), true
		}
	}
	return nil, false
}

func intArithmetic(operator string, a, b int) int {
	if a == int(int32(a)) && b == int(int32(b)) { // nothing can overflow
		switch operator {
		case "+":
			return a + b
		case "-":
			return a - b
		case "*":
			return a * b
		}
	}
	x, y := big.NewInt(int64(a)), big.NewInt(int64(b))
	switch operator {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "**":
		if b > 64 && (a > 1 || a < -1) {
			panic(errOverflow)
		}
		x.Exp(x, y, nil)
	default:
		if b == 0 {
			panic(errDivisionByZero)
		}
		remainder := a % b
		x.Quo(x, y)
		if remainder != 0 && remainder < 0 != (b < 0) { // Python rounds down, Go toward zero
			remainder += b
			x.Sub(x, big.NewInt(1))
		}
		if operator == "%" {
			return remainder
		}
	}
	if !x.IsInt64() {
		panic(errOverflow)
	}
	return int(x.Int64())
}

func floatArithmetic(operator string, a, b float64) float64 {
	switch {
	case operator == "+":
		return a + b
	case operator == "-":
		return a - b
	case operator == "*":
		return a * b
	case operator == "**" && (a != 0 || b >= 0):
		return math.Pow(a, b)
	case operator == "**" || b == 0:
		panic(errDivisionByZero)
	case operator == "/":
		return a / b
	}
	remainder := math.Mod(a, b)
	if remainder != 0 && remainder < 0 != (b < 0) {
		remainder += b
	}
	if operator == "%" {
		return remainder
	}
	return math.Round((a - remainder) / b)
}

// truncate is Python's int(f).
func truncate(f float64) int {
	if !(math.Abs(f) < math.MaxInt64) {
		panic(errOverflow)
	}
	return int(f)
}
