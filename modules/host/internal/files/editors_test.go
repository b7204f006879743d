package files

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// forRandomTexts tries texts that have repeated, empty, unended and undecodable lines.
func forRandomTexts(try func(text string, pick func(...string) string)) {
	random := rand.New(rand.NewPCG(11, 11))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 3000 {
		var text string
		for range random.IntN(7) {
			text += pick("a=1", "a=2", "b=1", "# a=1", "", "é\xff", "b=1\r") + "\n"
		}
		try(text+pick("", "", "a=1", "z"), pick)
	}
}

func randomPlace(pick func(...string) string) Inserting {
	anchor := pick("", "^a", "^b", "^z", "nothing", "BOF")
	if pick("after", "before") == "after" {
		return Inserting{InsertAfter: anchor}
	}
	return Inserting{InsertBefore: anchor}
}

func settled(t *testing.T, text string, edit editor) string {
	t.Helper()
	once, _, err := edit(text)
	if err != nil {
		t.Fatal(err)
	}
	if twice, _, _ := edit(once); twice != once {
		t.Fatalf("%q became %q, and then %q", text, once, twice)
	}
	return once
}

func bareLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, bare(line))
	}
	return lines
}

func TestALineIsKeptOnceAndCostsAtMostOneOther(t *testing.T) {
	forRandomTexts(func(text string, pick func(...string) string) {
		a := lineArgs{Line: new(pick("a=1", "a=3", "new", "a=8\nmore")), FirstMatch: pick("first", "last") == "first", Inserting: randomPlace(pick)}
		if strings.HasPrefix(*a.Line, "a=") && pick("regexp", "none") == "regexp" {
			a.Regexp = new("^a=")
		}
		edited := settled(t, text, a.keep)
		if !strings.Contains("\n"+edited, "\n"+*a.Line+"\n") {
			t.Fatalf("%q became %q, without %q", text, edited, *a.Line)
		}
		lost, after := 0, bareLines(edited)
		for _, line := range bareLines(text) {
			if at := slices.Index(after, line); at >= 0 {
				after = slices.Delete(after, at, at+1)
			} else {
				lost++
			}
		}
		if lost > 1 || lost == 1 && a.Regexp == nil {
			t.Fatalf("%q became %q", text, edited)
		}
	})
}

func TestRemovingLinesKeepsTheOthers(t *testing.T) {
	forRandomTexts(func(text string, pick func(...string) string) {
		needle := pick("a=", "1", "#", "é")
		edited, found, err := lineArgs{SearchString: &needle}.remove(text)
		want := slices.DeleteFunc(splitLines(text), func(line string) bool { return strings.Contains(line, needle) })
		if err != nil || edited != strings.Join(want, "") || found != len(splitLines(text))-len(want) {
			t.Fatalf("%q without %q is %q (%d found), %v", text, needle, edited, found, err)
		}
	})
}

func TestABlockCanBeChangedAndTakenOutAgain(t *testing.T) {
	forRandomTexts(func(text string, pick func(...string) string) {
		a := blockArgs{Block: pick("x", "a=1\n", "x\n\ny"), Marker: "# {mark}", MarkerBegin: "in", MarkerEnd: "out", Inserting: randomPlace(pick)}
		spaced := a
		spaced.PrependNewline, spaced.AppendNewline = true, true
		settled(t, text, spaced.edit)
		edited := settled(t, text, a.edit)
		a.Block = "other"
		if edited = settled(t, edited, a.edit); strings.Count("\n"+edited, "\n# in\nother\n# out\n") != 1 {
			t.Fatalf("%q became %q", text, edited)
		}
		a.State = "absent"
		if edited = settled(t, edited, a.edit); edited != text && edited != text+"\n" {
			t.Fatalf("%q came back as %q", text, edited)
		}
	})
}

func TestReplaceTouchesOnlyItsSection(t *testing.T) {
	forRandomTexts(func(text string, pick func(...string) string) {
		a := replaceArgs{Regexp: "=1", Replace: "=one", After: pick("", "<"), Before: pick("", ">")}
		inside := strings.ReplaceAll(text, "=1", "=one")
		above, below := map[string]string{"": inside, "<": text}[a.After], map[string]string{"": inside, ">": text}[a.Before]
		if got, want := settled(t, text+"<"+text+">"+text, a.edit), above+"<"+inside+">"+below; got != want {
			t.Fatalf("%+v: got %q, want %q", a, got, want)
		}
	})
}

func TestAFileKeepsItsCRLF(t *testing.T) {
	for want, edit := range map[string]editor{
		"a\r\nb\r\n":      lineArgs{Line: new("a")}.keep,
		"a\r\nb\r\nc\r\n": lineArgs{Line: new("c")}.keep,
		"a\r\nc\r\n":      replaceArgs{Regexp: "^b$", Replace: "c"}.edit,
	} {
		if got := settled(t, "a\r\nb\r\n", edit.keepingLineEnds); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
