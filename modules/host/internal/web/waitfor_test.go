package web

import (
	"fmt"
	"net"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

// waitThen runs a wait, and does what it waits for once it has reported why it is not done.
func waitThen(p *playtest.Project, arguments, reason string, act func()) playtest.Outcome {
	once := sync.OnceFunc(act)
	p.Options.Events = func(e runner.Event) {
		if strings.Contains(e.Message, reason) {
			once()
		}
	}
	return p.Run(playtest.Tasks("- wait_for: {timeout: 60, " + arguments + "}")).WantUnchanged(reason)
}

func TestWaitingForAPath(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	p.Check(playtest.Tasks("- wait_for: {path: log}")).WantUnchanged()
	p.Run(playtest.Tasks("- wait_for: {path: log, timeout: 1, msg: no log yet}")).WantFailed("no log yet", "gave up")
	waitThen(p, "path: log", "does not exist", func() { p.Write("log", "starting\n") })
	found := waitThen(p, `path: log, search_regex: '^(up) on (?P<port>\d+)$'`, "nothing matches", func() { p.Write("log", "starting\nup on 80\n") })
	if !reflect.DeepEqual(found.Value("match_groups"), []any{"up", "80"}) || found.Value("match_groupdict", "port") != "80" {
		t.Errorf("registered %v", found.Value())
	}
	waitThen(p, "path: log, state: absent", "still there", func() { _ = os.Remove(p.Dir + "/log") })
	if got := p.Run(playtest.Tasks("- wait_for: {timeout: 1}")).WantUnchanged().Value("elapsed").(int); got < 1 {
		t.Errorf("slept for %d s", got)
	}
}

func TestWaitingForAPort(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, "SSH-2.0-Test\r\n")
			defer conn.Close()
		}
	}()
	p, port := playtest.Local(t, Modules()...), fmt.Sprint("port: ", listener.Addr().(*net.TCPAddr).Port)
	wait := func(arguments string) playtest.Outcome {
		return p.Run(playtest.Tasks("- wait_for: {" + port + arguments + "}"))
	}
	wait(", search_regex: ^SSH").WantUnchanged()
	wait(", search_regex: ^HTTP, timeout: 1").WantFailed("gave up")
	wait(", path: x").WantFailed("not both")

	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	wait(", state: drained, exclude_hosts: [127.0.0.1]").WantUnchanged()
	waitThen(p, port+", state: drained", "1 connection(s) remain", func() { client.Close() })
	waitThen(p, port+", state: stopped", "still open", func() { listener.Close() })
	wait(", timeout: 1").WantFailed("gave up")
}
