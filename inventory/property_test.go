package inventory

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

func parse(name, text string) (*Inventory, error) {
	inv := newInventory()
	return inv, inv.readFile(name, []byte(text))
}

// randomFleet writes one fleet in both formats, and says which hosts each group holds.
func randomFleet(r *rand.Rand) (ini, yaml string, holds map[string][]string) {
	holds = map[string][]string{}
	for g := range 6 {
		name := fmt.Sprint("g", g)
		var hosts, children []string
		for _, h := range r.Perm(10)[:r.IntN(4)] {
			hosts = append(hosts, fmt.Sprint("h", h))
		}
		holds[name] = slices.Clone(hosts)
		for _, c := range r.Perm(g)[:min(g, r.IntN(3))] {
			children = append(children, fmt.Sprint("g", c))
			holds[name] = append(holds[name], holds[fmt.Sprint("g", c)]...)
		}
		priority := r.IntN(3)
		ini += fmt.Sprintf("[%s]\n%s\n[%[1]s:children]\n%[3]s\n[%[1]s:vars]\nv=%[1]s\nansible_group_priority=%[4]d\n",
			name, strings.Join(hosts, "\n"), strings.Join(children, "\n"), priority)
		yaml += fmt.Sprintf("%s: {hosts: {%s}, children: {%s}, vars: {v: %[1]s, ansible_group_priority: %[4]d}}\n",
			name, strings.Join(hosts, ", "), strings.Join(children, ", "), priority)
	}
	return ini, yaml, holds
}

func TestFormatsAgreeAndPatternsAreSetAlgebra(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		ini, yaml, holds := randomFleet(r)
		a, b := must(parse("i", ini)), must(parse("i", yaml))
		for _, host := range a.Hosts("all") {
			if !value.Equal(a.Vars(host), b.Vars(host)) {
				t.Fatalf("%s differs between\n%s\nand\n%s", host, ini, yaml)
			}
		}
		g := a.Groups()[2:]
		p := r.Perm(len(g))
		terms := []string{g[p[0]], g[p[1]], "&" + g[p[2]], "!" + g[p[3]]}
		r.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		want := slices.DeleteFunc(slices.Concat(holds[g[p[0]]], holds[g[p[1]]]), func(h string) bool {
			return !slices.Contains(holds[g[p[2]]], h) || slices.Contains(holds[g[p[3]]], h)
		})
		slices.Sort(want)
		got := match(t, a, strings.Join(terms, ":"))
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Compact(want)) || !slices.Equal(got, match(t, b, strings.Join(terms, ","))) {
			t.Fatalf("%q gave %q, want %q, in\n%s", terms, got, want, yaml)
		}
		if first, rest := match(t, a, g[p[0]]+"[0]"), match(t, a, g[p[0]]+"[1:]"); !slices.Equal(slices.Concat(first, rest), a.Hosts(g[p[0]])) {
			t.Fatalf("%q and %q do not make up %s in\n%s", first, rest, g[p[0]], yaml)
		}
	}
}

func randomText(r *rand.Rand, pieces []string, most int) (text string) {
	for range r.IntN(most) {
		text += pieces[r.IntN(len(pieces))]
	}
	return text
}

func randomValue(r *rand.Rand, depth int) any {
	text := randomText(r, []string{"a", " ", "'", `"`, `\`, "#", "\n", "é", "\x01", ",", "]"}, 6)
	if depth > 0 && r.IntN(2) == 0 {
		return []any{randomValue(r, depth-1), value.NewDict(text, randomValue(r, depth-1))}
	}
	return []any{nil, true, false, r.Int() - r.Int(), r.NormFloat64() * 1e15, text, text}[r.IntN(7)]
}

func TestValuesSurviveBothPlacesInINI(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		want := value.Repr(randomValue(r, 3))
		inv := must(parse("i", "h inline='"+strings.ReplaceAll(want, "'", `'\''`)+"'\n[all:vars]\nsection="+want))
		wantVar(t, inv, "h", "inline", want)
		wantVar(t, inv, "h", "section", want)
	}
}

// checkAnyInput holds for every text: it is refused with a position, or gives a sound inventory.
func checkAnyInput(t *testing.T, text, pattern string) {
	inv, err := parse("i", text)
	for _, finding := range diag.Split(err) {
		if _, has := diag.PosOf(finding); !has {
			t.Errorf("%q: no position in %v", text, finding)
		}
	}
	if len(inv.Hosts("all")) != len(inv.hosts) {
		t.Errorf("%q: all holds %q", text, inv.Hosts("all"))
	}
	hosts, _, _ := inv.Match(pattern)
	for _, host := range hosts {
		if inv.Vars(host) == nil {
			t.Errorf("%q: %q matched %q, which is no host", text, pattern, host)
		}
	}
}

func TestAnyInput(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	pieces := strings.Split("\n|\n|[a]\n|[a:children]\n|[all:vars]\n|a|b|all|ungrouped|[|]|:|1|[0:2]|=| v=| |'|\"|\\|#|{|}|(|,|!|&|~|*|-|\xff|é", "|")
	for range 10_000 {
		checkAnyInput(t, randomText(r, pieces, 10), randomText(r, pieces, 6))
	}
}

func FuzzInventory(f *testing.F) {
	f.Add("[a]\nh[01:03]:22 v=\"{'k': [1]}\"\n[b:children]\na\n", "b[1:]:!h0*")
	f.Add("a: &x {hosts: {h: }}\nb: {children: {c: *x}}\n", "~[ab],&c")
	f.Add("[ungrouped:children]\na\n[a]\n[::1]:22\n", "localhost")
	f.Add("h v="+strings.Repeat("[", 500), "[!]")
	f.Fuzz(checkAnyInput)
}
