package template

import "time"

var globalFunctions = table{
	"range(start, stop?, step?)":  rangeFunction,
	"dict(pairs?, **)":            func(c *call) any { return update(&dict{}, c) },
	"~namespace(pairs?, **)":      func(c *call) any { return &object{namespaceKind, update(&dict{}, c)} },
	"lookup|query|q(name, *, **)": lookupFunction,
	"undef(hint?)": func(c *call) any {
		return c.undefined("%s", c.stringOr("hint", "a mandatory variable has not been set"))
	},
	"cycler(first, *)": cyclerFunction,
	"joiner(sep?)":     joinerFunction,
	"now(utc?, fmt?)": func(c *call) any {
		now := naive(time.Now(), c.flag("utc")).Truncate(time.Microsecond)
		if c.flag("fmt") {
			return strftime(now, c.stringOr("fmt", ""))
		}
		return now
	},
}

func rangeFunction(c *call) any {
	start, stop, step := 0, toInt(c.arg("start")), c.intOr("step", 1)
	if c.has("stop") {
		start, stop = stop, toInt(c.arg("stop"))
	}
	numbers := make([]any, checkItems(rangeLength(start, stop, step)))
	for i := range numbers {
		numbers[i] = start + i*step
	}
	return newList(numbers)
}

func rangeLength(start, stop, step int) int {
	if step == 0 {
		fail("the step cannot be zero")
	}
	return max(0, intArithmetic("-", 0, intArithmetic("//", intArithmetic("-", start, stop), step)))
}

func cyclerFunction(c *call) any {
	all, at := append([]any{c.arg("first")}, c.rest...), 0
	attributes := newDict("current", all[0])
	move := func(to int) {
		at = to % len(all)
		attributes.set("current", all[at])
	}
	attributes.set("next", &function{"next", func(*frame, arguments) any {
		defer move(at + 1)
		return all[at]
	}})
	attributes.set("reset", &function{"reset", func(*frame, arguments) any {
		move(0)
		return nil
	}})
	return &object{"cycler", attributes}
}

func joinerFunction(c *call) any {
	next, separator := "", c.stringOr("sep", ", ")
	return &function{"joiner", func(*frame, arguments) any {
		defer func() { next = separator }()
		return next
	}}
}
