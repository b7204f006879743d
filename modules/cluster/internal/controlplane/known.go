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
var lists embed.FS

const pluginList = "admission-plugins"

// listed reads words like name, or name:kind.
func listed(list string) map[string]valueKind {
	text, err := lists.ReadFile("flags/" + list + ".txt")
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

// unmetBy says what the value should be, or is empty if it will do.
func (k valueKind) unmetBy(text string) (wanted string) {
	var err error
	switch k {
	case switchKind:
		_, err = strconv.ParseBool(text)
		wanted = "true or false"
	case integerKind:
		_, err = strconv.ParseInt(text, 0, 64)
		wanted = "a whole number"
	case numberKind:
		_, err = strconv.ParseFloat(text, 64)
		wanted = "a number"
	case durationKind:
		_, err = time.ParseDuration(text)
		wanted = "a duration with a unit, such as 90s or 2h"
	}
	if err == nil {
		return ""
	}
	return wanted
}
