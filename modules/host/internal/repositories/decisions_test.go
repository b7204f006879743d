package repositories

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAListFileIsNamedForTheAddressWithoutItsPassword(t *testing.T) {
	a := aptRepositoryArgs{Repo: "deb [arch=amd64 signed-by=/k.asc] https://me:secret@apt.example.com:8443/a-b/ stable main"}
	if got := a.file(); got != sourcesFolder+"apt_example_com_8443_a_b.list" {
		t.Error(got)
	}
}

func TestEditingListsSettlesAndKeepsOtherSources(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pool := []string{"deb http://a x y", "deb  http://a x y # why", "# deb http://a x y", "deb-src http://other x y", "# other", ""}
	for range 500 {
		lists := map[string]string{}
		for range random.IntN(6) {
			lists[[]string{"/one", "/two"}[random.IntN(2)]] += pool[random.IntN(len(pool))] + "\n"
		}
		a := aptRepositoryArgs{Repo: pool[0], State: []string{"present", "absent"}[random.IntN(2)]}
		after := maps.Clone(lists)
		maps.Copy(after, a.edit(lists))
		enabled := false
		for file, text := range after {
			enabled = enabled || strings.Contains("\n"+strings.ReplaceAll(text, "  ", " "), "\n"+pool[0])
			if strings.Count(text, "other") != strings.Count(lists[file], "other") {
				t.Fatalf("%q lost a line: %q", lists, after)
			}
		}
		if enabled != (a.State == "present") || len(a.edit(after)) > 0 {
			t.Fatalf("%s in %q: %q", a.State, lists, after)
		}
	}
}

func TestARepositoryThatOnlyLooksDifferentIsLeftAlone(t *testing.T) {
	const other = "# theirs\n[other]\nname=x\n"
	a := yumRepositoryArgs{Name: "ours", State: "present", yumOptions: yumOptions{Description: "Ours", BaseURL: []string{"a", "b"}, Enabled: new(true)}}
	text := "[ours]\nname=Ours\n; why\nenabled=1\nbaseurl=a\n  b\n" + other
	if got := a.edit(text); got != text {
		t.Errorf("got %q", got)
	}
	a.Enabled = new(false)
	if got := a.edit(text); !strings.Contains(got, "[other]\nname=x\n") || !strings.Contains(got, "enabled = 0\n") || a.edit(got) != got {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAKeyIsTakenForOne(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	texts := []string{"", "<html>Log in to the proxy</html>", armoredKey + "\n\nAAAA\n"}
	for range 200 {
		noise := []byte{0x98, 40} // the start of a key's packet
		for range random.IntN(30) {
			noise = append(noise, byte(random.IntN(256)))
		}
		texts = append(texts, string(noise))
	}
	for _, text := range texts {
		if found, err := fingerprints(text); err == nil {
			t.Errorf("%q gives %v", text, found)
		}
	}
}
