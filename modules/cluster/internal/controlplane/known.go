package controlplane

import (
	"embed"
	"strconv"
	"strings"
	"time"
)

// listedReleases are those whose programs TestListsAreThoseOfTheRealPrograms makes the lists from.
const listedReleases = "Kubernetes 1.33 and 1.34"

//go:embed flags
var flagLists embed.FS

const pluginList = "admission-plugins"

// listed reads words like name, or name:kind.
func listed(list string) map[string]valueKind {
	text, err := flagLists.ReadFile("flags/" + list + ".txt")
	if err != nil {
		panic(err)
	}
	kinds := map[string]valueKind{}
	for word := range strings.FieldsSeq(string(text)) {
		name, kind, _ := strings.Cut(word, ":")
		kinds[name] = valueKind(kind)
	}
	return kinds
}

// valueKind is what a flag takes. The empty one is left to the component to judge.
type valueKind string

const (
	switchKind   valueKind = "bool"
	integerKind  valueKind = "int"
	numberKind   valueKind = "float"
	durationKind valueKind = "duration"
)

// expected says what a value of each kind looks like.
var expected = map[valueKind]string{switchKind: "true or false", integerKind: "a whole number", numberKind: "a number",
	durationKind: "a duration with a unit, such as 90s or 2h"}

func (k valueKind) parse(text string) (any, error) {
	switch k {
	case switchKind:
		return strconv.ParseBool(text)
	case integerKind:
		return strconv.ParseInt(text, 0, 64)
	case numberKind:
		return strconv.ParseFloat(text, 64)
	case durationKind:
		duration, err := time.ParseDuration(text)
		return duration.String(), err
	}
	return text, nil
}

// Value is a flag's value as the component's configuration file would have it.
func (c Component) Value(flag Flag) (any, error) {
	return listed(string(c))[flag.Name].parse(flag.Value)
}
