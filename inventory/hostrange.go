package inventory

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
)

// maxHosts keeps a mistyped range from using up the machine's memory.
const maxHosts = 100_000

var errTooManyHosts = diag.Hint(fmt.Errorf("the inventory would have more than %d hosts", maxHosts), "check the bounds of its ranges")

var (
	bracketedAddress = regexp.MustCompile(`^\[(.+)\](?::([0-9]+))?$`)
	nameWithPort     = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])+):([^:\[\]]*)$`)
	hostRange        = regexp.MustCompile(`\[[^\[\]]*\]`)
)

const rangeHint = "write a range as node[1:3], node[01:10:2] or node[a:f]"

// expandEntry turns "node[1:2]:2222" into node1, node2 and 2222. The port is 0 if none is given.
func expandEntry(entry string) (names []string, port int, err error) {
	if err := checkName("host", entry); err != nil {
		return nil, 0, err
	}
	pattern, portText := entry, ""
	if m := bracketedAddress.FindStringSubmatch(entry); m != nil && isIPv6(hostRange.ReplaceAllString(m[1], "0")) {
		pattern, portText = m[1], m[2]
	} else if m := nameWithPort.FindStringSubmatch(entry); m != nil {
		if pattern, portText = m[1], m[2]; portText == "" {
			return nil, 0, diag.Hint(fmt.Errorf("the host %q ends in a colon", entry),
				"add a port or remove the colon; a YAML inventory's name should end in .yaml")
		}
	}
	if portText != "" {
		if port, err = strconv.Atoi(portText); err != nil || port < 1 || port > 65535 {
			return nil, 0, diag.Hint(fmt.Errorf("the port of %q is not a number from 1 to 65535", entry),
				"write host:port, or [address]:port for IPv6; in YAML, put a space after a colon")
		}
	}
	names, err = expandRanges(pattern)
	return names, port, err
}

func isIPv6(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Is6()
}

func expandRanges(pattern string) ([]string, error) {
	if !strings.ContainsAny(pattern, "[]") {
		return []string{pattern}, nil
	}
	if strings.ContainsAny(hostRange.ReplaceAllString(pattern, ""), "[]") {
		return nil, diag.Hint(fmt.Errorf("the brackets in %q do not pair up", pattern), rangeHint)
	}
	names, done := []string{""}, 0
	for _, span := range hostRange.FindAllStringIndex(pattern, -1) {
		items, err := rangeItems(pattern[span[0]+1:span[1]-1], maxHosts/len(names))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		longer := make([]string, 0, len(names)*len(items))
		for _, name := range names {
			for _, item := range items {
				longer = append(longer, name+pattern[done:span[0]]+item)
			}
		}
		names, done = longer, span[1]
	}
	for i := range names {
		names[i] += pattern[done:]
	}
	return names, nil
}

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// rangeItems lists what "first:last" or "first:last:step" stands for, if that is at most limit items.
func rangeItems(text string, limit int) ([]string, error) {
	invalid := func(problem string) ([]string, error) {
		return nil, diag.Hint(fmt.Errorf("the range [%s] %s", text, problem), rangeHint)
	}
	parts := strings.Split(text, ":")
	if len(parts) == 2 {
		parts = append(parts, "1")
	}
	if len(parts) != 3 {
		return invalid("is not first:last or first:last:step")
	}
	step, ok := count(parts[2])
	if !ok || step == 0 {
		return invalid("needs a step of 1 or more")
	}
	from, to := cmp.Or(parts[0], "0"), parts[1]
	first, last := strings.Index(letters, from), strings.Index(letters, to)
	format := func(i int) string { return letters[i : i+1] }
	if len(from) != 1 || len(to) != 1 || first < 0 || last < 0 {
		var firstOK, lastOK bool
		first, firstOK = count(from)
		if last, lastOK = count(to); !firstOK || !lastOK {
			return invalid("needs two numbers or two letters")
		}
		if format = strconv.Itoa; len(from) > 1 && from[0] == '0' {
			if len(from) != len(to) {
				return invalid("has leading zeros, so both ends need the same number of digits")
			}
			format = func(i int) string { return fmt.Sprintf("%0*d", len(from), i) }
		}
	}
	if first > last {
		return invalid("ends before it starts")
	}
	if (last-first)/step >= limit {
		return nil, errTooManyHosts
	}
	items := make([]string, (last-first)/step+1)
	for i := range items {
		items[i] = format(first + i*step)
	}
	return items, nil
}

func count(digits string) (int, bool) {
	n, err := strconv.ParseUint(digits, 10, strconv.IntSize-1)
	return int(n), err == nil
}
