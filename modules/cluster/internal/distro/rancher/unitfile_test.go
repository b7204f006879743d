package rancher

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/modules/internal/units"
)

// Generated units and environment files are started by a lab host's systemd, and must mean the same to us.
func TestUnitsAreReadAsSystemdReadsThem(t *testing.T) {
	h := hosts.Get(t).Hosts[0]
	random := rand.New(rand.NewPCG(5, 6))
	some := func(pieces ...string) (text string) {
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	inUnit := []string{"a", "é", "=", "%%", "#", `\\`, `\"`, `\'`, `\t`, `\s`, `\x41`, "'b \" c'", `"d ' e"`, "''", "${A}", "${C}", "$$", "x$B"}
	inFile := []string{"a", "é", "=", "%%", " ", "#", `\\`, `\d`, "\\\n", "$A", `'b \ c'`, `"d \" \e \$"`, "'f\nA=g'", "\"h\\\ni\"", `"'"`}
	const dir = "/run/systemd/system/"
	var cases []launch
	var texts []string
	for n := range 60 {
		name := fmt.Sprint(dir, "parsed-", n)
		unit := "[Service]\nType=oneshot\nEnvironmentFile=" + name + ".env\nEnvironment=A=" + some(inUnit...) + " B=" + some(inUnit...) +
			"\nExecStart=/bin/sh " + dir + "parsed-show " + name + ".seen " + some(inUnit...) + " \\\n# between\n\t" + some(inUnit...) + " $D \\\n\n"
		environment := "# A=no\n B = " + some(inFile...) + "\n\nC=" + some(inFile...) + some("\n", "\r\n") + "D=--one 'two words' three\\\\ four\n"
		h.Write(t, name+".service", unit)
		h.Write(t, name+".env", environment)
		cases, texts = append(cases, launch{units.ParseLaunch([]units.File{{Content: unit}}, []units.File{{Content: environment}})}), append(texts, unit+environment)
	}
	h.Write(t, dir+"parsed-show", `printf '%s\0' "$A" "$B" "$C" "$@" >"$1"`)
	t.Cleanup(func() { h.Run(t, `rm "$1"parsed-*; systemctl daemon-reload`, dir) })
	h.Run(t, `cd "$1"; systemctl daemon-reload; systemctl start parsed-*.service`, dir)
	for n, l := range cases {
		got := append([]string{l.Environment["A"].Value, l.Environment["B"].Value, l.Environment["C"].Value}, l.Command[2:]...)
		if want := strings.Split(strings.TrimSuffix(h.Read(t, l.Command[2]), "\x00"), "\x00"); !slices.Equal(got, want) {
			t.Errorf("got %q, and systemd %q, from:\n%s", got, want, texts[n])
		}
	}
}
