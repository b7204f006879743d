package controlplane

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

var update = flag.Bool("update", false, "rewrite the lists of flags")

var (
	flagInHelp    = regexp.MustCompile(`(?m)^(?:      |  -\w, |  )--([a-z][\w-]*)(?: (\S+))?`)
	pluginsInHelp = regexp.MustCompile(`Comma-delimited list of admission plugins: ([^.]*)\.`)
	kindsInHelp   = map[string]valueKind{"": switchKind, "int": integerKind, "int32": integerKind, "Level": integerKind,
		"float": numberKind, "float32": numberKind, "duration": durationKind}
)

func help(t *testing.T, program string) string {
	t.Helper()
	text, err := exec.Command(program, "--help").CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, text)
	}
	return string(text)
}

func flagsInHelp(text string) map[string]valueKind {
	found := map[string]valueKind{}
	for _, match := range flagInHelp.FindAllStringSubmatch(text, -1) {
		found[match[1]] = kindsInHelp[match[2]]
	}
	return found
}

// etcdFlags tries values, since etcd's help has no types and leaves some flags out.
func etcdFlags(t *testing.T, program string) map[string]valueKind {
	t.Helper()
	candidates, found := listed(string(Etcd)), map[string]valueKind{}
	maps.Copy(candidates, flagsInHelp(help(t, program)))
	for name := range candidates {
		for _, sample := range []struct {
			text string
			kind valueKind
		}{{"x", ""}, {"2", integerKind}, {"true", switchKind}, {"1s", durationKind}} {
			said, err := exec.Command(program, "--version", "--"+name+"="+sample.text).CombinedOutput()
			if strings.Contains(string(said), "not defined") {
				break
			}
			if found[name] = ""; err == nil {
				found[name] = sample.kind
				break
			}
		}
	}
	return found
}

func listText(kinds map[string]valueKind) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		text.WriteString(strings.TrimSuffix(name+":"+string(kinds[name]), ":") + "\n")
	}
	return text.String()
}

func TestListsAreThoseOfTheRealPrograms(t *testing.T) {
	lab.Full(t)
	all := map[string]map[string]valueKind{}
	add := func(list string, kinds map[string]valueKind) {
		if all[list] == nil {
			all[list] = map[string]valueKind{}
		}
		for name, kind := range kinds {
			if earlier, seen := all[list][name]; seen && earlier != kind {
				kind = ""
			}
			all[list][name] = kind
		}
	}
	for _, release := range []string{lab.OlderKubernetes, lab.NewerKubernetes} {
		if line := release[:strings.LastIndex(release, ".")]; !strings.Contains(listedReleases, line) {
			t.Errorf("listedReleases does not name %s", line)
		}
		programs := lab.Kubernetes(t, release)
		add(string(Etcd), etcdFlags(t, programs.Etcd))
		for _, c := range Components()[1:] {
			text := help(t, filepath.Join(programs.Dir, string(c)))
			add(string(c), flagsInHelp(text))
			if plugins := pluginsInHelp.FindStringSubmatch(text); plugins != nil {
				for name := range strings.SplitSeq(plugins[1], ", ") {
					add(pluginList, map[string]valueKind{name: ""})
				}
			}
		}
	}
	for list, kinds := range all {
		// With these a component does not run, or ignores all of its other flags.
		maps.DeleteFunc(kinds, func(name string, _ valueKind) bool {
			return slices.Contains([]string{"help", "version", "write-config-to", "cleanup", "init-only", "config-file"}, name)
		})
		if *update {
			if err := os.WriteFile("flags/"+list+".txt", []byte(listText(kinds)), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if !maps.Equal(listed(list), kinds) {
			t.Errorf("flags/%s.txt is not what the programs say; -update rewrites it", list)
		}
	}
}
