package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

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

func lookupFunction(c *call) any {
	name := toString(c.arg("name"))
	plugin, ok := c.Lookups[shortName(name)]
	if !ok {
		panic(diag.Suggest(fmt.Errorf("unknown lookup '%s'", name), shortName(name), slices.Collect(maps.Keys(c.Lookups))))
	}
	for _, own := range []string{"wantlist", "errors"} {
		c.given[own], _ = c.options.Get(own)
		c.options.Delete(own)
	}
	wantList, strict := c.flag("wantlist") || !c.named("lookup"), c.choice("errors", "strict", "warn", "ignore") == "strict"
	terms, options := plain(newList(c.rest)).([]any), plain(&dict{own: *c.options}).(*value.Dict)

	started, steps := time.Now(), c.run.steps
	found, err := plugin(c.Env, terms, options)
	if c.run.steps == steps { // it evaluated nothing: waiting for a command or a file does not count
		c.run.deadline = c.run.deadline.Add(time.Since(started))
	}
	u, isUndefined := errors.AsType[*undefined](err)
	switch {
	case err != nil && !strict && wantList:
		return &list{}
	case err != nil && !strict:
		return nil
	case isUndefined && u.frame == nil:
		return c.undefined("%s", u.cause).suggesting(u.name, u.known)
	case isUndefined:
		return u
	case err != nil:
		if _, placed := diag.PosOf(err); !placed {
			err = fmt.Errorf("%s: %w", name, err)
		}
		panic(err)
	case wantList || len(found) == 0:
		return c.data(found)
	case len(found) == 1:
		return c.data(found[0])
	}
	return joinedIfText(c, found)
}

// joinedIfText is how lookup() gives several results.
func joinedIfText(c *call, found []any) any {
	parts := make([]string, len(found))
	for i, v := range found {
		var ok bool
		if parts[i], ok = v.(string); !ok {
			return c.data(found)
		}
	}
	return strings.Join(parts, ",")
}
