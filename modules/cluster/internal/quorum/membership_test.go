package quorum

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/etcd"
)

// The first letter is the member that leaves: v votes, d is down, l is a learner.
func membersOf(letters string) (members []etcd.Member) {
	for i, letter := range letters {
		members = append(members, etcd.Member{ID: uint64(i), Learner: letter == 'l', Trouble: map[rune]string{'d': "is down", 'l': "is a learner"}[letter]})
	}
	return members
}

func TestDeparture(t *testing.T) {
	for letters, want := range map[string]string{"vvv": "", "dvv": "", "vv": "", "lv": "", "dvvvd": "",
		"v": "only voting member", "vl": "only voting member", "dv": "has no quorum", "dvd": "has no quorum", "vvd": "would lose", "vvvdd": "would lose"} {
		if err := CheckDeparture(membersOf(letters), 0); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", letters, err, want)
		}
	}
}

func TestADepartureIsAllowedExactlyBetweenMajorities(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	majority := func(letters []byte) bool {
		return strings.Count(string(letters), "v") > strings.Count(string(letters), "d")
	}
	for range 2000 {
		letters := make([]byte, 1+random.IntN(7))
		for i := range letters {
			letters[i] = "vvdl"[random.IntN(4)]
		}
		at := random.IntN(len(letters))
		want := majority(letters) && majority(slices.Concat(letters[:at], letters[at+1:]))
		if err := CheckDeparture(membersOf(string(letters)), uint64(at)); (err == nil) != want {
			t.Fatalf("member %d of %s: %v", at, letters, err)
		}
	}
}
