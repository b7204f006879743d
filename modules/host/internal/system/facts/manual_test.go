package facts

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/factname"
)

// everything is a host that has the source of every fact.
var everything = reading{
	"uname": "Linux a 6.1 #1 x86_64\n", "/etc/machine-id": "1\n", "python": "/usr/bin/python3\nPython 3.13.0rc2\n",
	"/etc/os-release": "ID=debian\n", "/etc/debian_version": "12.5\n", "passwd": "root:x:0:0::/root:/bin/sh\n", "date": "0 +0000 UTC 00\n",
	"/etc/ssh/ssh_host_rsa_key.pub": "ssh-rsa AAAA\n", "cpuinfo": "flags : fpu\n", "systemd": "systemd 252 (252.1)\n+PAM\n",
	"/sys/devices/system/cpu/cpu0/topology/physical_package_id": "0\n", "ip": "1: lo: <LOOPBACK,UP> mtu 65536\n",
}

var quoted = regexp.MustCompile("`(\\w+)`")

func namesIn(text string) (names []string) {
	for _, m := range quoted.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.NewReplacer("KIND", "rsa", "INTERFACE", "lo").Replace(m[1]))
	}
	return names
}

func TestTheManualListsEachFactUnderItsSubset(t *testing.T) {
	manual, err := os.ReadFile("../../../../../docs/facts.md")
	if err != nil {
		t.Fatal(err)
	}
	minimal, rest, _ := strings.Cut(string(manual), "## The other subsets")
	others, rest, _ := strings.Cut(rest, "## Facts that runner lacks")
	lacking, _, _ := strings.Cut(rest, "##")
	gathered := func(terms ...string) []string {
		subset, err := Select(terms)
		if err != nil {
			t.Fatal(err)
		}
		return slices.Sorted(slices.Values(subset.collect(everything).Keys()))
	}
	listed := func(table string) (all []string) {
		for line := range strings.Lines(table) {
			if cells := strings.Split(line, "|"); len(cells) == 5 && strings.Contains(cells[2], "`") {
				ofSubset := gathered(append(strings.Split(cells[1], ","), "!min")...)
				for _, name := range namesIn(cells[2]) {
					if all = append(all, name); !slices.Contains(ofSubset, name) {
						t.Errorf("the subset%shas no fact %s", cells[1], name)
					}
				}
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	if got, want := listed(minimal), gathered("min"); !slices.Equal(got, want) {
		t.Errorf("under min, the manual lists\n%v, and there are\n%v", got, want)
	}
	if got, want := listed(minimal+others), gathered("all"); !slices.Equal(got, want) {
		t.Errorf("the manual lists\n%v, and there are\n%v", got, want)
	}
	isGathered := func(name string) bool { return slices.Contains(gathered("all"), name) }
	if got := namesIn(lacking); !slices.Equal(got, factname.Lacking) || slices.ContainsFunc(got, isGathered) {
		t.Errorf("the manual says that runner lacks %v", got)
	}
}
