package hostfs

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestModeArguments(t *testing.T) {
	for given, want := range map[any]uint32{0o644: 0o644, "644": 0o644, "0o2750": 0o2750, "u=rw,g=u,o-r": 0o660, "a+X": 0o604, "u+xs": 0o4704} {
		var mode Mode
		if err := mode.DecodeArg(given); err != nil {
			t.Fatal(err)
		}
		if got, err := mode.Apply(0o604, false, 0o022); got != want || err != nil {
			t.Errorf("%v gives %o, %v; want %o", given, got, err, want)
		}
	}
	for _, given := range []any{"0888", "17777", "rw", "u=rw,", "u~r", "z+r", "u+r g+r", -1, 0o10000, 6.44, true} {
		if err := new(Mode).DecodeArg(given); err == nil {
			t.Errorf("%v was taken for a mode", given)
		}
	}
}

func TestSymbolicModesAgreeWithChmod(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("compares with Linux's chmod")
	}
	random := rand.New(rand.NewPCG(7, 7))
	some := func(letters string) string {
		return strings.Map(func(r rune) rune { return []rune{r, -1}[random.IntN(2)] }, letters)
	}
	script, names := "umask 027\n", ""
	var cases, want []string
	for i := range 80 {
		var clauses []string
		for range 1 + random.IntN(3) {
			letters := []string{some("rwxX"), some("rwxXst"), "u", "g", "o"}[random.IntN(5)]
			clauses = append(clauses, some("ugo")+string("+-="[random.IntN(3)])+letters)
		}
		mode, before := Mode(strings.Join(clauses, ",")), uint32(random.IntN(0o1000))
		after, err := mode.Apply(before, false, 0o027)
		if err != nil {
			t.Fatal(err)
		}
		script += fmt.Sprintf(": >%d; chmod %o %[1]d; chmod -- %[3]s %[1]d 2>/dev/null\n", i, before, mode)
		names += fmt.Sprint(" ", i)
		cases, want = append(cases, fmt.Sprintf("%s on %o", mode, before)), append(want, fmt.Sprintf("%o", after))
	}
	shell := exec.Command("sh", "-c", script+"stat -c %a"+names)
	shell.Dir = t.TempDir()
	output, err := shell.Output()
	got := strings.Fields(string(output))
	if err != nil || len(got) != len(want) {
		t.Fatalf("%v: %s", err, output)
	}
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("%s: chmod gives %s, we give %s", cases[i], got[i], want[i])
		}
	}
}
