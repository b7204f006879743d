package template

import (
	"strings"
	"testing"
)

func TestTheManualNamesEverything(t *testing.T) {
	manual := string(read(t, "../../docs/templates.md"))
	for heading, known := range map[string][]builtins{
		"Filters": {filters}, "Tests": {tests}, "Functions and methods": {globals, stringMethods, listMethods, dictMethods, timeMethods, numberMethods},
	} {
		_, section, _ := strings.Cut(manual, "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		section = strings.NewReplacer("`", " ", "\n", " ").Replace(section)
		for _, group := range known {
			for name := range group {
				if !strings.Contains(section, " "+name+" ") {
					t.Errorf("%s lacks %s", heading, name)
				}
			}
		}
	}
}
