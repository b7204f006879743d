package system

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestEditingACrontabSettlesAndKeepsOtherJobs(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	pool := []string{"#Ansible: A\n1 * * * * old", "#Ansible: A2\n2 * * * * other A=1", "A=old", "AB=other", "# other", ""}
	for range 500 {
		var table string
		for range random.IntN(6) {
			table += pool[random.IntN(len(pool))] + "\n"
		}
		a := cronArgs{Name: "A", Job: "new", SpecialTime: "daily", Env: random.IntN(2) == 0, State: []string{"present", "absent"}[random.IntN(2)]}
		edited, _ := a.edit(table)
		again, _ := a.edit(edited)
		if again != edited || strings.Count(edited, "other") != strings.Count(table, "other") || strings.Count(edited, "new") != map[string]int{"present": 1}[a.State] {
			t.Fatalf("%+v\n%q became %q, then %q", a, table, edited, again)
		}
	}
}

func TestSELinuxGoesAsFarAsItCanWithoutAReboot(t *testing.T) {
	type outcome struct {
		now    string
		reboot bool
	}
	for given, want := range map[[2]string]outcome{
		{"1", "enforcing"}: {}, {"1", "permissive"}: {"permissive", false}, {"1", "disabled"}: {"permissive", true},
		{"0", "enforcing"}: {"enforcing", false}, {"0", "permissive"}: {}, {"0", "disabled"}: {"", true},
		{"", "enforcing"}: {"", true}, {"", "permissive"}: {"", true}, {"", "disabled"}: {},
	} {
		if now, reboot := selinuxSwitch(given[0], given[1]); (outcome{now, reboot}) != want {
			t.Errorf("%q: got %q, %v", given, now, reboot)
		}
	}
}

func TestAlternativesAreReadInBothDialects(t *testing.T) {
	for display, want := range map[string]alternatives{
		"x - manual mode\n  link best version is /b\n  link currently points to /a\n  link x is /bin/x\n  slave y is /bin/y\n/a - priority 10\n  slave y: /a y\n/b - priority 20\n": {
			false, "/a", "/bin/x", map[string]int{"/a": 10, "/b": 20}, map[string][]string{"/a": {"--slave", "/bin/y", "y", "/a y"}}},
		"x - status is auto.\n link currently points to /a\n/a - family f priority -1\nCurrent `best' version is /a.\n": {
			true, "/a", "", map[string]int{"/a": -1}, map[string][]string{}},
	} {
		if got := parseAlternatives(display); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", display, got)
		}
	}
}
