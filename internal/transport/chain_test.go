package transport

import (
	"slices"
	"testing"
)

func checkChain(t *testing.T, s subject) {
	log := func(word string) Command {
		return Command{Script: `printf %s "$1" >>log`, Args: []string{word}, Dir: s.dir, Contained: true}
	}
	failing, loose, invalid := Command{Script: "exit 3", Contained: true}, log("L"), log("\x00")
	loose.Contained = false
	printed := Result{Stdout: awkward + "\x00\n", Exit: 2}
	reading := script(`printf '%s\0\n' "$1"; exit 2`, awkward)
	function := script(Function(`printf '%s\0\n' "$1"; return 2`), awkward)
	for name, c := range map[string]struct {
		commands []Command
		expected map[int]Result
		results  int
		log      string
	}{
		"all succeed":       {[]Command{log("a"), log("b"), log("c")}, nil, 3, "abc"},
		"one fails":         {[]Command{log("a"), failing, log("b"), log("c")}, nil, 2, "a"},
		"reads hold":        {[]Command{log("a"), reading, function, log("b")}, map[int]Result{1: printed, 2: printed}, 4, "ab"},
		"other output":      {[]Command{log("a"), reading, log("b")}, map[int]Result{1: {Stdout: awkward, Exit: 2}}, 2, "a"},
		"other status":      {[]Command{log("a"), function, log("b")}, map[int]Result{1: {Stdout: printed.Stdout}}, 2, "a"},
		"first is loose":    {[]Command{loose, log("a")}, nil, 1, "L"},
		"second is loose":   {[]Command{log("a"), loose, log("b")}, nil, 1, "a"},
		"second is invalid": {[]Command{log("a"), invalid, log("b")}, nil, 1, "a"},
	} {
		results, err := s.Run(testContext(t), Request{Become: s.become, Commands: c.commands, Chained: true, Expected: c.expected})
		must(t, err)
		if got := s.output(t, "cat log; rm log"); got != c.log || len(results) != c.results {
			t.Errorf("%s: ran %q with %d results, want %q with %d", name, got, len(results), c.log, c.results)
		}
	}
}

func checkBulk(t *testing.T, s subject) {
	// It answers for the first three words only.
	const bulk = `printf '=%s of %s\n' "$1" $# "$2" $# "$3" $#`
	words := []string{"* $x", " b", `c'\`, "d"}
	for count, want := range map[int][]string{4: {"* $x of 4", " b of 4", `c'\ of 4`, ""}, 2: {"", ""}} {
		request := Request{Become: s.become, ReadOnly: true}
		for _, word := range words[:count] {
			request.Commands = append(request.Commands, Command{Script: `printf %s "` + BulkAnswer + `"`, Bulk: Bulk{bulk, word}})
		}
		results, err := s.Run(testContext(t), request)
		must(t, err)
		var got []string
		for _, result := range results {
			got = append(got, result.Stdout)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d reads got %q, want %q", count, got, want)
		}
	}
}
