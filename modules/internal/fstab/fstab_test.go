package fstab

import (
	"math/rand/v2"
	"testing"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]Entry{
		"UUID=1\t/srv/  ext4\n":                  {"UUID=1", "/srv", "ext4", "defaults", "0", "0"},
		`//nas/a\040b /mnt/x cifs ro 1 2 # note`: {"//nas/a b", "/mnt/x", "cifs", "ro", "1", "2"},
		"/swap none swap sw # 0 9\r\n":           {"/swap", "none", "swap", "sw", "0", "0"},
	} {
		if got, ok := Parse(line); !ok || got != want {
			t.Errorf("%q: got %+v, %v", line, got, ok)
		}
	}
	for _, line := range []string{"", "\n", "  # /swap none swap sw", "/dev/sda1 /boot"} {
		if got, ok := Parse(line); ok {
			t.Errorf("%q: got %+v", line, got)
		}
	}
}

func TestAnyEntrySurvivesWritingAndReading(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func() (text string) {
		pieces := []string{"a", " ", "\t", "\n", "#", `\`, `\040`, "é", "\u00a0", ","}
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 500 {
		want := Entry{word(), "/" + word(), word(), word(), "0", "2"}
		if got := Entries("# head\n" + want.String() + "\n"); len(got) != 1 || got[0] != want {
			t.Fatalf("%q: got %q", want, got)
		}
	}
}

func TestAtFindsTheTopMount(t *testing.T) {
	if got, _ := At("a /x tmpfs\nb /x btrfs\nc /x/y tmpfs\n", "/x/"); got.Source != "b" {
		t.Errorf("got %+v", got)
	}
}
