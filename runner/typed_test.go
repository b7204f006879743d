package runner_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/inventory"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

type typedArgs struct {
	Text   string            `yaml:"text"`
	Texts  []string          `yaml:"texts"`
	Labels map[string]string `yaml:"labels"`
	Number float64           `yaml:"number"`
	Any    any               `yaml:"any"`
	Data   *runner.Dict      `yaml:"data"`
}

// typedProject has a module, "take", that keeps its arguments, and what a command on the host gets as $TYPED.
func typedProject(t *testing.T) (p *playtest.Project, got *[]typedArgs) {
	got = new([]typedArgs)
	return playtest.Local(t, runner.NewModule("take", "Takes.", func(ctx context.Context, h runner.Reader, a typedArgs) (_ runner.Plan, err error) {
		switch a.Text {
		case "environment":
			a.Text, err = h.Output(ctx, "printenv", "TYPED")
		case "variable":
			_, err = h.Var("x", &a.Text)
		}
		*got = append(*got, a)
		return runner.Plan{}, err
	})), got
}

func randomNumeral(random *rand.Rand) string {
	digits := func(of string, most int) (text string) {
		for range 1 + random.IntN(most) {
			text += string(of[random.IntN(len(of))])
		}
		return text
	}
	forms := []string{"0" + digits("01234567", 11), digits("0", 6), "0x" + digits("0123456789abcdefABCDEF", 8), "0b" + digits("01", 8),
		digits("123456789", 2) + ":" + digits("012345", 2), digits("123456789", 2) + "." + digits("0123456789", 3) + "0",
		digits("123456789", 3) + "_000", "+" + digits("123456789", 11), digits("123456789", 1) + "e" + digits("123", 1),
		"1.0e+" + digits("123", 1), "." + digits("123456789", 2), digits("123456789", 3) + ".", "-0" + digits("1234567", 3), digits("123456789", 9)}
	return forms[random.IntN(len(forms))]
}

func TestTypedTextIsKept(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 6))
	for range 25 {
		typed := randomNumeral(random)
		p, got := typedProject(t)
		p.Write("group_vars/all.yaml", "x: "+typed+"\nnested: {list: [{a: "+typed+" }]}\n")
		p.Options.ExtraVars = []string{"word=" + typed, "{flow: " + typed + " }"}
		p.Run(playtest.Tasks(strings.ReplaceAll(`
- take: {text: N }
- take: text=N
- take: {text: "{{ x }}"}
- take: {text: "{{ word }}"}
- take: {text: "{{ flow }}"}
- take: {text: "{{ hostvars.local.nested.list[0].a }}"}
- take: {text: "{{ '' ~ x }}"}
- take: {text: variable}
- {take: {text: environment}, environment: {TYPED: N }}
- {take: {text: "{{ item.a }}"}, loop: "{{ nested.list }}"}
- set_fact: {later: "{{ nested | combine({'b': 1}) }}"}
- take: {text: "{{ later.list[0].a }}"}
- take: {text: "{{ lookup('vars', 'x') }}"}
- take: {text: N , texts: [N ], labels: {N : "{{ x }}"}, any: N }`, "N", typed))).WantOK()
		for i, a := range *got {
			if a.Text != typed {
				t.Errorf("%s: use %d got %q", typed, i+1, a.Text)
			}
		}
		if last := (*got)[len(*got)-1]; len(*got) != 13 || last.Texts[0] != typed || last.Labels[typed] != typed || value.Text(last.Any) != typed {
			t.Errorf("%s: got %d uses, the last %v", typed, len(*got), last)
		}
		number, _ := yamlfile.PlainScalar(typed)
		if number != typed {
			p.Run(playtest.Tasks(`- take: {number: "{{ x }}", text: "{{ x * 1 }}"}`)).WantOK()
			if last := (*got)[len(*got)-1]; !value.Equal(last.Number, number) || last.Text != value.Text(number) {
				t.Errorf("%s as a number: got %v", typed, last)
			}
		}
		hosts, err := inventory.Load(p.Write("hosts.ini", fmt.Sprintf("a own=%s\n[all:vars]\nshared=%[1]s\n", typed)))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"own", "shared"} {
			if v, _ := hosts.Vars("a").Get(name); value.Text(v) != typed {
				t.Errorf("%s in an INI file is %v", typed, v)
			}
		}
	}
}

func TestDataOfAnyShapeAsksForQuotes(t *testing.T) {
	p, got := typedProject(t)
	p.Write("group_vars/all.yaml", "registry:\n  auth: {password: 012345}\n")
	for _, name := range []string{"data", "any"} {
		o := p.Run(playtest.Tasks(`- take: {`+name+`: "{{ registry }}"}`)).WantFailed("all.yaml:2:20", "password", "quote it")
		if log := o.String(); strings.Contains(log, "012345") || strings.Contains(log, strconv.Itoa(0o12345)) {
			t.Errorf("the password is shown:\n%s", log)
		}
	}
	p.Run(playtest.Tasks("- take:\n- take: {data: {image: {tag: 1.10}}}")).WantFailed("site.yaml:5:34", "tag", "quote it")
	if len(*got) > 0 {
		t.Errorf("the module got %v", *got)
	}
	o := p.Run(playtest.Tasks("- take: {data: {volume: {defaultMode: 0644}, 010: 0.00001, tag: '1.10', n: !!int 010, ratio: 0.50, max: 1_000}}\n- set_fact: {a: 010}")).WantOK()
	if data := value.Repr((*got)[0].Data); data != "{'volume': {'defaultMode': 420}, '010': 1e-05, 'tag': '1.10', 'n': 8, 'ratio': 0.5, 'max': 1000}" {
		t.Errorf("got %s", data)
	}
	if v := o.Value("ansible_facts", "a"); v != 8 {
		t.Errorf("an event has %#v", v)
	}
}
