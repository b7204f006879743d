package units

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// These are the bytes that the recorders on installed hosts write. They must be read whole for ever.
func TestStoredStartRecordsAreReadWhole(t *testing.T) {
	const withKinds = "runner-start 1 4f0c\nbinary 1700000000 aa /usr/local/bin/k3s\nconfig 1700000300 bb /etc/my  config.yaml\n" +
		"NeedDaemonReload=yes\nversion k3s version v1.33.4+k3s2 (abc)\n"
	for text, want := range map[string]StartRecord{
		withKinds: {Inputs{"/usr/local/bin/k3s": {"binary", "aa", 1700000000}, "/etc/my  config.yaml": {"config", "bb", 1700000300}},
			"k3s version v1.33.4+k3s2 (abc)", true},
		"format 1\naa  /usr/local/bin/kubelet\nbb  /var/lib/kubelet/config.yaml\n": {
			Inputs: Inputs{"/usr/local/bin/kubelet": {Digest: "aa"}, "/var/lib/kubelet/config.yaml": {Digest: "bb"}}},
		"runner-start 1 other\nbinary 1 aa /k3s\n": {},
		"runner-start 2 4f0c\nbinary 1 aa /k3s\n":  {},
		"format 2\naa  /kubelet\n":                 {},
		"":                                         {},
	} {
		if got := ParseStartRecord(text, "4f0c"); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
	if got := ParseStartRecord("runner-start 1 \nbinary 1 aa /k3s\n", ""); got.Inputs != nil {
		t.Errorf("a service that has never started has the record %+v", got)
	}
}

func TestChangedInputsAreExactlyThoseThatDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var texts [2]string
		var want []string
		for _, file := range []string{"/a", "/a/b", "/b", "/b 1 c d"} {
			digests := [2]int{random.IntN(3), random.IntN(3)} // 0 is a missing file
			for i, digest := range digests {
				if digest != 0 {
					texts[i] += []string{fmt.Sprintf("%064x  %s\n", digest, file), fmt.Sprintf("unit %d %064x %s\n", random.Int32(), digest, file)}[random.IntN(2)]
				}
			}
			if digests[0] != digests[1] {
				want = append(want, file)
			}
		}
		if got := ParseInputs(texts[0]).Changed(ParseInputs(texts[1])); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", texts, got, want)
		}
	}
}
