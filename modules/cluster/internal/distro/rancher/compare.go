package rancher

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/internal/lists"
)

// meaning is one spelling for all that the binary reads alike.
func meaning(key, text string) string {
	switch on, err := strconv.ParseBool(text); {
	case isComponentArg(key):
		return strings.TrimLeft(text, "-")
	case key == "server":
		return strings.TrimSuffix(text, "/")
	case key == "node-ip":
		addresses := strings.Split(text, ",")
		for i, spelled := range addresses {
			if address, err := netip.ParseAddr(spelled); err == nil {
				addresses[i] = address.String()
			}
		}
		return strings.Join(addresses, ",")
	case key == "write-kubeconfig-mode":
		return strings.TrimLeft(text, "0")
	case err == nil && slices.Contains(switchKeys, key):
		return strconv.FormatBool(on)
	}
	return text
}

func holds(key string, items []string, text string) bool {
	return slices.ContainsFunc(items, func(item string) bool { return meaning(key, item) == meaning(key, text) })
}

func argName(text string) string { return controlplane.ParseFlag(text).Name }

// lastArg is the one of a component's flags of this name that counts, or "".
func lastArg(items []string, name string) string {
	for _, item := range slices.Backward(items) {
		if argName(item) == name {
			return item
		}
	}
	return ""
}

// unfulfilled is the part of a desired setting that s lacks or overrides.
func unfulfilled(s settings, want entry) []string {
	switch key, items := want.key, s.items(want.key); {
	case isList(key):
		return slices.DeleteFunc(slices.Clone(want.values), func(text string) bool {
			return holds(key, items, text) && (!isComponentArg(key) || holds(key, want.values, lastArg(items, argName(text))))
		})
	case key == "token" && token(s.text(key)).matches(token(want.values[0])), meaning(key, s.text(key)) == meaning(key, valueText(key, want.values)):
		return nil
	}
	return want.values
}

// toWrite is the part of a desired setting that belongs in our file. What is there stays even if other
// sources have come to say the same, since taking it out would cost a restart.
func toWrite(theirs, ours settings, want entry) []string {
	missing := unfulfilled(theirs, want)
	if isList(want.key) {
		return slices.DeleteFunc(slices.Clone(want.values), func(text string) bool {
			return !slices.Contains(missing, text) && !slices.Contains(ours.items(want.key), text)
		})
	}
	if _, written := ours[want.key]; written && ours.text(want.key) == valueText(want.key, want.values) {
		return want.values
	}
	return missing
}

// differences describes each setting that is not the same in both. A component's flag is only
// named, since its value may be a secret.
func differences(from, to settings) (found []string) {
	keys := slices.Concat(slices.Collect(maps.Keys(from)), slices.Collect(maps.Keys(to)))
	for _, key := range lists.Union(keys) {
		if !isList(key) {
			if len(unfulfilled(from, entry{key: key, values: []string{to.text(key)}})) == 0 {
				continue
			}
			if slices.Contains(secretKeys, key) {
				found = append(found, key+" changes")
			} else {
				found = append(found, fmt.Sprintf("%s changes from %s to %s", key, from.shown(key), to.shown(key)))
			}
			continue
		}
		gained, lost := onlyIn(key, to, from), onlyIn(key, from, to)
		for _, item := range gained {
			verb := " gains "
			if slices.Contains(lost, item) {
				verb = " changes "
			}
			found = append(found, key+verb+item)
		}
		for _, item := range lost {
			if !slices.Contains(gained, item) {
				found = append(found, key+" loses "+item)
			}
		}
	}
	return found
}

// onlyIn lists the items of a list that other lacks; of a component's flags, the names.
func onlyIn(key string, s, other settings) (items []string) {
	for _, item := range s.items(key) {
		if holds(key, other.items(key), item) {
			continue
		}
		if isComponentArg(key) {
			item = argName(item)
		}
		items = append(items, item)
	}
	return lists.Distinct(items)
}
