package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"example.com/runner/internal/testing/sshtest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"dash", "bash"} {
		t.Run("local "+program, func(t *testing.T) { checkContract(t, locallyWith(t, program)) })
	}
	t.Run("ssh", func(t *testing.T) {
		s, _ := overSSH(t, sshtest.Config{})
		checkContract(t, s)
	})
}

// checkContract holds for every kind of connection; the lab runs it too.
func checkContract(t *testing.T, s subject) {
	for kind, readOnly := range map[string]bool{"read": true, "change": false} {
		t.Run(kind, func(t *testing.T) {
			s := s
			s.dir = s.output(t, `mktemp -d "$PWD/XXXXXX"`)
			t.Run("results", func(t *testing.T) { checkResults(t, s, readOnly) })
			t.Run("signals", func(t *testing.T) { checkSignals(t, s, readOnly) })
			t.Run("input", func(t *testing.T) { checkInput(t, s, readOnly) })
			t.Run("broken input", func(t *testing.T) { checkBrokenInput(t, s, readOnly) })
			t.Run("broken output", func(t *testing.T) { checkBrokenOutput(t, s, readOnly) })
			t.Run("cancel", func(t *testing.T) { checkCancel(t, s, readOnly) })
		})
	}
	t.Run("daemon", func(t *testing.T) { checkDaemon(t, subject{s.Conn, s.become, s.output(t, `mktemp -d "$PWD/XXXXXX"`)}) })
	t.Run("leftovers", func(t *testing.T) {
		checkLeftovers(t, subject{s.Conn, s.become, s.output(t, `mktemp -d "$PWD/XXXXXX"`)})
	})
	t.Run("chain", func(t *testing.T) { checkChain(t, subject{s.Conn, s.become, s.output(t, `mktemp -d "$PWD/XXXXXX"`)}) })
	t.Run("bulk", func(t *testing.T) { checkBulk(t, s) })
	t.Run("own group", func(t *testing.T) {
		if got := s.run(t, false, script("echo Terminated >&2; exit 143")); got != (Result{Stderr: "Terminated\n", Exit: 143}) {
			t.Errorf("an exit status that looks like a signal gave %+v", got)
		}
		if got := s.run(t, false, script("kill -s TERM 0; sleep 60")); got != (Result{Exit: 143, Killed: true}) {
			t.Errorf("got %+v", got)
		}
	})
}

const awkward = "a\\\\b 'c' $d `e` \"f\" !g *\n\té\xff\x81%s"

func checkResults(t *testing.T, s subject, readOnly bool) {
	cases := []struct {
		command Command
		want    Result
	}{
		{Command{Args: []string{"printf", "%s|", awkward, "", "-n"}}, Result{Stdout: awkward + "||-n|"}},
		{script(`printf %s "$2$#"; printf 'e\0r' >&2; exit 7`, "", awkward), Result{Stdout: awkward + "2", Stderr: "e\x00r", Exit: 7}},
		{Command{Script: `printenv V; printf %s "$#"`, Env: map[string]string{"V": awkward}}, Result{Stdout: awkward + "\n0"}},
		{script(`printf %s "${V-unset}"; cat`), Result{Stdout: "unset"}},
		{Command{Args: []string{"pwd"}, Dir: "/usr"}, Result{Stdout: "/usr\n"}},
		{Command{Args: []string{"no-such-program"}}, Result{Stderr: "no-such-program: not found\n", Exit: 127}},
		{Command{Args: []string{"cat"}, Stdin: strings.NewReader("-x")}, Result{Stdout: "-x"}},
		{Command{Script: `echo "$PATH"`, Env: map[string]string{"PATH": "/x:/bin"}}, Result{Stdout: "/x:/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin\n"}},
		{script(Function(`local v; v=$1; printf %s "$v"; return 3`), awkward), Result{Stdout: awkward, Exit: 3}},
		{Command{Script: Function(`printenv V`), Env: map[string]string{"V": "own"}}, Result{Stdout: "own\n"}},
		{script(Function(`printf %s "${v-unset} ${V-unset}"; cat`)), Result{Stdout: "unset unset"}},
		{Command{Script: `trap 'echo left' EXIT; cat; exit 4`, Stdin: strings.NewReader("in "), Contained: true}, Result{Stdout: "in left\n", Exit: 4}},
		{script(`printf '\036'; [ -t 0 ] || [ -t 1 ] || [ -t 2 ]`), Result{Stdout: "\036", Exit: 1}},
	}
	request := Request{Become: s.become, ReadOnly: readOnly}
	for _, c := range cases {
		request.Commands = append(request.Commands, c.command)
	}
	results, err := s.Run(testContext(t), request)
	must(t, err)
	for i, c := range cases {
		if results[i] != c.want {
			t.Errorf("%s %q:\ngot  %#v\nwant %#v", c.command.Script, c.command.Args, results[i], c.want)
		}
	}
	for _, command := range []Command{{Args: []string{"echo", "ran"}, Dir: "/no/such/dir"}, script("if; then '")} {
		if got := s.run(t, readOnly, command); got.Exit == 0 || got.Stdout != "" || got.Stderr == "" {
			t.Errorf("%+v: got %+v", command, got)
		}
	}
	if got := s.run(t, readOnly, script("set; cat /proc/$PPID/cmdline; echo last")); !strings.HasSuffix(got.Stdout, "last\n") {
		t.Errorf("the shell's own text was taken for frames: %+v", got)
	}
}

func checkSignals(t *testing.T, s subject, readOnly bool) {
	if runtime.GOOS != "linux" || signal.Ignored(syscall.SIGINT) || signal.Ignored(syscall.SIGHUP) {
		t.Skip("needs /proc, and a test that ignores no signal itself")
	}
	program := []string{"grep", "^SigIgn", "/proc/self/status"}
	for _, command := range []Command{{Args: program}, script(`"$@"; :`, program...), {Args: program, Stdin: bytes.NewReader(noise(2 * inlineLimit))}} {
		// The last digits are the first 16 signals.
		if got := s.run(t, readOnly, command); !strings.HasSuffix(got.Stdout, "0000\n") {
			t.Errorf("%q ignores signals: %+v", command.Script, got)
		}
	}
}

func checkInput(t *testing.T, s subject, readOnly bool) {
	for _, size := range []int{1, inlineLimit, inlineLimit + 1, chunkSize, 2*chunkSize + 17} {
		data := noise(size)
		var streamed bytes.Buffer
		got := s.run(t, readOnly, Command{Script: "cat; echo done >&2", Stdin: iotest.HalfReader(bytes.NewReader(data)), Stdout: &streamed})
		if !bytes.Equal(streamed.Bytes(), data) || got != (Result{Stderr: "done\n"}) {
			t.Errorf("%d bytes came back as %d, with %+v", size, streamed.Len(), got)
		}
	}
	data := noise(300_000)
	if got := s.run(t, readOnly, Command{Script: "cat >&2", Stdin: bytes.NewReader(data)}); got.Stderr != string(data) {
		t.Errorf("stderr has %d of %d bytes", len(got.Stderr), len(data))
	}
	// What a command leaves unread must not reach the shell.
	for _, lines := range []int{10, 300_000} {
		got := s.run(t, readOnly, Command{Script: "exit 3", Stdin: strings.NewReader(strings.Repeat("exit 9\n", lines))})
		if got != (Result{Exit: 3}) {
			t.Errorf("with %d unread lines: %+v", lines, got)
		}
		s.expect(t, "next", "echo next")
	}
}

func checkBrokenInput(t *testing.T, s subject, readOnly bool) {
	for _, size := range []int{10, inlineLimit + 10, chunkSize + 10} {
		stdin := io.MultiReader(bytes.NewReader(noise(size)), iotest.ErrReader(io.ErrUnexpectedEOF))
		_, err := s.try(testContext(t), readOnly, Command{Script: "echo $$ >writer; cat >/dev/null && : >complete", Stdin: stdin})
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
	s.eventually(t, gone, "writer")
	s.expect(t, "writer", "ls")
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func checkBrokenOutput(t *testing.T, s subject, readOnly bool) {
	_, err := s.try(testContext(t), readOnly, Command{Script: `sh -c 'echo $$ >talker; echo x; exec sleep 600'`, Stdout: failingWriter{}})
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	s.eventually(t, gone, "talker")
}

func checkCancel(t *testing.T, s subject, readOnly bool) {
	ctx, cancel := context.WithCancel(testContext(t))
	done := s.inBackground(ctx, readOnly, script(`sleep 600 & echo $! >child; wait; : >survived`))
	s.eventually(t, "test -s child")
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || err.Error() != context.Canceled.Error() {
		t.Errorf("got %v", err)
	}
	s.eventually(t, gone, "child")
	s.expect(t, "", "test ! -e survived")
}

func checkDaemon(t *testing.T, s subject) {
	// It keeps its stdout and stderr, writes to both without pause, and outlives their readers.
	got := s.run(t, false, script(`(trap '' PIPE; until [ -e go ]; do sleep 0.01; done; while [ -e go ]; do echo noise; echo noise >&2; : >wrote; sleep 0.01; done) &
		echo $! >daemon; echo started`))
	if got != (Result{Stdout: "started\n"}) {
		t.Errorf("got %+v", got)
	}
	s.output(t, ": >go")
	s.eventually(t, "test -e wrote")
	for i := range 6 {
		if got := s.run(t, i%2 == 0, script(`sleep 0.02; echo "$1"`, fmt.Sprint(i))); got != (Result{Stdout: fmt.Sprintln(i)}) {
			t.Errorf("the daemon wrote into a later result: %+v", got)
		}
	}
	for _, readOnly := range []bool{true, false} {
		if _, err := s.try(testContext(t), readOnly, Command{Script: "echo; sleep 600", Stdout: failingWriter{}}); err == nil {
			t.Error("no error")
		}
	}
	if s.run(t, true, script(gone, "daemon")).Exit == 0 {
		t.Error("killing later commands killed the daemon")
	}
	s.output(t, "rm go")
	s.eventually(t, gone, "daemon")
}

// However a command hides what it leaves behind, that never writes into the next command's result.
func checkLeftovers(t *testing.T, s subject) {
	const talk = `until [ -e go ]; do sleep 0.01; done; trap "" PIPE; echo noise; echo noise >&2; : >wrote`
	for _, start := range []string{
		`sh -c "$1" &`,
		`(sh -c "$1" &) &`,
		`setsid sh -c 'sh -c "$0" &' "$1"`,
		`hop() { if [ $2 = 0 ]; then eval "$1"; else hop "$1" $(($2 - 1)) & fi; }; hop "$1" 30`,
	} {
		s.output(t, "rm -f go wrote")
		s.output(t, start, talk)
		if got := s.run(t, false, script(`: >go; until [ -e wrote ]; do sleep 0.01; done; echo own`)); got != (Result{Stdout: "own\n"}) {
			t.Errorf("after %s: %+v", start, got)
		}
	}
}
