package recent

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/runner/internal/transport"
)

// clock is a stand-in for a host that answers every command with its arguments and the time.
type clock struct {
	transport.Conn
	name string
}

func (c *clock) answer(request transport.Request) (results []transport.Result, _ error) {
	for _, command := range request.Commands {
		results = append(results, transport.Result{Stdout: c.name + request.Become.User + strings.Join(command.Args, "|"),
			Stderr: strconv.FormatInt(time.Now().UnixNano(), 10)})
	}
	return results, nil
}

func TestAnAnswerIsItsOwnAndIsOldOnlyWhereThatWillDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, reused := rand.New(rand.NewPCG(8, 1)), 0
		for range 200 {
			var reads Reads
			hosts, changed := []*clock{{name: "a"}, {name: "b"}}, false
			for range 40 {
				time.Sleep(time.Duration(1+random.IntN(3000)) * time.Millisecond)
				ctx, content, host := t.Context(), random.IntN(4) > 0, hosts[random.IntN(2)]
				if content {
					ctx = WillDo(ctx)
				}
				request := transport.Request{ReadOnly: random.IntN(30) > 0, Become: transport.Become{User: []string{"", "root"}[random.IntN(2)]}}
				for range random.IntN(4) {
					request.Commands = append(request.Commands, transport.Command{Args: [][]string{{"x"}, {"x y"}, {"x", "y"}}[random.IntN(3)]})
				}
				changed = changed || !request.ReadOnly
				mayBeOld := reads.Watch()
				got, _ := reads.Run(ctx, host, request, host.answer)
				want, _ := host.answer(request)
				for i := range want {
					asked, _ := strconv.ParseInt(got[i].Stderr, 10, 64)
					age := time.Since(time.Unix(0, asked))
					if got[i].Stdout != want[i].Stdout || age >= Lifetime || age > 0 && (changed || !content || !mayBeOld()) {
						t.Fatalf("%+v got %q, %v old (changed %v, content %v)", request, got[i].Stdout, age, changed, content)
					}
					if age > 0 {
						reused++
					}
				}
			}
		}
		if reused < 100 {
			t.Errorf("only %d answers were reused", reused)
		}
	})
}
