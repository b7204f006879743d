package transport

import (
	"bytes"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", "plain", "a b", "'", `\`, "\n", "~", "a=b", "#", "{a,b}", "$(exit 1)", awkward} {
		f.Add(seed, "-x")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.Contains(first+second, "\x00") || len(first+second) > 10_000 {
			t.Skip("no command line can hold it")
		}
		got, err := exec.Command("/bin/sh", "-c", `printf '%s\0' `+Quote(first, second)).Output()
		if want := first + "\x00" + second + "\x00"; err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func FuzzPrintfFormat(f *testing.F) {
	f.Add([]byte("-v\x000%s\\n'"))
	f.Add(noise(2000))
	f.Fuzz(func(t *testing.T, data []byte) {
		sh := exec.Command("/bin/sh")
		sh.Stdin = strings.NewReader("printf '" + string(printfFormat(data)) + "'")
		if got, err := sh.Output(); err != nil || !bytes.Equal(got, data) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

// FuzzSplitter puts a frame after each of two outputs, and cuts the stream at random places.
func FuzzSplitter(f *testing.F) {
	const nonce = "ABCABD"
	for i, seed := range []string{"", "text\n", "\036", "\036\036ABC", "\036ABCABD", "ABCABD end 0\n", string(noise(999))} {
		f.Add(seed, seed+"\036A", uint64(i))
	}
	f.Fuzz(func(t *testing.T, first, second string, seed uint64) {
		if strings.Contains(first+"|"+second, "\036"+nonce+" ") {
			t.Skip("output cannot know the nonce")
		}
		stream := []byte(first + "\036" + nonce + " end 17\n" + second + "\036" + nonce + " begin\n")
		random := rand.New(rand.NewPCG(seed, 0))
		for range 50 {
			frames, got := newSplitter(nonce), []string{""}
			for part := range slices.Chunk(stream, 1+random.IntN(20)) {
				for _, p := range frames.split(part) {
					if got[len(got)-1] += string(p.data); p.word != "" {
						got = append(got, p.word, p.value, "")
					}
				}
			}
			if want := []string{first, "end", "17", second, "begin", "", ""}; !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func TestSplitterHoldsBackLittle(t *testing.T) {
	frames := newSplitter("N")
	stream := "\036N " + strings.Repeat("x", 10*longestFrame)
	var got []byte
	for _, p := range frames.split([]byte(stream)) {
		got = append(got, p.data...)
	}
	if string(got) != stream {
		t.Errorf("an endless frame gave %q", got)
	}
}
