package template

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

func lookupFunction(c *call) any {
	name := toString(c.arg("name"))
	plugin := must(c.FindLookup(name))
	for _, own := range []string{"wantlist", "errors"} {
		c.given[own], _ = c.options.Get(own)
		c.options.Delete(own)
	}
	wantList, onError := c.flag("wantlist") || !c.named("lookup"), c.choice("errors", "strict", "warn", "ignore")
	terms, options := plain(newList(c.rest)).([]any), plain(&dict{own: *c.options}).(*value.Dict)

	started, steps := time.Now(), c.run.steps+c.run.ticks
	found, err := plugin(c.Env, terms, options)
	if c.run.steps+c.run.ticks == steps { // it evaluated nothing: waiting for a command or a file does not count
		c.run.deadline = c.run.deadline.Add(time.Since(started))
	}
	u, missing := errors.AsType[*undefined](err)
	if err != nil && !missing && onError == "warn" && c.Warn != nil {
		c.Warn(diag.At(c.position(c.at), fmt.Errorf("the lookup %s failed: %w", name, err)).Error())
	}
	switch {
	case missing && u.frame == nil:
		return c.undefined("%s", u.cause).suggesting(u.name, u.known)
	case missing:
		return u
	case err != nil && onError == "strict":
		panic(within(name, err))
	case err != nil && wantList:
		return &list{}
	case err != nil:
		return nil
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
