package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/testing/sshtest"
)

func TestWhatIsRepeatedAfterALoss(t *testing.T) {
	t.Parallel()
	large := noise(3 * inlineLimit)
	cases := []struct {
		name               string
		readOnly, repeated bool
		command            Command
		want               string
	}{
		{name: "change"},
		{name: "read", readOnly: true, repeated: true, want: "0"},
		{name: "small input", readOnly: true, repeated: true, command: Command{Stdin: bytes.NewBufferString("abc")}, want: "3"},
		{name: "seekable input", readOnly: true, repeated: true, command: Command{Stdin: bytes.NewReader(large)}, want: fmt.Sprint(len(large))},
		{name: "spent input", readOnly: true, command: Command{Stdin: bytes.NewBuffer(large)}},
		{name: "delivered output", readOnly: true},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s, server := overSSH(t, sshtest.Config{})
			c.command.Script = `size=$(wc -c); echo >>runs; if [ ! -e cut ]; then echo first; until [ -e cut ]; do sleep 0.01; done; fi; echo $size`
			var delivered chan struct{}
			if c.name == "delivered output" {
				delivered = make(chan struct{}, 9)
				c.command.Stdout = signallingWriter(delivered)
			}
			var result Result
			var run errgroup.Group
			run.Go(func() (err error) {
				result, err = s.try(testContext(t), c.readOnly, c.command)
				return err
			})
			local := subject{Conn: newNetwork(t, Options{}).Conn(Target{Local: true}), dir: s.dir}
			local.eventually(t, "test -s runs")
			if delivered != nil {
				<-delivered
			}
			server.Cut()
			local.output(t, ": >cut")
			err, runs := run.Wait(), "1"
			if c.repeated {
				must(t, err)
				if runs = "2"; !strings.HasSuffix("\n"+result.Stdout, "\n"+c.want+"\n") || strings.Count(result.Stdout, "first") > 1 {
					t.Errorf("got %+v", result)
				}
			} else {
				expectError(t, err, true, "connection was lost")
			}
			s.expect(t, runs, "wc -l <runs")
		})
	}
}

type signallingWriter chan struct{}

func (w signallingWriter) Write(data []byte) (int, error) {
	w <- struct{}{}
	return len(data), nil
}

func TestDeadConnectionIsReopenedForAChange(t *testing.T) {
	t.Parallel()
	s, server := overSSH(t, sshtest.Config{})
	s.output(t, "echo >>runs")
	server.Cut()
	time.Sleep(unheardLimit)
	s.expect(t, "2", "echo >>runs; wc -l <runs")
	s.Reset()
	must(t, s.FreshLogin(testContext(t)))
	s.expect(t, "2", "wc -l <runs")
	if server.Logins() != 4 {
		t.Errorf("%d logins", server.Logins())
	}
}

func TestResetLetsRunningCommandsFinish(t *testing.T) {
	s, _ := overSSH(t, sshtest.Config{})
	done := s.inBackground(testContext(t), false, script(": >began; until [ -e go ]; do sleep 0.01; done"))
	s.eventually(t, "test -e began")
	s.Reset()
	s.output(t, ": >go")
	must(t, <-done)
}

func TestKeepalivesFindASilentHost(t *testing.T) {
	t.Parallel()
	server := sshtest.New(t, sshtest.Config{})
	target := targetOf(server)
	target.SSHArgs += " -o ServerAliveInterval=1 -o ServerAliveCountMax=3"
	s := subject{Conn: newNetwork(t, Options{}).Conn(target), dir: server.Dir}
	done := s.inBackground(testContext(t), false, script(": >began; while [ -e began ]; do sleep 0.1; done"))
	s.eventually(t, "test -e began")
	defer server.Stall()()
	expectError(t, <-done, true, "connection was lost")
}

func TestCloseKillsCommandsAndShells(t *testing.T) {
	network := NewNetwork(Options{})
	s := subject{Conn: network.Conn(Target{Local: true}), dir: t.TempDir()}
	done := s.inBackground(testContext(t), false, script("echo $$ >command; exec sleep 600"))
	s.eventually(t, "echo $$ >shell; test -s command")
	must(t, network.Close())
	expectError(t, <-done, false, "canceled")
	expectError(t, ping(t, s), false, "canceled")
	s.Conn = newNetwork(t, Options{}).Conn(Target{Local: true})
	s.eventually(t, gone, "command")
	s.eventually(t, gone, "shell")
}

// checkCrowd runs more commands at once than a connection has sessions.
func checkCrowd(t *testing.T, s subject, users []Become) {
	var crowd errgroup.Group
	for i := range 24 {
		s := subject{s.Conn, users[i%len(users)], s.dir}
		crowd.Go(func() error {
			got, err := s.try(testContext(t), i%3 == 0, script(`sleep 0.02; echo "$1"`, fmt.Sprint(i)))
			if err == nil && got.Stdout != fmt.Sprintln(i) {
				err = fmt.Errorf("%d got %+v", i, got)
			}
			return err
		})
	}
	must(t, crowd.Wait())
}

func TestSessionsAreShared(t *testing.T) {
	t.Parallel()
	for _, most := range []int{1, 3, 10} {
		s, server := overSSH(t, sshtest.Config{MaxSessions: most})
		checkCrowd(t, s, []Become{{}})
		if server.Logins() != 1 {
			t.Errorf("%d logins", server.Logins())
		}
		checkBrokenOutput(t, s, false)
	}
}

func TestCommandsRunSideBySide(t *testing.T) {
	s, _ := overSSH(t, sshtest.Config{})
	var all errgroup.Group
	for range mostSessions {
		all.Go(func() error {
			_, err := s.try(testContext(t), false, script(`echo >>here; until [ $(wc -l <here) = "$1" ]; do sleep 0.02; done`, fmt.Sprint(mostSessions)))
			return err
		})
	}
	must(t, all.Wait())
}

// A read costs the host one fork and no further program, so its parent is the shell itself.
func TestReadsStartNothingElse(t *testing.T) {
	s := locallyWith(t, "dash")
	shell := s.run(t, true, script("echo $$")).Stdout
	if parent := s.run(t, true, Command{Args: []string{"sh", "-c", "echo $PPID"}}).Stdout; parent != shell {
		t.Errorf("the parent is %q, the shell %q", parent, shell)
	}
	for i := range mostScripts + 2 {
		if got := s.run(t, true, script(fmt.Sprint("echo $$ ", i))).Stdout; got != fmt.Sprintln(strings.TrimSpace(shell), i) {
			t.Fatalf("script %d: %q", i, got)
		}
	}
}

type countingWriter struct {
	io.Writer
	writes atomic.Int32
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.writes.Add(1)
	return w.Writer.Write(data)
}

func TestReadsShareOneRoundTrip(t *testing.T) {
	s, _ := overSSH(t, sshtest.Config{})
	must(t, ping(t, s))
	p, err := s.Conn.(*host).connect(testContext(t))
	must(t, err)
	sent := &countingWriter{Writer: p.idle[0].stdin}
	p.idle[0].stdin = sent
	request := Request{ReadOnly: true}
	for i := range 200 {
		request.Commands = append(request.Commands, Command{Script: `read -r line; echo "$line"`, Stdin: strings.NewReader(fmt.Sprintln(i))})
	}
	results, err := s.Run(testContext(t), request)
	must(t, err)
	if sent.writes.Load() != 1 || results[199].Stdout != "199\n" {
		t.Errorf("%d writes, and last %+v", sent.writes.Load(), results[199])
	}
}

func TestRelaysThatDiedAreReplaced(t *testing.T) {
	s := locallyWith(t, "dash")
	for range 20 {
		s.expect(t, "a", "echo a")
		s.run(t, true, script(`for relay in $_r_standing ${_r_standing:+$_r_standing_too}; do
			kill -s KILL $relay; while [ -e /proc/$relay/fd/0 ]; do :; done
		done`))
	}
}

func TestWithoutSetsidOrProc(t *testing.T) {
	original := shellFunctions
	defer func() { shellFunctions = original }()
	shellFunctions = strings.NewReplacer("command -v setsid", ":", "/proc/self/", "/no/proc/").Replace(original)
	s := locallyWith(t, "bash")
	checkBrokenInput(t, s, false)
	checkCancel(t, s, false)
	checkDaemon(t, s)
}

func TestCommandThatKillsItsShell(t *testing.T) {
	s := locallyWith(t, "dash")
	_, err := s.try(testContext(t), false, script("kill -s KILL $PPID"))
	expectError(t, err, false, "killed the shell")
	_, err = s.try(testContext(t), true, script("kill -s KILL $$"))
	expectError(t, err, false, "ended unexpectedly")
	must(t, ping(t, s))
}

func TestCaptureLimit(t *testing.T) {
	s := locallyWith(t, "dash")
	_, err := s.try(testContext(t), true, Command{Args: []string{"cat", "/dev/zero"}})
	expectError(t, err, false, "more than 64 MiB")
	half := Command{Args: []string{"head", "-c", "34000000", "/dev/zero"}}
	request := Request{ReadOnly: true, Commands: []Command{half, half}}
	_, err = s.Run(testContext(t), request)
	must(t, err)
	request.Joined = true
	_, err = s.Run(testContext(t), request)
	expectError(t, err, false, "more than 64 MiB")
}

func TestBadCommandsAreNotSent(t *testing.T) {
	s, server := overSSH(t, sshtest.Config{})
	for cause, command := range map[string]Command{
		"empty":      {},
		"NUL":        {Args: []string{"echo", "a\x00"}},
		"valid name": {Args: []string{"true"}, Env: map[string]string{"a;b": "c"}},
	} {
		_, err := s.try(testContext(t), false, command)
		expectError(t, err, false, cause)
	}
	if server.Logins() != 0 {
		t.Error("logged in")
	}
}

func TestBlockedInputEndsWithItsContext(t *testing.T) {
	s := locallyWith(t, "dash")
	for _, size := range []int{0, 2 * inlineLimit} {
		never, writer := io.Pipe()
		ctx, cancel := context.WithTimeout(testContext(t), 100*time.Millisecond)
		_, err := s.try(ctx, false, Command{Args: []string{"cat"}, Stdin: io.MultiReader(bytes.NewReader(noise(size)), never)})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
		writer.Close()
	}
}

func TestLocalCommandsStartInOurDirectory(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Chdir(dir)
	subject{Conn: newNetwork(t, Options{}).Conn(Target{Local: true})}.expect(t, dir, "pwd -P")
}

func TestRaw(t *testing.T) {
	remote, _ := overSSH(t, sshtest.Config{})
	for _, s := range []subject{remote, locallyWith(t, "dash")} {
		got, err := s.Raw(testContext(t), Become{}, "cat; echo out; echo err >&2; exit 5")
		if err != nil || got != (Result{Stdout: "out\n", Stderr: "err\n", Exit: 5}) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func expectPage(t *testing.T, client *http.Client, url, want string) {
	t.Helper()
	response, err := client.Get(url)
	must(t, err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || string(body) != want {
		t.Errorf("got %d bytes, want %d: %v", len(body), len(want), err)
	}
}

func TestDial(t *testing.T) {
	s, server := overSSH(t, sshtest.Config{})
	page := string(noise(3 << 20))
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	web.EnableHTTP2, web.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	web.StartTLS()
	defer web.Close()
	client := web.Client()
	client.Transport.(*http.Transport).DialContext = s.Dial
	expectPage(t, client, web.URL, page)
	client.CloseIdleConnections()
	server.Cut()

	conn, err := s.Dial(testContext(t), "tcp", web.Listener.Addr().String())
	must(t, err)
	must(t, conn.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	conn.Close()

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	closed.Close()
	if _, err = s.Dial(testContext(t), "tcp", closed.Addr().String()); !errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}
